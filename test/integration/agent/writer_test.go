package agent

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agentreport "open-cluster-management.io/gitops-gc/pkg/agent/report"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/agentlab"
)

// link is a Writer's way to the hub, which a test can cut.
type link struct {
	http.RoundTripper
	cut      atomic.Bool
	failures atomic.Int32
}

func (l *link) RoundTrip(request *http.Request) (*http.Response, error) {
	if l.cut.Load() {
		return nil, errors.New("no route to the hub")
	}
	return l.RoundTripper.RoundTrip(request)
}

func startWriter(t *testing.T, cluster string, heartbeat time.Duration, l *link) (*agentreport.Writer, agentlab.Report) {
	reporter, err := reporterOf(t.Context(), cluster)
	require.NoError(t, err)
	config := rest.CopyConfig(reporter.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		l.RoundTripper = next
		return l
	})
	hub, err := client.NewWithWatch(config, client.Options{Scheme: lab.Scheme})
	require.NoError(t, err)
	writer := agentreport.NewWriter(hub, cluster, heartbeat, func(err error) {
		if err != nil {
			l.failures.Add(1)
		}
	})
	go writer.Run(t.Context())
	return writer, agentlab.Report{Hub: shared, Cluster: cluster}
}

func statusWith(applications ...agentreport.Application) *v1alpha1.ClusterReportStatus {
	return agentreport.Build(&agentreport.View{Applications: applications, Guard: metav1.Condition{Status: "False", Reason: "Off"}})
}

func TestAnUnreachableHubGetsTheLatestReportWhenItIsBack(t *testing.T) {
	t.Parallel()
	l := &link{}
	l.cut.Store(true)
	writer, report := startWriter(t, "away", time.Hour, l)
	writer.Offer(statusWith())
	require.Eventually(t, func() bool { return l.failures.Load() > 0 }, lab.Timeout, 10*time.Millisecond)
	writer.Offer(statusWith(agentreport.Application{Namespace: "a", Name: "b", State: v1alpha1.StateStale}))
	l.cut.Store(false)
	await(t, report, agentlab.State("a", "b", v1alpha1.StateStale))
}

func TestABlindAgentKeepsTheCascadesThatTheHubHoldsBy(t *testing.T) {
	t.Parallel()
	writer, report := startWriter(t, "blind", time.Hour, &link{})
	impact := &v1alpha1.DeletionImpact{Cascades: true, SharedNamespaces: []string{"common"}}
	require.False(t, writer.Informed())
	writer.Offer(statusWith(agentreport.Application{Namespace: "a", Name: "b", State: v1alpha1.StateFresh, Deletion: impact}))
	require.Eventually(t, writer.Informed, lab.Timeout, 10*time.Millisecond)

	writer.Offer(agentreport.Build(&agentreport.View{
		Blind: agentreport.Doubt{Reason: v1alpha1.ReportReasonUnreadable}, Guard: metav1.Condition{Status: "False", Reason: "Off"},
	}))
	status := await(t, report, agentlab.Condition(v1alpha1.ReportAgentReporting, "Unknown", ""), agentlab.State("a", "b", v1alpha1.StateUnknown))
	assert.Equal(t, impact, status.Applications[0].Deletion)
}

func TestTheReportIsMendedWithoutWaitingForTheHeartbeat(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	writer, report := startWriter(t, "mended", time.Hour, &link{})
	writer.Offer(statusWith())
	await(t, report, agentlab.Healthy)

	lab.Eventually(t, "the hub to mark it silent", func() error {
		stored, err := report.Get(ctx)
		require.NoError(t, err)
		for i := range stored.Status.Conditions {
			stored.Status.Conditions[i].Status, stored.Status.Conditions[i].Reason = metav1.ConditionUnknown, v1alpha1.ReasonAgentSilent
		}
		return shared.Client.Status().Update(ctx, stored)
	})
	await(t, report, agentlab.Healthy)

	require.NoError(t, shared.Client.Delete(ctx, &v1alpha1.ClusterReport{Namespace: "mended", Name: v1alpha1.ReportName}))
	await(t, report, agentlab.Healthy)
}

func TestTheHeartbeatMovesTheTimeThatTheHubReads(t *testing.T) {
	t.Parallel()
	writer, report := startWriter(t, "beating", 1500*time.Millisecond, &link{})
	writer.Offer(statusWith())
	first := await(t, report, agentlab.Healthy)
	lab.Eventually(t, "a heartbeat", func() error {
		stored, err := report.Get(t.Context())
		require.NoError(t, err)
		assert.Equal(t, first.Conditions, stored.Status.Conditions)
		if !slices.ContainsFunc(stored.ManagedFields, func(f metav1.ManagedFieldsEntry) bool {
			return f.Manager == v1alpha1.AgentFieldOwner && f.Subresource == "status" && f.Time.Sub(first.HeartbeatTime.Time) > 2*time.Second
		}) {
			return fmt.Errorf("at heartbeat %s, managedFields has not moved: %v", stored.Status.HeartbeatTime, stored.ManagedFields)
		}
		return nil
	})
}
