package fleet

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/stage"
)

// judge returns what ACM would show for a Policy on a cluster: "Compliant; ..." or "NonCompliant; ...".
type judge func(policy, cluster string) (string, error)

func TestPolicies(t *testing.T) {
	s := newScene(t, "east")
	chart, err := cluster.RenderChart(s.ctx, "policies.enabled=true")
	s.must(err)
	var verdict judge
	if folder := os.Getenv(realPolicyEnv); folder != "" {
		verdict = s.realJudge(folder, chart)
	} else {
		verdict = s.standInJudge(chart)
	}
	shows := func(policy, cluster string) func(string, ...string) string {
		return func(state string, parts ...string) (text string) {
			t.Helper()
			lab.Eventually(t, fmt.Sprint(policy, " to be ", state, " with ", parts), func() (err error) {
				if text, err = verdict(policy, cluster); err != nil {
					return err
				}
				for _, part := range parts {
					if !strings.Contains(text, part) {
						return fmt.Errorf("it is %q", text)
					}
				}
				if !strings.HasPrefix(text, state+"; ") {
					return fmt.Errorf("it is %q", text)
				}
				return nil
			})
			t.Logf("%s: %s", policy, text)
			return text
		}
	}
	east, theHub := shows("gitops-gc-clusters", "east"), shows("gitops-gc-hub", "local-cluster")

	east("NonCompliant", "AwaitingReport")
	theHub("NonCompliant", "ManagerDown", "NoOrphansHeld is Unknown")

	// Nothing runs Pods, so the test says what the Deployment controller would.
	deployment := &appsv1.Deployment{}
	find(t, chart, "Deployment", lab.ManagerBinary, deployment)
	s.must(hub.Client.Create(s.ctx, deployment))
	t.Cleanup(func() { s.must(hub.Client.Delete(s.ctx, deployment)) })
	replicas := func(n int) {
		s.must(hub.Status(s.ctx, deployment, fmt.Sprintf(`{"replicas":2,"readyReplicas":%d,"availableReplicas":%[1]d}`, n)))
	}
	replicas(2)
	s.start()
	s.report("east")
	east("Compliant")
	theHub("Compliant")

	s.report("east", stale("shop", 1))
	east("NonCompliant", "argocd/shop is Stale")
	s.report("east", stale("cart", 1), unowned)
	east("NonCompliant", "argocd/cart is Stale", "edge is Unowned")
	s.report("east", says(v1alpha1.ReportTeardownsProgressing, no, "TeardownStuck", "argocd/db: \"x\" is held\n'by' {{ fail `a template` }}"))
	require.Contains(t, east("NonCompliant", "TeardownStuck"), "argocd/db: x is held by fail a template", "a report's text stays text")
	s.report("east", says(v1alpha1.ReportShardsHealthy, unknown, "Inconclusive", "The metrics port is blocked."))
	east("NonCompliant", "ShardsHealthy is Unknown")
	s.report("east")
	east("Compliant")

	work := s.leftover(stage.App{Namespace: "argocd", Name: "gone", Cluster: "east"})
	theHub("NonCompliant", "WouldCascade", "east/"+work.Name)
	second := s.leftover(stage.App{Namespace: "argocd", Name: "gone-too", Cluster: "east"})
	theHub("NonCompliant", "BreakersClosed is False: argocd: 2 of 2 works")
	s.must(hub.Client.Delete(s.ctx, work))
	s.must(hub.Client.Delete(s.ctx, second))
	theHub("Compliant")

	// The agent and the manager die together: the report and the status still say that all is well.
	s.stop()
	replicas(0)
	s.must(hub.Available(s.ctx, stage.Addon("east"), addonv1alpha1.ManagedClusterAddOnConditionAvailable, false))
	east("NonCompliant", "AddonUnavailable")
	theHub("NonCompliant", "ManagerDown")

	// The agent keeps its lease, but no longer writes.
	replicas(2)
	s.must(hub.Enable(s.ctx, "east"))
	east("Compliant")
	s.start("--agent-silent-after=1s")
	east("NonCompliant", "AgentSilent")
	theHub("NonCompliant", "AgentSilent: 1 cluster (east)")

	s.stop()
	s.report(lab.ManagerNamespace, stale("parent", 1))
	t.Cleanup(func() { s.must(hub.Client.Delete(s.ctx, reportOf(lab.ManagerNamespace))) })
	theHub("NonCompliant", "on the hub itself: argocd/parent is Stale")
}
