package fleet

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
)

const soonSilent = "--agent-silent-after=3s"

// marked waits until every condition of a report says that its agent is silent.
func (s *scene) marked(cluster string) *v1alpha1.ClusterReport {
	s.Helper()
	report := reportOf(cluster)
	lab.Eventually(s, cluster+" to be marked", func() error {
		if err := hub.Client.Get(s.ctx, client.ObjectKeyFromObject(report), report); err != nil {
			return err
		}
		for _, conditionType := range reportConditions {
			if c := meta.FindStatusCondition(report.Status.Conditions, conditionType); c == nil || c.Status != unknown || c.Reason != v1alpha1.ReasonAgentSilent {
				return fmt.Errorf("%s is %v", conditionType, c)
			}
		}
		return nil
	})
	return report
}

// clock moves the cluster's own clock.
func clock(offset time.Duration) edit {
	return func(r *v1alpha1.ClusterReportStatus) { r.HeartbeatTime = new(metav1.NewTime(time.Now().Add(offset))) }
}

func TestSilenceIsJudgedByTheHubsClock(t *testing.T) {
	s := newScene(t, "dead", "mute", "never", "alive")
	s.beat("alive", clock(-24*time.Hour))
	s.report("dead", clock(24*time.Hour), stale("shop", 2))
	s.must(hub.Client.Create(s.ctx, reportOf("mute")))
	s.start(soonSilent)

	dead := s.marked("dead")
	require.Contains(t, dead.Status.Conditions[0].Message, "has not reported since")
	require.Len(t, dead.Status.Applications, 1, "what it last said stays, for the holds")
	require.Contains(t, s.marked("mute").Status.Conditions[0].Message, "has never reported")
	require.Equal(t, "ManagedClusterAddOn", s.marked("never").OwnerReferences[0].Kind)

	got := s.until(agents(1, 3), is(v1alpha1.FleetAgentsReporting, no, v1alpha1.ReasonAgentSilent),
		is(v1alpha1.FleetApplicationsFresh, unknown, v1alpha1.ReasonAgentSilent))
	require.Equal(t, "AgentSilent: 3 clusters (dead, mute, never).", message(got, v1alpha1.FleetAgentsReporting))
	require.Equal(t, map[v1alpha1.ApplicationState]int64{"Fresh": 3, "Unknown": 5}, got.Applications.States)

	// The mark itself must not pass for a sign of life, nor be written twice.
	s.start(soonSilent)
	s.scrape("gitopsgc_agents_silent")
	s.beat("mute")
	s.until(agents(2, 2))
	require.Equal(t, dead.ResourceVersion, s.marked("dead").ResourceVersion)
}

func TestAFleetThatFallsSilentIsMarkedSlowly(t *testing.T) {
	var names []string
	for i := range 30 {
		names = append(names, fmt.Sprint("edge", i))
	}
	s := newScene(t, names...)
	began := time.Now()
	s.start("--agent-silent-after=1s")
	got := s.until(agents(0, 30))
	require.Len(t, got.Findings, 1)
	require.Len(t, got.Findings[0].Examples, v1alpha1.MaxExamples)
	for _, name := range names {
		s.marked(name)
	}

	var marks []lab.Request
	lab.Eventually(t, "one mark for each cluster", func() error {
		if marks = s.requests(began, func(r lab.Request) bool { return r.Resource == "clusterreports" && r.Subresource == "status" }); len(marks) != len(names) {
			return fmt.Errorf("got %d", len(marks))
		}
		return nil
	})
	require.Greater(t, marks[len(marks)-1].Time.Sub(marks[0].Time), time.Second, "30 marks at 20 a second")
}
