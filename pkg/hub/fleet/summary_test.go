package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/hub/collector"
	"open-cluster-management.io/gitops-gc/pkg/hub/teardown"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

var now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

type reportEdit func(*v1alpha1.ClusterReportStatus)

func says(conditionType string, status metav1.ConditionStatus, reason string) reportEdit {
	return func(r *v1alpha1.ClusterReportStatus) {
		meta.SetStatusCondition(&r.Conditions, metav1.Condition{Type: conditionType, Status: status, Reason: reason})
	}
}

func healthyReport(cluster string, heard time.Time) *v1alpha1.ClusterReport {
	report := &v1alpha1.ClusterReport{Namespace: cluster, Name: v1alpha1.ReportName}
	report.Status.HeartbeatTime = new(metav1.NewTime(heard))
	report.Status.Totals = v1alpha1.ReportTotals{Applications: 1, States: map[v1alpha1.ApplicationState]int32{v1alpha1.StateFresh: 1}}
	for _, conditionType := range reportConditions {
		says(conditionType, metav1.ConditionTrue, v1alpha1.ReportReasonHealthy)(&report.Status)
	}
	return report
}

func emptyHub() facts {
	return facts{now: now, silentAfter: v1alpha1.SilentAfter, settings: orphan.SettingsOf(v1alpha1.CollectionPolicySpec{}), orphans: &collector.Summary{}}
}

func (f *facts) join(cluster string, edits ...reportEdit) {
	report := healthyReport(cluster, now.Add(-time.Minute))
	for _, edit := range edits {
		edit(&report.Status)
	}
	f.clusters = append(f.clusters, &orphan.Cluster{Name: cluster})
	f.addons = append(f.addons, &orphan.Addon{Cluster: cluster, Available: true, Created: now.Add(-time.Hour)})
	f.reports = append(f.reports, evidence.ReportOf(report))
}

// digest lists the findings, and then the conditions that are not True.
func digest(s *summary) (found, conditions string) {
	var rows, untrue []string
	for _, f := range s.status.Findings {
		rows = append(rows, fmt.Sprintf("%s %s %s %d", f.Severity, f.Topic, f.Reason, f.Count))
	}
	for _, c := range s.status.Conditions {
		if c.Status != metav1.ConditionTrue {
			untrue = append(untrue, fmt.Sprintf("%s=%s", c.Type, c.Status))
		}
	}
	return strings.Join(rows, ", "), strings.Join(untrue, " ")
}

func TestSummaryOfOneCluster(t *testing.T) {
	const blind = "ApplicationsFresh=Unknown ShardsHealthy=Unknown TeardownsProgressing=Unknown NoLeftovers=Unknown GuardInForce=Unknown"
	for name, c := range map[string]struct {
		report            reportEdit
		hub               func(*facts)
		found, conditions string
		unmarked          bool
	}{
		"healthy":              {},
		"paused is no fault":   {report: func(r *v1alpha1.ClusterReportStatus) { r.Totals.States[v1alpha1.StatePaused] = 2 }},
		"a second from silent": {hub: func(f *facts) { f.now = now.Add(11*time.Minute - time.Second) }},
		"silent": {
			report: func(r *v1alpha1.ClusterReportStatus) { r.Totals.Evictions = 1 },
			hub:    func(f *facts) { f.now = now.Add(11 * time.Minute) },
			found:  "Problem Agents AgentSilent 1", conditions: "AgentsReporting=False " + blind, unmarked: true,
		},
		"a fresh write is never marked, whatever it says": {
			report: says(v1alpha1.ReportAgentReporting, metav1.ConditionUnknown, v1alpha1.ReasonAgentSilent),
			found:  "Problem Agents AgentSilent 1", conditions: "AgentsReporting=False " + blind,
		},
		"never reported": {
			hub:   func(f *facts) { f.reports = nil },
			found: "Problem Agents AgentSilent 1", conditions: "AgentsReporting=False " + blind, unmarked: true,
		},
		"just enabled": {
			hub:   func(f *facts) { f.reports, f.addons[0].Created = nil, now },
			found: "Notice Agents AwaitingReport 1", conditions: blind,
		},
		"being disabled":    {hub: func(f *facts) { f.reports, f.addons[0].Deleting = nil, true }, conditions: blind},
		"the hub's own":     {hub: func(f *facts) { f.clusters, f.addons = nil, nil }},
		"its lease ran out": {hub: func(f *facts) { f.addons[0].Available = false }, found: "Doubt Agents AddonUnavailable 1", conditions: "AgentsReporting=Unknown " + blind},
		"unreadable reports do not fall silent": {
			hub: func(f *facts) {
				f.now, f.unread = now.Add(time.Hour), map[orphan.Resource]error{orphan.Reports: errors.New("timeout")}
			},
			conditions: "HubReadable=False AgentsReporting=Unknown " + blind,
		},
		"before the first round": {hub: func(f *facts) { f.orphans = nil }, conditions: "NoOrphansHeld=Unknown BreakersClosed=Unknown"},
		"a cut list of shard faults": {
			report: func(r *v1alpha1.ClusterReportStatus) {
				r.Totals.ShardFindings, r.Shards = 5, []v1alpha1.ShardFinding{{Reason: v1alpha1.ShardDown}, {Reason: v1alpha1.ShardDown}}
			},
			found: "Problem Shards Other 3, Problem Shards ShardDown 2", conditions: "ShardsHealthy=False",
		},
		"leftovers": {
			report: func(r *v1alpha1.ClusterReportStatus) { r.Totals.Leftovers, r.Totals.Evictions = 3, 2 },
			found:  "Problem Leftovers Evicting 2, Problem Leftovers Ownerless 1", conditions: "NoLeftovers=False",
		},
		"a fault that the totals deny": {
			report: says(v1alpha1.ReportApplicationsFresh, metav1.ConditionFalse, "Invented"),
			found:  "Problem Applications Other 1", conditions: "ApplicationsFresh=False",
		},
		"a missing condition": {
			report: func(r *v1alpha1.ClusterReportStatus) {
				meta.RemoveStatusCondition(&r.Conditions, v1alpha1.ReportShardsHealthy)
			},
			found: "Doubt Shards Other 1", conditions: "ShardsHealthy=Unknown",
		},
		"guard off":         {report: says(v1alpha1.ReportGuardInForce, metav1.ConditionFalse, "Off"), found: "Notice Guard Off 1", conditions: "GuardInForce=False"},
		"guard failed":      {report: says(v1alpha1.ReportGuardInForce, metav1.ConditionFalse, "Forbidden"), found: "Problem Guard Forbidden 1", conditions: "GuardInForce=False"},
		"nothing to guard":  {report: says(v1alpha1.ReportGuardInForce, metav1.ConditionFalse, "NoArgoCD"), found: "Notice Guard NoArgoCD 1"},
		"a stuck deletion":  {hub: func(f *facts) { f.orphans.Stuck = 1 }, conditions: "TeardownsProgressing=False"},
		"a short hub wait":  {hub: waitFor(time.Minute), found: "Notice HubTeardowns WorkDeleting 1"},
		"too long hub wait": {hub: waitFor(time.Hour), found: "Problem HubTeardowns WorkDeleting 1", conditions: "TeardownsProgressing=False"},
	} {
		t.Run(name, func(t *testing.T) {
			f := emptyHub()
			if c.report != nil {
				f.join("east", c.report)
			} else {
				f.join("east")
			}
			if c.hub != nil {
				c.hub(&f)
			}
			s := summarize(f)
			found, conditions := digest(s)
			require.Equal(t, c.found, found)
			require.Equal(t, c.conditions, conditions)
			require.Equal(t, c.unmarked, len(s.unmarked) == 1)
		})
	}
}

