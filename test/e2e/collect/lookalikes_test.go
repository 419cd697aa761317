package collect_test

import (
	"fmt"
	"testing"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab/fleet"
	"open-cluster-management.io/gitops-gc/test/lab/standin"
)

// lookAlikes each leave on east a work that resembles an orphan. Its workload is in Namespace name.
var lookAlikes = map[string]func(t *testing.T, name string) *workv1.ManifestWork{
	"outlives-its-decision": func(t *testing.T, name string) *workv1.ManifestWork {
		set := f.NewApplicationSet(name)
		set.Spec.SyncPolicy = &argov1.ApplicationSetSyncPolicy{ApplicationsSync: new(argov1.ApplicationsSyncPolicyCreateUpdate)}
		work := deploy(t, set)
		moveWest(t, name)
		return work
	},
	"lost-its-pull-label": func(t *testing.T, name string) *workv1.ManifestWork {
		app := f.NewApplication(name, east.Name)
		work := deployAlone(t, app)
		patch(t, app, fmt.Sprintf(`{"metadata":{"labels":{%q:null}}}`, standin.PullLabel))
		return work
	},
	"marked-keep": func(t *testing.T, name string) *workv1.ManifestWork {
		set := f.NewPreservingSet(name)
		set.Spec.Template.Annotations[v1alpha1.KeepAnnotation] = "true"
		work := deploy(t, set)
		moveWest(t, name)
		waitHeld(t, work, v1alpha1.ReasonKeep)
		approve(t, work)
		return work
	},
	"frozen-read-only": func(t *testing.T, name string) *workv1.ManifestWork {
		app := f.NewApplication(name, east.Name)
		work := deployAlone(t, app)
		// Without the label, the propagation controller no longer rewrites the work.
		require.NoError(t, f.Propagation.Paused(func() error {
			patch(t, app, `{"metadata":{"labels":null,"finalizers":null}}`)
			return f.Hub.Client.Patch(t.Context(), work, client.RawPatch(types.JSONPatchType,
				[]byte(`[{"op":"replace","path":"/spec/manifestConfigs/0/updateStrategy","value":{"type":"ReadOnly"}}]`)))
		}))
		require.NoError(t, f.Hub.Client.Delete(t.Context(), app))
		approve(t, work)
		return work
	},
	"retargeted-to-nowhere": func(t *testing.T, name string) *workv1.ManifestWork {
		app := f.NewApplication(name, east.Name)
		work := deployAlone(t, app)
		require.NoError(t, f.Hub.Annotate(t.Context(), app, standin.ClusterAnnotation, "no-such-cluster"))
		waitHeld(t, work, v1alpha1.ReasonSuccessorNotReady)
		return work
	},
}

func TestLookAlikesAreKept(t *testing.T) {
	t.Parallel()
	for name, arrange := range lookAlikes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			work := arrange(t, name)

			// A true orphan that comes later and is collected shows that the manager has had its chance.
			canary := deploy(t, f.NewPreservingSet(name+"-canary"))
			require.NoError(t, f.Place(t.Context(), name+"-canary", west.Name))
			waitCollected(t, canary, v1alpha1.ReasonMoved)

			require.NoError(t, f.Stays(t.Context(), work))
			require.False(t, deletedByManager(t, work))
			require.NoError(t, east.Runs(t.Context(), name))
		})
	}
}

func TestDeletionWithoutCascadeIsHeldUntilApproved(t *testing.T) {
	t.Parallel()
	app := f.NewApplication("no-cascade", east.Name)
	work := deployAlone(t, app)
	require.NoError(t, f.DeleteWithoutFinalizers(t.Context(), app))
	waitHeld(t, work, v1alpha1.ReasonWouldCascade)
	require.NoError(t, east.Runs(t.Context(), app.Name))

	approve(t, work)
	waitCollected(t, work, v1alpha1.ReasonUnexplained)
	require.NoError(t, east.Gone(t.Context(), fleet.Workload(app.Name)))
}

func TestHalfWrittenDecisionTakesNothing(t *testing.T) {
	t.Parallel()
	work := deploy(t, f.NewPreservingSet("half-written"))
	before := objectUIDs(t, east, "half-written-east", "half-written")

	// The Placement still counts one cluster, but for a moment no slice lists it.
	decide(t, "half-written", `[]`)
	waitHeld(t, work, v1alpha1.ReasonPlacementUnknown)

	require.NoError(t, f.Place(t.Context(), "half-written", east.Name))
	waitCollected(t, work, v1alpha1.ReasonSuperseded)
	require.Equal(t, before, objectUIDs(t, east, "half-written-east", "half-written"))
}

func TestClusterRetainedForFailoverIsHeldUntilDropped(t *testing.T) {
	t.Parallel()
	set := f.NewPreservingSet("failover")
	set.Spec.Generators[0].Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: "reason", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"RetainedForFailover"}},
	}}
	work := deploy(t, set)

	decide(t, set.Name, `[{"clusterName":"east","reason":"RetainedForFailover"},{"clusterName":"west","reason":""}]`)
	waitHeld(t, work, v1alpha1.ReasonRetainedForFailover)

	moveWest(t, set.Name)
	waitCollected(t, work, v1alpha1.ReasonMoved)
}

func approve(t *testing.T, work *workv1.ManifestWork) {
	t.Helper()
	require.NoError(t, f.Hub.Annotate(t.Context(), work, v1alpha1.ApprovedAnnotation, string(work.UID)))
}

// decide overwrites a set's decision and leaves its Placement's count alone.
func decide(t *testing.T, set, decisions string) {
	t.Helper()
	decision := &clusterv1beta1.PlacementDecision{ObjectMeta: metav1.ObjectMeta{Namespace: fleet.Namespace, Name: set + "-decision-1"}}
	status := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"decisions":%s}}`, decisions))
	require.NoError(t, f.Hub.Client.Status().Patch(t.Context(), decision, status))
}
