package fleet

import (
	"context"
	"errors"
	"fmt"

	"github.com/argoproj/argo-cd/v3/common"
	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab/standin"
)

// Place does the scheduler's job: it makes a Placement and its one decision name these clusters.
// It then asks the ApplicationSet of the same name, if there is one, to look without waiting for its poll.
func (f *Fleet) Place(ctx context.Context, name string, clusters ...string) error {
	hub := f.Hub.Client
	placement := &clusterv1beta1.Placement{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name}}
	decision := &clusterv1beta1.PlacementDecision{ObjectMeta: metav1.ObjectMeta{
		Namespace: Namespace, Name: name + "-decision-1", Labels: map[string]string{clusterv1beta1.PlacementLabel: name},
	}}
	if err := errors.Join(client.IgnoreAlreadyExists(hub.Create(ctx, placement)), client.IgnoreAlreadyExists(hub.Create(ctx, decision))); err != nil {
		return err
	}
	if err := f.updateStatus(ctx, decision, func() {
		decision.Status.Decisions = []clusterv1beta1.ClusterDecision{}
		for _, cluster := range clusters {
			decision.Status.Decisions = append(decision.Status.Decisions, clusterv1beta1.ClusterDecision{ClusterName: cluster})
		}
	}); err != nil {
		return err
	}
	if err := f.updateStatus(ctx, placement, func() {
		placement.Status.NumberOfSelectedClusters = int32(len(clusters))
		setCondition(&placement.Status.Conditions, clusterv1beta1.PlacementConditionSatisfied, len(clusters) > 0)
	}); err != nil {
		return err
	}
	set := &argov1.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name}}
	return client.IgnoreNotFound(f.Hub.Annotate(ctx, set, common.AnnotationApplicationSetRefresh, "true"))
}

// SetClusterAvailable writes a ManagedCluster's Available condition.
func (f *Fleet) SetClusterAvailable(ctx context.Context, name string, available bool) error {
	cluster := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
	return f.updateStatus(ctx, cluster, func() {
		setCondition(&cluster.Status.Conditions, clusterv1.ManagedClusterConditionHubAccepted, true)
		setCondition(&cluster.Status.Conditions, clusterv1.ManagedClusterConditionJoined, true)
		setCondition(&cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable, available)
	})
}

// SetAddonAvailable creates a cluster's ManagedClusterAddOn and writes its Available condition, with no agent behind it.
func (f *Fleet) SetAddonAvailable(ctx context.Context, cluster string, available bool) error {
	addon := Addon(cluster)
	if err := client.IgnoreAlreadyExists(f.Hub.Client.Create(ctx, addon)); err != nil {
		return err
	}
	return f.updateStatus(ctx, addon, func() {
		setCondition(&addon.Status.Conditions, addonv1alpha1.ManagedClusterAddOnConditionAvailable, available)
	})
}

func (f *Fleet) updateStatus(ctx context.Context, object client.Object, change func()) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := f.Hub.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		change()
		return f.Hub.Client.Status().Update(ctx, object)
	})
}

func setCondition(conditions *[]metav1.Condition, kind string, holds bool) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(conditions, metav1.Condition{Type: kind, Status: status, Reason: "SetByLab"})
}

// DeleteWithoutFinalizers removes a hub Application as `argocd app delete --cascade=false` does, and so
// leaks its work. The propagation controller is stopped meanwhile, so that the payload keeps its finalizers.
func (f *Fleet) DeleteWithoutFinalizers(ctx context.Context, app *argov1.Application) error {
	return f.Propagation.Paused(func() error {
		if err := f.Hub.Client.Patch(ctx, app.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))); err != nil {
			return err
		}
		return f.Hub.Client.Delete(ctx, app)
	})
}

// Stays returns nil if this very work exists and nobody has deleted it.
func (f *Fleet) Stays(ctx context.Context, work *workv1.ManifestWork) error {
	live := &workv1.ManifestWork{}
	if err := f.Hub.Client.Get(ctx, client.ObjectKeyFromObject(work), live); err != nil {
		return err
	}
	if live.UID != work.UID || live.DeletionTimestamp != nil {
		return fmt.Errorf("work %s/%s was deleted", work.Namespace, work.Name)
	}
	return nil
}

// Works returns the works on a cluster that were made for a hub Application of that name, past or present.
func (f *Fleet) Works(ctx context.Context, cluster, application string) ([]workv1.ManifestWork, error) {
	list := &workv1.ManifestWorkList{}
	err := f.Hub.Client.List(ctx, list, client.InNamespace(cluster))
	var works []workv1.ManifestWork
	for _, work := range list.Items {
		if work.Annotations[standin.HubNameAnnotation] == application {
			works = append(works, work)
		}
	}
	return works, err
}

// AppliedWork returns the work of a living hub Application, or an error until the cluster has applied it.
func (f *Fleet) AppliedWork(ctx context.Context, application string) (*workv1.ManifestWork, error) {
	app, err := f.ArgoCD.Application(ctx, application)
	if err != nil {
		return nil, err
	}
	key := standin.WorkKey(app)
	work := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	return work, f.Applied(ctx, work)
}

// Applied reads a work again, and returns nil if its cluster has applied its current generation.
func (f *Fleet) Applied(ctx context.Context, work *workv1.ManifestWork) error {
	if err := f.Hub.Client.Get(ctx, client.ObjectKeyFromObject(work), work); err != nil {
		return err
	}
	applied := meta.FindStatusCondition(work.Status.Conditions, workv1.WorkApplied)
	if applied == nil || applied.Status != metav1.ConditionTrue || applied.ObservedGeneration != work.Generation {
		return fmt.Errorf("work %s/%s is not applied: %v", work.Namespace, work.Name, applied)
	}
	return nil
}

// Orphan returns the manager's record of a work.
func (f *Fleet) Orphan(ctx context.Context, work *workv1.ManifestWork) (*v1alpha1.Orphan, error) {
	list := &v1alpha1.OrphanList{}
	if err := f.Hub.Client.List(ctx, list, client.InNamespace(work.Namespace)); err != nil {
		return nil, err
	}
	for _, orphan := range list.Items {
		if orphan.Spec.Work.UID == work.UID {
			return &orphan, nil
		}
	}
	return nil, fmt.Errorf("no Orphan records work %s/%s", work.Namespace, work.Name)
}

// OrphanIs returns nil if a work's record has that phase, and that reason or cause.
func (f *Fleet) OrphanIs(ctx context.Context, work *workv1.ManifestWork, phase v1alpha1.Phase, reason v1alpha1.Reason) error {
	orphan, err := f.Orphan(ctx, work)
	if err != nil {
		return err
	}
	if status := orphan.Status; status.Phase != phase || status.Reason != reason && status.Cause != reason {
		return fmt.Errorf("work %s/%s is %s (%s, cause %s): %s", work.Namespace, work.Name, status.Phase, status.Reason, status.Cause, status.Message)
	}
	return nil
}
