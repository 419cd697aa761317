package teardown

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"open-cluster-management.io/gitops-gc/pkg/admission"
	"open-cluster-management.io/gitops-gc/pkg/apis/foreign"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/clip"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

const (
	// producerPatience is how long the producer may take to delete the work before that is worth an Event.
	producerPatience = 10 * time.Second
	requestTimeout   = 30 * time.Second
)

// waiter is a kept Application.
type waiter struct {
	Wait
	// work and payload are from the last read of the whole work.
	work    *propagation.Work
	payload *propagation.Payload
	// announced is the message of the last Event.
	announced string
}

// reconcile releases one Application or records its wait. It returns false if it must be retried.
func (c *Controller) reconcile(ctx context.Context, key types.NamespacedName) bool {
	app := c.Store.Applications.Peek(key)
	if !held(app) || c.keeper.Status().Reason == admission.ReasonUnsupported {
		c.remember(key, nil)
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	c.mu.Lock()
	w := c.waiting[key]
	c.mu.Unlock()

	f := c.gather(ctx, app, &w)
	err := f.workErr
	if reason := f.release(); reason == "" {
		w.Wait = f.wait(time.Now())
	} else if err = c.release(ctx, app, reason); err != nil {
		w.Wait = waitOf(app, ReasonReleaseFailed, fmt.Sprintf("the manager cannot release it: %.400s", err))
	} else {
		c.remember(key, nil)
		return true
	}
	c.announce(ctx, app, &w)
	c.remember(key, &w)
	return err == nil
}

// gather reads the whole work only when the last read no longer fits the cache. So a work that is
// missing there is always confirmed by the API server: the cache may not have seen it yet.
func (c *Controller) gather(ctx context.Context, app *propagation.Application, w *waiter) *facts {
	f := &facts{app: app, report: c.Store.Reports.Peek(types.NamespacedName{Namespace: app.Cluster, Name: v1alpha1.ReportName})}
	var clusterErr, addonErr error
	f.cluster, clusterErr = c.Store.Clusters.Get(ctx, types.NamespacedName{Name: app.Cluster})
	f.addon, addonErr = c.Store.Addons.Get(ctx, types.NamespacedName{Namespace: app.Cluster, Name: v1alpha1.AddonName})
	if f.clusterErr = cmp.Or(clusterErr, addonErr); f.unmanaged() != "" {
		return f
	}
	cached, _ := c.Store.Works.Get(ctx, app.Work())
	if cached == nil || w.work == nil || cached.UID != w.work.UID || cached.Generation != w.work.Generation {
		w.work, w.payload, f.workErr = c.Hub.Fetch(ctx, app.Work())
	}
	f.work, f.payload = w.work, w.payload
	return f
}

func (c *Controller) release(ctx context.Context, app *propagation.Application, reason v1alpha1.Reason) error {
	id := string(app.UID)
	if c.releases.IsInBackOffSinceUpdate(id, time.Now()) {
		c.queue.AddAfter(app.NamespacedName, c.releases.Get(id))
		return nil
	}
	// The UID makes the patch miss an Application that has taken this one's name.
	patch := fmt.Sprintf(`{"metadata":{"uid":%q,"annotations":{%q:%q}}}`, app.UID, v1alpha1.ReleasedAnnotation, reason)
	target := &metav1.PartialObjectMetadata{Namespace: app.Namespace, Name: app.Name}
	target.SetGroupVersionKind(foreign.ApplicationKind)
	err := c.Hub.Patch(ctx, target, client.RawPatch(types.MergePatchType, []byte(patch)), client.FieldOwner(v1alpha1.ManagerFieldOwner))
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	c.releases.Next(id, time.Now())
	c.releases.GC()
	log.FromContext(ctx).Info("Released a terminating Application", "application", app.NamespacedName, "cluster", app.Cluster, "reason", reason)
	c.Recorder.Eventf(reference(app), nil, corev1.EventTypeNormal, string(reason), "Release", "Released: it no longer waits for its work on cluster %.63q.", app.Cluster)
	return nil
}

// announce records an Event whenever a wait has something new to say.
func (c *Controller) announce(ctx context.Context, app *propagation.Application, w *waiter) {
	if patience := producerPatience - time.Since(app.Terminating); w.Reason == ReasonWorkNotDeleted && patience > 0 {
		c.queue.AddAfter(app.NamespacedName, patience)
		return
	}
	if w.Message == w.announced {
		return
	}
	w.announced = w.Message
	kind := corev1.EventTypeWarning
	if w.Reason == ReasonWorkDeleting {
		kind = corev1.EventTypeNormal
	}
	// The recorder folds Events that differ only in their text, so each blocker needs its own reference.
	related := &corev1.ObjectReference{Kind: "ManifestWork", Namespace: app.Cluster, Name: app.Work().Name}
	if w.Blocker != nil {
		related.FieldPath = describe(w.Blocker)
	}
	log.FromContext(ctx).Info(w.Message, "application", app.NamespacedName, "cluster", app.Cluster, "reason", w.Reason)
	c.Recorder.Eventf(reference(app), related, kind, string(w.Reason), "Wait", "%s", clip.Note(w.Message))
}

func reference(app *propagation.Application) *corev1.ObjectReference {
	apiVersion, kind := foreign.ApplicationKind.ToAPIVersionAndKind()
	return &corev1.ObjectReference{APIVersion: apiVersion, Kind: kind, Namespace: app.Namespace, Name: app.Name, UID: app.UID}
}
