package collect_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/fleet"
)

// The same work is deleted twice: by approval, which takes its workload, and by release, which must not.
func TestPluginApprovesRestoresAndReleases(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	app := f.NewApplication("by-plugin", east.Name)
	plugin := func(command string) {
		_, err := f.Hub.Plugin(ctx, command, app.Name, "--yes")
		require.NoError(t, err)
	}
	work := deployAlone(t, app)
	require.NoError(t, f.DeleteWithoutFinalizers(ctx, app))
	waitHeld(t, work, v1alpha1.ReasonWouldCascade)

	plugin("approve")
	waitCollected(t, work, v1alpha1.ReasonUnexplained)
	require.NoError(t, east.Gone(ctx, fleet.Workload(app.Name)))

	plugin("restore")
	lab.Eventually(t, "the workload's return", func() error { return east.Runs(ctx, app.Name) })
	before := objectUIDs(t, east, app.Name, app.Name)

	plugin("release")
	lab.Eventually(t, "the work to go", func() error { return f.Hub.Gone(ctx, work) })
	require.Equal(t, before, objectUIDs(t, east, app.Name, app.Name))
	left, err := east.ArgoCD.Application(ctx, app.Name)
	require.NoError(t, err)
	require.Empty(t, left.OwnerReferences)
}
