package collect_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	workv1 "open-cluster-management.io/api/work/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/fleet"
	"open-cluster-management.io/gitops-gc/test/lab/standin"
)

func TestCascadingLeakWaitsForTheAddonAndThenTakesItsWorkload(t *testing.T) {
	ctx := t.Context()
	work := deploy(t, f.NewServerSet("by-server"))
	require.NoError(t, f.SetAddonAvailable(ctx, east.Name, false))
	require.NoError(t, f.MoveAndRemoveSecret(ctx, "by-server", east.Name, west.Name))
	deployed(t, "by-server-west")

	waitHeld(t, work, v1alpha1.ReasonAddonUnavailable)
	require.NoError(t, east.Runs(ctx, "by-server"), "the leak leaves it running on both clusters")

	require.NoError(t, f.SetAddonAvailable(ctx, east.Name, true))
	waitCollected(t, work, v1alpha1.ReasonMoved)
	requireNoApplication(t, east, "by-server-east")
	require.NoError(t, east.Gone(ctx, fleet.Workload("by-server")))
	require.NoError(t, west.Runs(ctx, "by-server"))
}

func TestLeakWhileTheManagerIsDown(t *testing.T) {
	work := deploy(t, f.NewPreservingSet("unwatched"))
	manager.Kill()
	moveWest(t, "unwatched")
	lab.Eventually(t, "the leak", func() error { return f.Hub.Gone(t.Context(), f.NewApplication("unwatched-east", east.Name)) })
	require.NoError(t, f.Stays(t.Context(), work))

	require.NoError(t, manager.Restart())
	waitCollected(t, work, v1alpha1.ReasonMoved)
}

func TestLeakOnAnOfflineClusterWaitsForItsReturn(t *testing.T) {
	ctx := t.Context()
	work := deploy(t, f.NewPreservingSet("offline"))
	east.WorkAgent.Stop()
	require.NoError(t, f.SetClusterAvailable(ctx, east.Name, false))
	moveWest(t, "offline")
	waitHeld(t, work, v1alpha1.ReasonClusterUnavailable)

	require.NoError(t, east.WorkAgent.Start())
	require.NoError(t, f.SetClusterAvailable(ctx, east.Name, true))
	waitCollected(t, work, v1alpha1.ReasonMoved)
}

func TestPreservingLeakLeavesItsWorkload(t *testing.T) {
	t.Parallel()
	work := deploy(t, f.NewPreservingSet("preserved"))
	moveWest(t, "preserved")

	waitCollected(t, work, v1alpha1.ReasonMoved)
	requireNoApplication(t, east, "preserved-east")
	require.NoError(t, east.Runs(t.Context(), "preserved"))
	require.NoError(t, west.Runs(t.Context(), "preserved"))
}

func TestOrdinaryMoveNeedsNoCollector(t *testing.T) {
	t.Parallel()
	work := deploy(t, f.NewApplicationSet("ordinary"))
	moveWest(t, "ordinary")

	lab.Eventually(t, "the old work to go", func() error { return f.Hub.Gone(t.Context(), work) })
	require.NoError(t, east.Gone(t.Context(), fleet.Workload("ordinary")))
	require.False(t, deletedByManager(t, work))
}

func TestRecreatedApplicationKeepsItsWorkload(t *testing.T) {
	t.Parallel()
	app := f.NewApplication("recreated", east.Name)
	old := deployAlone(t, app.DeepCopy())
	before := objectUIDs(t, east, app.Name, app.Name)

	require.NoError(t, f.DeleteWithoutFinalizers(t.Context(), app))
	successor := deployAlone(t, app.DeepCopy())

	waitCollected(t, old, v1alpha1.ReasonSuperseded)
	require.NoError(t, f.Stays(t.Context(), successor))
	require.Equal(t, before, objectUIDs(t, east, app.Name, app.Name), "the old work cascades, yet nothing may be touched")
}

func TestRetargetedApplicationLeavesItsOldCluster(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	app := f.NewApplication("retargeted", east.Name)
	old := deployAlone(t, app)

	require.NoError(t, f.Hub.Annotate(ctx, app, standin.ClusterAnnotation, west.Name))
	successor := deployed(t, app.Name)

	waitCollected(t, old, v1alpha1.ReasonRetargeted)
	require.NoError(t, east.Gone(ctx, fleet.Workload(app.Name)))
	require.NoError(t, f.Stays(ctx, successor))
	require.NoError(t, west.Runs(ctx, app.Name))
}

func TestTwentyFlipsLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	const flips = 20
	ctx, set := t.Context(), "flipping"
	works := []*workv1.ManifestWork{deploy(t, f.NewPreservingSet(set))}

	for flip := 1; flip <= flips; flip++ {
		target := f.Spokes[flip%2].Name
		require.NoError(t, f.Place(ctx, set, target))
		left := f.NewApplication(set+"-"+works[flip-1].Namespace, "")
		lab.Eventually(t, "the old Application to go", func() error { return f.Hub.Gone(ctx, left) })
		lab.Eventually(t, "the new work", func() error {
			work, err := f.AppliedWork(ctx, set+"-"+target)
			if err == nil {
				works = append(works, work)
			}
			return err
		})
		// Most flips come back before the old work is collected. Some come back after.
		if flip%5 == 0 {
			lab.Eventually(t, "the old work to go", func() error { return f.Hub.Gone(ctx, works[flip-1]) })
		}
	}

	for _, leaked := range works[:flips] {
		lab.Eventually(t, "the collection", func() error {
			orphan, err := f.Orphan(ctx, leaked)
			if err == nil && orphan.Status.Phase != v1alpha1.PhaseCollected {
				err = fmt.Errorf("%s is %s: %s", orphan.Name, orphan.Status.Phase, orphan.Status.Message)
			}
			return err
		})
		require.NoError(t, f.Hub.Gone(ctx, leaked))
		require.True(t, deletedByManager(t, leaked))
		_, err := appliedWork(t, leaked)
		require.ErrorIs(t, err, errNotApplied)
	}
	require.Equal(t, works[flips].UID, deployed(t, set+"-east").UID)
	require.NoError(t, f.Stays(ctx, works[flips]))
	require.NoError(t, east.Runs(ctx, set))
	requireNoApplication(t, west, set+"-west")
}
