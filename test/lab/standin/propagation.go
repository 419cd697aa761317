package standin

import (
	"context"
	"reflect"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"open-cluster-management.io/gitops-gc/test/lab"
)

// StartPropagation runs a stand-in for the propagation controller of ACM 2.15 and later. Like the real
// one, it deletes a work only when it sees the work's Application terminating.
func StartPropagation(l *lab.Lab, hub *lab.Identity) (stop func(), err error) {
	return Run(l, "propagation", hub.Config, "", func(mgr manager.Manager) error {
		return builder.ControllerManagedBy(mgr).
			For(argoObject("Application")).
			WithEventFilter(predicate.NewPredicateFuncs(isPulled)).
			// The real one backs off this far, so a test cannot come to depend on quick retries.
			WithOptions(retryWithin(1000 * time.Second)).
			Complete(propagation{hub.Client})
	})
}

type propagation struct {
	hub client.Client
}

// argoObject is untyped because a payload carries the Application's fields as they are.
func argoObject(kind string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(schema.GroupVersionKind{Group: argoGroup, Version: "v1alpha1", Kind: kind})
	return object
}

func isPulled(app client.Object) bool {
	pulled, _ := strconv.ParseBool(app.GetLabels()[PullLabel])
	return pulled && app.GetAnnotations()[ClusterAnnotation] != ""
}

func (p propagation) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	app := argoObject("Application")
	err := p.hub.Get(ctx, request.NamespacedName, app)
	switch {
	case apierrors.IsNotFound(err):
		// This is the leak: if the Application went without a finalizer, its work stays.
		log.FromContext(ctx).Info("unable to fetch Application")
		err = nil
	case err != nil:
	case app.GetDeletionTimestamp() != nil:
		err = p.withdraw(ctx, app)
	default:
		err = p.deliver(ctx, app)
	}
	return reconcile.Result{}, err
}

// withdraw deletes the work, and lets the Application go without waiting for the cluster.
func (p propagation) withdraw(ctx context.Context, app *unstructured.Unstructured) error {
	if err := client.IgnoreNotFound(p.hub.Delete(ctx, emptyWork(app))); err != nil {
		return err
	}
	controllerutil.RemoveFinalizer(app, resourcesFinalizer)
	return client.IgnoreNotFound(p.hub.Update(ctx, app))
}

func (p propagation) deliver(ctx context.Context, app *unstructured.Unstructured) error {
	work := emptyWork(app)
	if err := p.hub.Get(ctx, client.ObjectKey{Name: work.Namespace}, &clusterv1.ManagedCluster{}); err != nil {
		return err
	}
	if placed, err := p.anyDecisionNames(ctx, app.GetNamespace(), work.Namespace); err != nil || !placed {
		return err
	}
	project, err := p.project(ctx, app)
	if err != nil {
		return err
	}
	if _, err := controllerutil.CreateOrUpdate(ctx, p.hub, work, func() error { return fillWork(work, app, project) }); err != nil {
		return err
	}

	// An operation or a refresh is an order for the cluster, and is passed on once.
	before := app.DeepCopy()
	unstructured.RemoveNestedField(app.Object, "operation")
	unstructured.RemoveNestedField(app.Object, "metadata", "annotations", refreshAnnotation)
	if reflect.DeepEqual(before, app) {
		return nil
	}
	return p.hub.Update(ctx, app)
}

func (p propagation) anyDecisionNames(ctx context.Context, namespace, cluster string) (bool, error) {
	decisions := &clusterv1beta1.PlacementDecisionList{}
	err := p.hub.List(ctx, decisions, client.InNamespace(namespace))
	return slices.ContainsFunc(decisions.Items, func(slice clusterv1beta1.PlacementDecision) bool {
		return slices.ContainsFunc(slice.Status.Decisions, func(d clusterv1beta1.ClusterDecision) bool { return d.ClusterName == cluster })
	}), err
}

func (p propagation) project(ctx context.Context, app *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	name, _, err := unstructured.NestedString(app.Object, "spec", "project")
	if err != nil {
		return nil, err
	}
	project := argoObject("AppProject")
	for _, namespace := range []string{app.GetNamespace(), "openshift-gitops", "argocd"} {
		if err = p.hub.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, project); !apierrors.IsNotFound(err) {
			break
		}
	}
	return project, err
}

// WorkKey returns where the work for a hub Application is, or would be.
func WorkKey(app client.Object) client.ObjectKey {
	return client.ObjectKey{Namespace: app.GetAnnotations()[ClusterAnnotation], Name: app.GetName() + "-" + string(app.GetUID())[:5]}
}

func emptyWork(app client.Object) *workv1.ManifestWork {
	key := WorkKey(app)
	return &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
}
