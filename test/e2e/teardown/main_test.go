// Package teardown_test shows each fault of a teardown on a fleet with real Argo CD while gitops-gc's
// protection is off, and its absence once the chart and the add-on are installed.
package teardown_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"testing"
	"time"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/admission"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/hub/teardown"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/argocd"
	"open-cluster-management.io/gitops-gc/test/lab/fleet"
)

// settle is how long something must stay true to count as holding.
const settle = 3 * time.Second

// teamNamespace holds the Applications of the second instance.
const teamNamespace = "team"

var (
	f    *fleet.Fleet
	east *fleet.Spoke
	// second is another Argo CD on east. It tracks by label, and deploys as an impersonated account.
	second *argocd.Instance
)

func TestMain(m *testing.M) {
	// The tests spend their time waiting, so more of them can run than there are cores.
	if err := flag.Set("test.parallel", "16"); err != nil {
		log.Fatal(err)
	}
	lab.Main(m, func(ctx context.Context, l *lab.Lab) (err error) {
		if f, err = fleet.Start(ctx, l, fleet.Options{
			Clusters: []string{"east"}, Hub: lab.ClusterOptions{Controllers: fleet.AddonControllers}, HubController: &argocd.ControllerOptions{},
			// On a busy machine the first look at a parent can time out, and the default waits minutes for the next.
			HubArgoCD: argocd.Options{Settings: map[string]string{"timeout.reconciliation": "15s", "timeout.reconciliation.jitter": "0s"}},
		}); err != nil {
			return err
		}
		east = f.Spoke("east")
		return errors.Join(startSecond(ctx), f.Hub.Client.Create(ctx, &v1alpha1.CollectionPolicy{
			Name: v1alpha1.PolicyName,
			Spec: v1alpha1.CollectionPolicySpec{
				GracePeriod: &metav1.Duration{Duration: time.Second}, AllowCascade: true, Breaker: v1alpha1.Breaker{MinOrphans: new(int32(50))},
			},
		}),
			// The breaker opens in a namespace that has no Application left.
			f.Hub.Client.Create(ctx, f.NewApplication("bystander", east.Name)))
	})
}

func startSecond(ctx context.Context) (err error) {
	if second, err = argocd.Install(ctx, east.Cluster, f.Git, argocd.Options{
		Namespace: "second", ApplicationNamespaces: []string{"tea*"},
		Settings: map[string]string{"application.resourceTrackingMethod": "label", "application.sync.impersonation.enabled": "true"},
	}); err != nil {
		return err
	}
	if _, err := east.Administrator(ctx, teamNamespace, "deployer"); err != nil {
		return err
	}
	project := &argov1.AppProject{Namespace: second.Namespace, Name: argov1.DefaultAppProjectName}
	before := client.MergeFrom(project.DeepCopy())
	project.Spec.DestinationServiceAccounts = []argov1.ApplicationDestinationServiceAccount{{Server: "*", Namespace: "*", DefaultServiceAccount: teamNamespace + ":deployer"}}
	if err := east.Client.Patch(ctx, project, before); err != nil {
		return err
	}
	return second.StartController(ctx, argocd.ControllerOptions{})
}

// drills gets a name that is its own, and whether the protection is on.
type drills map[string]func(t *testing.T, name string, on bool)

func (d drills) run(t *testing.T, on bool) {
	for name, drill := range d {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			drill(t, name+map[bool]string{false: "-off", true: "-on"}[on], on)
		})
	}
}

var faults = drills{
	"app-of-apps": appOfApps, "reverse-set": reverseSet, "orphan-waves": orphanWaves,
	"force-sync": forceSync, "delete": deleteHolder, "by-label": deleteHolderByLabel, "prune": prune,
	"failing-repo": failingRepository, "orphan-shared": orphanInSharedNamespace,
}

func TestTeardown(t *testing.T) {
	ctx := t.Context()
	manager, err := f.Hub.StartManager(ctx, lab.ServiceOptions{Args: []string{"--ordered-teardown=false"}})
	require.NoError(t, err)
	agent, err := east.StartAgent(ctx, lab.AgentOptions{Args: []string{"--guard=off"}})
	require.NoError(t, err)
	require.NoError(t, f.SetAddonAvailable(ctx, east.Name, true))
	awaitGuard(t, admission.ReasonOff)
	t.Run("off", func(t *testing.T) { faults.run(t, false) })
	require.NoError(t, errors.Join(manager.Stop(), agent.Stop(), f.Hub.Client.Delete(ctx, fleet.Addon(east.Name))))

	addons, err := f.StartAddons(ctx)
	require.NoError(t, err)
	require.NoError(t, f.Hub.InstallChart(ctx, "manager.replicas=1"))
	agent, err = addons.Enable(ctx, fleet.Addon(east.Name))
	require.NoError(t, err)
	awaitGuard(t, admission.ReasonEnforcing)
	awaitSummary(t, "ordered teardown to be in force", func(status *v1alpha1.CollectionPolicyStatus) bool {
		return meta.IsStatusConditionTrue(status.Conditions, teardown.ConditionType)
	})
	t.Run("on", func(t *testing.T) {
		faults.run(t, true)
		drills{"flip-back": flipBack}.run(t, true)
	})
	t.Run("agent stopped", func(t *testing.T) { agentStopped(t, agent) })
	t.Run("uninstall", uninstall)
}

// awaitReport waits until east's report passes check.
func awaitReport(t *testing.T, what string, check func(*v1alpha1.ClusterReportStatus) bool) {
	t.Helper()
	lab.Eventually(t, what, func() error {
		report := &v1alpha1.ClusterReport{}
		if err := f.Hub.Client.Get(t.Context(), client.ObjectKey{Namespace: east.Name, Name: v1alpha1.ReportName}, report); err != nil || check(&report.Status) {
			return err
		}
		return fmt.Errorf("the report has %v and %v", report.Status.Conditions, report.Status.SharedNamespaces)
	})
}

// awaitSummary waits until the CollectionPolicy's status passes check.
func awaitSummary(t *testing.T, what string, check func(*v1alpha1.CollectionPolicyStatus) bool) {
	t.Helper()
	lab.Eventually(t, what, func() error {
		policy := &v1alpha1.CollectionPolicy{}
		if err := f.Hub.Client.Get(t.Context(), client.ObjectKey{Name: v1alpha1.PolicyName}, policy); err != nil || check(&policy.Status) {
			return err
		}
		return fmt.Errorf("the status has %v and %v", policy.Status.Conditions, policy.Status.Findings)
	})
}

func awaitGuard(t *testing.T, reason string) {
	t.Helper()
	awaitReport(t, "the guard to be "+reason, func(status *v1alpha1.ClusterReportStatus) bool {
		condition := meta.FindStatusCondition(status.Conditions, v1alpha1.ReportGuardInForce)
		return condition != nil && condition.Reason == reason
	})
}
