// Package collect_test runs the manager on a fleet, and checks what becomes of works and workloads.
//
// Tests that change the whole fleet are serial, and leave no set on east. The others run in parallel.
package collect_test

import (
	"context"
	"flag"
	"log"
	"slices"
	"testing"
	"time"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/fleet"
)

var (
	f          *fleet.Fleet
	east, west *fleet.Spoke
	manager    *lab.Service
)

func TestMain(m *testing.M) {
	// The tests spend their time waiting, so more of them can run than there are cores.
	if err := flag.Set("test.parallel", "8"); err != nil {
		log.Fatal(err)
	}
	lab.Main(m, func(ctx context.Context, l *lab.Lab) (err error) {
		if f, err = fleet.Start(ctx, l, fleet.Options{Clusters: []string{"east", "west"}, Hub: lab.ClusterOptions{Audit: true}}); err != nil {
			return err
		}
		east, west = f.Spoke("east"), f.Spoke("west")
		for _, spoke := range f.Spokes {
			if err := f.SetAddonAvailable(ctx, spoke.Name, true); err != nil {
				return err
			}
		}
		// With next to no grace, only a hold can keep a work through a test.
		grace := &metav1.Duration{Duration: time.Second}
		if err := f.Hub.Client.Create(ctx, &v1alpha1.CollectionPolicy{
			ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName},
			Spec:       v1alpha1.CollectionPolicySpec{MovedGracePeriod: grace, GracePeriod: grace},
		}); err != nil {
			return err
		}
		if manager, err = f.Hub.StartManager(ctx, lab.ServiceOptions{}); err != nil {
			return err
		}
		return manager.WaitReady(ctx)
	})
}

// deploy puts a set on east, and returns its work.
func deploy(t *testing.T, set *argov1.ApplicationSet) *workv1.ManifestWork {
	t.Helper()
	work, err := f.Deploy(t.Context(), set, east.Name)
	require.NoError(t, err)
	require.NoError(t, east.Runs(t.Context(), set.Name))
	return work
}

// deployAlone creates an Application that has no set, and returns its work.
func deployAlone(t *testing.T, app *argov1.Application) *workv1.ManifestWork {
	t.Helper()
	require.NoError(t, f.Hub.Client.Create(t.Context(), app))
	return deployed(t, app.Name)
}

func deployed(t *testing.T, application string) *workv1.ManifestWork {
	t.Helper()
	work, err := f.WaitDeployed(t.Context(), application)
	require.NoError(t, err)
	return work
}

// moveWest moves a set, and waits until it runs there.
func moveWest(t *testing.T, set string) {
	t.Helper()
	require.NoError(t, f.Place(t.Context(), set, west.Name))
	deployed(t, set+"-west")
}

func patch(t *testing.T, object client.Object, mergePatch string) {
	t.Helper()
	require.NoError(t, f.Hub.Client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(mergePatch))))
}

func waitHeld(t *testing.T, work *workv1.ManifestWork, reason v1alpha1.Reason) {
	t.Helper()
	lab.Eventually(t, "hold "+string(reason), func() error { return f.OrphanIs(t.Context(), work, v1alpha1.PhaseHeld, reason) })
	require.NoError(t, f.Stays(t.Context(), work))
}

// waitCollected also checks that it was the manager that deleted the work, and that it saved a copy.
func waitCollected(t *testing.T, work *workv1.ManifestWork, cause v1alpha1.Reason) {
	t.Helper()
	ctx := t.Context()
	lab.Eventually(t, "the collection", func() error { return f.OrphanIs(ctx, work, v1alpha1.PhaseCollected, cause) })
	require.NoError(t, f.Hub.Gone(ctx, work))
	require.True(t, deletedByManager(t, work), "the audit log has no deletion by the manager")
	orphan, err := f.Orphan(ctx, work)
	require.NoError(t, err)
	require.NotNil(t, orphan.Spec.Saved)
	require.Contains(t, string(orphan.Spec.Saved.Work.Raw), f.Git.URL, "the saved copy holds the payload")
}

// deletedByManager asks the API server's audit log, not the manager's own records.
func deletedByManager(t *testing.T, work *workv1.ManifestWork) bool {
	t.Helper()
	requests, err := f.Hub.Requests(manager.Identity.Username, time.Time{})
	require.NoError(t, err)
	return slices.ContainsFunc(requests, func(r lab.Request) bool {
		return r.Verb == "delete" && r.Resource == "manifestworks" && r.Namespace == work.Namespace && r.Name == work.Name
	})
}

// objectUIDs identifies an Application and its workload on a cluster. They change if either is ever deleted.
func objectUIDs(t *testing.T, spoke *fleet.Spoke, application, namespace string) [2]types.UID {
	t.Helper()
	app, err := spoke.ArgoCD.Application(t.Context(), application)
	require.NoError(t, err)
	workload := fleet.Workload(namespace)
	require.NoError(t, spoke.Client.Get(t.Context(), client.ObjectKeyFromObject(workload), workload))
	require.Nil(t, app.DeletionTimestamp)
	require.Nil(t, workload.DeletionTimestamp)
	return [2]types.UID{app.UID, workload.UID}
}

func requireNoApplication(t *testing.T, spoke *fleet.Spoke, name string) {
	t.Helper()
	require.NoError(t, spoke.Gone(t.Context(), f.NewApplication(name, spoke.Name)))
}
