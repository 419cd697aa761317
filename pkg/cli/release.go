package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/foreign"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/cli/screen"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// proofInterval is how often a release looks for the cluster's answer.
const proofInterval = 500 * time.Millisecond

type releaseCommand struct {
	decision
	timeout time.Duration
}

func (p *plugin) release() *cobra.Command {
	c := &releaseCommand{}
	c.plugin, c.destructive = p, func() bool { return false }
	command := c.bind(&cobra.Command{
		Use:   "release [[CLUSTER/]WORK | APPLICATION]...",
		Short: "Delete orphaned works, and leave their workloads running",
		Long: `Delete orphaned works, and leave the Application and its workload running on
the cluster. It needs no manager.

It marks each work keep and tells the cluster to let go. Only when the cluster
has confirmed that does it delete the work. It refuses ReadOnly works, whose
deletion destroys the workload whatever the cluster confirms.`,
		Example: `  # One work
  kubectl gitops-gc release east/shop-east-84b71

  # All orphans of a cluster, from a script
  kubectl gitops-gc release --cluster east --yes --timeout 5m`,
	}, refuseUnlessOrphan, c.act)
	command.Flags().DurationVar(&c.timeout, "timeout", 2*time.Minute, "How long to wait for each cluster's confirmation")
	return command
}

func (c *releaseCommand) act(ctx context.Context, findings []*evidence.Finding) error {
	if c.timeout <= 0 {
		return errors.New("--timeout must be above zero")
	}
	var steps []step
	for _, f := range findings {
		s := step{
			work: f.Work.NamespacedName, now: standing(f), tone: screen.Good,
			effect: "The work is deleted. Its Application and workload keep running, and the hub no longer manages them.",
			apply:  func(ctx context.Context) error { return c.letGo(ctx, f.Work) },
		}
		if cluster := f.Evidence.Cluster; cluster != nil && cluster.Problem != "" {
			s.tone = screen.Notice
			s.effect += fmt.Sprintf(" The cluster %s: unless it confirms, the work stays.", cluster.Problem)
		}
		steps = append(steps, s)
	}
	return c.carryOut(ctx, "Release", "released", steps)
}

// letGo is the handshake. The work agent ignores the delete option at deletion, and goes by the owner
// references that it set earlier. So it must first apply a spec that makes it drop them.
func (c *releaseCommand) letGo(ctx context.Context, shown *propagation.Work) error {
	var generation int64
	if err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		work, err := c.reread(ctx, shown)
		if err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(work.DeepCopy(), client.MergeFromWithOptimisticLock{})
		disown(work)
		err = c.hub.Client.Patch(ctx, work, patch, &client.PatchOptions{DryRun: c.dryRun.option()})
		generation = work.Generation
		return err
	}); err != nil || c.dryRun == dryRunServer {
		return err
	}

	// The deadline ends the wait but never a request, so that a deletion's outcome is always known.
	patience, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	err := wait.PollUntilContextCancel(patience, proofInterval, true, func(context.Context) (bool, error) {
		work, err := c.reread(ctx, shown)
		if err != nil {
			return false, err
		}
		// The spec is checked too, since an admission webhook may have undone the patch.
		wanted := work.DeepCopy()
		if disown(wanted); work.Generation != generation || !equality.Semantic.DeepEqual(wanted.Spec, work.Spec) {
			return false, errors.New("somebody changed the work meanwhile, so it was not deleted")
		}
		if !propagation.PayloadOf(work).Applied {
			return false, nil
		}
		if err = c.hub.Client.DeleteWork(ctx, propagation.WorkOf(&work.ObjectMeta)); apierrors.IsConflict(err) {
			return false, nil
		}
		return true, err
	})
	if patience.Err() != nil && errors.Is(err, patience.Err()) {
		return fmt.Errorf("the cluster did not confirm within %s, so the work was not deleted. It is marked keep; run release again when its work agent is back", c.timeout)
	}
	return err
}

// reread returns the work that was shown, unless it may no longer be released.
func (c *releaseCommand) reread(ctx context.Context, shown *propagation.Work) (*workv1.ManifestWork, error) {
	app, err := c.hub.Client.Application(ctx, shown.Application)
	if err != nil && !errors.Is(err, evidence.ErrNotServed) {
		return nil, err
	}
	raw, err := c.hub.Client.RawWork(ctx, shown.NamespacedName)
	if err != nil {
		return nil, err
	}
	work := &workv1.ManifestWork{}
	switch {
	case raw == nil || json.Unmarshal(raw, work) != nil || work.UID != shown.UID || propagation.WorkOf(&work.ObjectMeta) == nil:
		return nil, errReplaced
	case work.DeletionTimestamp != nil:
		return nil, errLeaving
	case shown.Serves(app):
		return nil, errors.New("its Application uses it again, so it was not deleted")
	case propagation.PayloadOf(work).ReadOnly:
		return nil, errors.New("it has become ReadOnly, and deleting it would destroy the workload")
	}
	return work, nil
}

// disown makes a work give up all that it delivered. Keep comes in the same write, so that the
// collector never acts on a half-released work. Server-side apply skips a manifest that has not
// changed, and would leave its owner reference: hence CreateOnly.
func disown(work *workv1.ManifestWork) {
	metav1.SetMetaDataAnnotation(&work.ObjectMeta, v1alpha1.KeepAnnotation, "true")
	work.Spec.DeleteOption = &workv1.DeleteOption{PropagationPolicy: workv1.DeletePropagationPolicyTypeOrphan}
	if app := propagation.PayloadOf(work).Application; app.Name != "" {
		id := workv1.ResourceIdentifier{Group: foreign.ApplicationKind.Group, Resource: "applications", Namespace: app.Namespace, Name: app.Name}
		if !slices.ContainsFunc(work.Spec.ManifestConfigs, func(c workv1.ManifestConfigOption) bool { return c.ResourceIdentifier == id }) {
			work.Spec.ManifestConfigs = append(work.Spec.ManifestConfigs, workv1.ManifestConfigOption{ResourceIdentifier: id})
		}
	}
	for i := range work.Spec.ManifestConfigs {
		work.Spec.ManifestConfigs[i].UpdateStrategy = &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeCreateOnly}
	}
}
