package standin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"open-cluster-management.io/gitops-gc/test/lab"
)

const (
	reapplyPeriod = 5 * time.Minute
	evictionGrace = time.Hour
	deletionPoll  = 300 * time.Millisecond
)

// StartWorkAgent runs a stand-in for OCM's work agent. It keeps an AppliedManifestWork for each work,
// follows the four update strategies and the delete option, and evicts after an hour. It reports no
// status feedback, and knows no executor.
func StartWorkAgent(l *lab.Lab, cluster string, hub, spoke *lab.Identity) (stop func(), err error) {
	agent := &workAgent{cluster: cluster, hubHash: fmt.Sprintf("%x", sha256.Sum256([]byte(hub.Config.Host))), hub: hub.Client, spoke: spoke.Client}
	// As upstream, a change of annotations alone applies nothing. A deletion raises the generation.
	changed := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{})
	return Run(l, cluster+"-work-agent", hub.Config, cluster, func(mgr manager.Manager) error {
		return builder.ControllerManagedBy(mgr).
			For(&workv1.ManifestWork{}, builder.WithPredicates(changed)).
			WatchesRawSource(source.Func(agent.enqueueApplied)).
			WithOptions(retryWithin(2 * time.Second)).
			Complete(agent)
	})
}

type workAgent struct {
	cluster, hubHash string
	hub, spoke       client.Client
}

// enqueueApplied finds the works that vanished while the agent was down.
func (a *workAgent) enqueueApplied(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	list := &workv1.AppliedManifestWorkList{}
	err := a.spoke.List(ctx, list)
	for _, applied := range list.Items {
		queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Namespace: a.cluster, Name: applied.Spec.ManifestWorkName}})
	}
	return err
}

func (a *workAgent) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	applied := &workv1.AppliedManifestWork{ObjectMeta: metav1.ObjectMeta{Name: a.hubHash + "-" + request.Name}}
	if err := client.IgnoreNotFound(a.spoke.Get(ctx, client.ObjectKeyFromObject(applied), applied)); err != nil {
		return reconcile.Result{}, err
	}
	work := &workv1.ManifestWork{}
	err := a.hub.Get(ctx, request.NamespacedName, work)
	var again time.Duration
	switch {
	case apierrors.IsNotFound(err):
		again, err = a.evict(ctx, applied)
	case err != nil:
	case work.DeletionTimestamp != nil:
		again, err = a.finalize(ctx, work, applied)
	case applied.DeletionTimestamp != nil:
		again, err = deletionPoll, a.remove(ctx, applied)
	default:
		again, err = reapplyPeriod, a.apply(ctx, work, applied)
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

func (a *workAgent) apply(ctx context.Context, work *workv1.ManifestWork, applied *workv1.AppliedManifestWork) error {
	if controllerutil.AddFinalizer(work, workv1.ManifestWorkFinalizer) {
		if err := a.hub.Update(ctx, work); err != nil {
			return err
		}
	}
	if applied.UID == "" {
		applied.Labels, applied.Finalizers = work.Labels, []string{workv1.AppliedManifestWorkFinalizer}
		applied.Spec = workv1.AppliedManifestWorkSpec{HubHash: a.hubHash, AgentID: a.cluster, ManifestWorkName: work.Name}
		if err := a.spoke.Create(ctx, applied); err != nil {
			return err
		}
	}

	var failures error
	var resources []workv1.AppliedManifestResourceMeta
	work.Status.ResourceStatus.Manifests = nil
	for ordinal, manifest := range work.Spec.Workload.Manifests {
		resource, kind, err := a.applyManifest(ctx, work, applied, manifest)
		failures = errors.Join(failures, err)
		if resource.UID != "" {
			resources = append(resources, resource)
		}
		status := workv1.ManifestCondition{ResourceMeta: workv1.ManifestResourceMeta{
			Ordinal: int32(ordinal), Group: resource.Group, Version: resource.Version, Kind: kind,
			Resource: resource.Resource, Namespace: resource.Namespace, Name: resource.Name,
		}}
		setApplied(&status.Conditions, work, "AppliedManifest", err)
		work.Status.ResourceStatus.Manifests = append(work.Status.ResourceStatus.Manifests, status)
	}

	// What has left the payload is deleted, but only after a pass without failures.
	left := slices.DeleteFunc(applied.Status.AppliedResources, func(old workv1.AppliedManifestResourceMeta) bool {
		return slices.ContainsFunc(resources, func(r workv1.AppliedManifestResourceMeta) bool { return r.ResourceIdentifier == old.ResourceIdentifier })
	})
	if failures == nil {
		var err error
		if left, err = a.disown(ctx, applied, left); err != nil {
			return err
		}
	}
	applied.Status = workv1.AppliedManifestWorkStatus{AppliedResources: append(resources, left...)}
	if err := a.spoke.Status().Update(ctx, applied); err != nil {
		return err
	}
	setApplied(&work.Status.Conditions, work, "AppliedManifestWork", failures)
	return errors.Join(failures, a.hub.Status().Update(ctx, work))
}

func setApplied(conditions *[]metav1.Condition, work *workv1.ManifestWork, reason string, err error) {
	condition := metav1.Condition{Status: metav1.ConditionTrue, Reason: reason + "Complete", ObservedGeneration: work.Generation}
	if err != nil {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, reason+"Failed", err.Error()
	}
	for _, condition.Type = range []string{workv1.WorkApplied, workv1.WorkAvailable} {
		meta.SetStatusCondition(conditions, condition)
	}
}

// finalize lets a deleted work go once everything that it alone owned is gone.
func (a *workAgent) finalize(ctx context.Context, work *workv1.ManifestWork, applied *workv1.AppliedManifestWork) (time.Duration, error) {
	if applied.UID == "" {
		if !controllerutil.RemoveFinalizer(work, workv1.ManifestWorkFinalizer) {
			return 0, nil
		}
		return 0, client.IgnoreNotFound(a.hub.Update(ctx, work))
	}
	if meta.SetStatusCondition(&work.Status.Conditions, metav1.Condition{
		Type: workv1.WorkDeleting, Status: metav1.ConditionTrue, Reason: "WorkDeleting", ObservedGeneration: work.Generation,
	}) {
		if err := a.hub.Status().Update(ctx, work); err != nil {
			return 0, err
		}
	}
	return deletionPoll, a.remove(ctx, applied)
}

// evict counts down for an AppliedManifestWork whose work vanished, and then removes it.
func (a *workAgent) evict(ctx context.Context, applied *workv1.AppliedManifestWork) (time.Duration, error) {
	started := applied.Status.EvictionStartTime
	switch {
	case applied.UID == "":
		return 0, nil
	case applied.DeletionTimestamp != nil || started != nil && time.Since(started.Time) >= evictionGrace:
		return deletionPoll, a.remove(ctx, applied)
	case started == nil:
		applied.Status.EvictionStartTime = new(metav1.Now())
		return evictionGrace, a.spoke.Status().Update(ctx, applied)
	default:
		return time.Until(started.Add(evictionGrace)), nil
	}
}

// remove takes one step towards deleting an AppliedManifestWork and its objects.
func (a *workAgent) remove(ctx context.Context, applied *workv1.AppliedManifestWork) error {
	pending, err := a.disown(ctx, applied, applied.Status.AppliedResources)
	switch {
	case err != nil:
		return err
	case applied.DeletionTimestamp == nil:
		return a.spoke.Delete(ctx, applied)
	case len(pending) > 0:
		return nil
	default:
		controllerutil.RemoveFinalizer(applied, workv1.AppliedManifestWorkFinalizer)
		return a.spoke.Update(ctx, applied)
	}
}