func waitFor(d time.Duration) func(*facts) {
	return func(f *facts) {
		f.waits = []teardown.Wait{{Cluster: "east", Since: now.Add(-d), Reason: teardown.ReasonWorkDeleting}}
	}
}

func TestTimeChangesNothingBeforeNext(t *testing.T) {
	f := emptyHub()
	f.join("east")
	waitFor(5 * time.Minute)(&f)
	for range 2 {
		s := summarize(f)
		f.now = s.next.Add(-time.Nanosecond)
		require.Equal(t, s.status, summarize(f).status)
		f.now = s.next
		require.NotEqual(t, s.status, summarize(f).status)
	}
	require.Zero(t, summarize(f).next)
}

func TestOneReportCannotHideAnothersFaults(t *testing.T) {
	f := emptyHub()
	for cluster, n := range map[string]int32{"honest": 2, "negative": math.MinInt32, "huge": math.MaxInt32, "huge-too": math.MaxInt32} {
		f.join(cluster, func(r *v1alpha1.ClusterReportStatus) {
			r.Totals.States[v1alpha1.StateStale], r.Totals.States["Invented"], r.Totals.StuckTeardowns = n, n, n
		})
	}
	status := summarize(f).status
	const want = 2 + 2*math.MaxInt32
	require.Equal(t, map[v1alpha1.ApplicationState]int64{v1alpha1.StateFresh: 4, v1alpha1.StateStale: want}, status.Applications.States)
	require.EqualValues(t, want, status.Teardowns.Stuck)
}

func TestAGarbledFleetGivesOneSmallStatus(t *testing.T) {
	const size = 3500
	random := rand.New(rand.NewPCG(1, 2))
	noise := strings.Repeat("\x1b[2J\u202e\né", 200)
	f := emptyHub()
	f.orphans.Breakers = map[string]orphan.Tally{}
	for i := range size {
		f.orphans.Breakers[fmt.Sprint("team", i)] = orphan.Tally{Unexplained: 2 + random.IntN(3)}
		f.join(fmt.Sprint("cluster", i), func(r *v1alpha1.ClusterReportStatus) {
			c := &r.Conditions[random.IntN(len(r.Conditions))]
			c.Status, c.Reason, c.Message = []metav1.ConditionStatus{"False", "Unknown"}[random.IntN(2)], fmt.Sprint("Word", i), noise
			r.Applications = []v1alpha1.ApplicationReport{{Name: noise, Message: noise, State: faultyStates[random.IntN(len(faultyStates))]}}
			r.Shards = []v1alpha1.ShardFinding{{Destination: noise, Remedy: noise, Reason: shardReasons[random.IntN(len(shardReasons))]}}
		})
	}
	s := summarize(f)
	require.EqualValues(t, 2*size, s.status.Applications.Total)
	require.EqualValues(t, size, s.status.Breakers.Open)
	data, err := json.Marshal(s.status)
	require.NoError(t, err)
	require.Less(t, len(data), 128<<10)
	require.NotRegexp(t, `\\u001b|\\n|\x{202e}|Word`, string(data))

	random.Shuffle(size, func(i, j int) { f.reports[i], f.reports[j] = f.reports[j], f.reports[i] })
	require.Equal(t, s.status, summarize(f).status, "the order of the facts must not cause a write")

	exporter, registry := newExporter(), prometheus.NewPedanticRegistry()
	registry.MustRegister(exporter)
	series := func() (n int) {
		families, err := registry.Gather()
		require.NoError(t, err)
		for _, family := range families {
			n += len(family.GetMetric())
		}
		return n
	}
	require.Equal(t, 2, series(), "a standby has only its version, and that it does not lead")
	exporter.latest.Store(s)
	require.Less(t, series(), 100)
}
