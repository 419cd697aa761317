// Package blocker finds what a terminating Application waits for.
package blocker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

const maxFinalizers = 8

// Object is a resource of the Application that may be what it waits for.
type Object struct {
	Resource argov1.ResourceStatus
	// Wave and Finalizers are the live object's, unless Unread says why it was not read.
	Wave       int32
	Finalizers []string
	Unread     string
}

// Explain says what a terminating Application waits for, in the order in which Argo CD does.
// Served is false when no controller reconciles it; object is nil if none was found to block,
// and looked is false until that has been tried.
func Explain(app *apps.App, served bool, object *Object, looked bool) v1alpha1.Teardown {
	t := v1alpha1.Teardown{Since: metav1.NewTime(app.Deleted)}
	switch {
	case !slices.ContainsFunc(app.Finalizers, isArgoFinalizer):
		t.Object, t.Finalizers = "Application "+app.Key(), first(app.Finalizers)
		t.Message = fmt.Sprintf("Argo CD is done; the Application waits for its own finalizer %s.", strings.Join(t.Finalizers, ", "))
	case !served:
		t.Message = "No Argo CD controller serves its namespace, so nothing deletes its resources."
	case app.Paused:
		t.Message = "It has the skip-reconcile annotation, so Argo CD does not delete its resources."
	case app.OperationRequested:
		t.Message = "A sync must end before the deletion starts; argocd app terminate-op ends it."
	default:
		explainDeletion(&t, app, object, looked)
		addFailure(&t, app, object)
	}
	return t
}

// addFailure adds Argo CD's DeletionError, and never replaces the explanation with it: Argo CD does
// not clear that condition, so it may be long over. Only an object that was seen to block comes first.
func addFailure(t *v1alpha1.Teardown, app *apps.App, object *Object) {
	switch failure := app.Error(argov1.ApplicationConditionDeletionError); {
	case failure == nil:
	case object != nil && object.Unread == "":
		t.Message += " Argo CD has also reported DeletionError: " + failure.Message
	default:
		t.Message = fmt.Sprintf("Argo CD reports DeletionError: %s. If that is over: %s", failure.Message, t.Message)
	}
}

func explainDeletion(t *v1alpha1.Teardown, app *apps.App, object *Object, looked bool) {
	confirm := slices.IndexFunc(app.Remaining, func(r argov1.ResourceStatus) bool { return r.RequiresDeletionConfirmation })
	switch {
	case slices.Contains(app.Finalizers, argov1.PreDeleteFinalizerName):
		t.Message = "A PreDelete hook has not finished."
	case !app.Cascades && slices.Contains(app.Finalizers, argov1.PostDeleteFinalizerName):
		t.Message = "A PostDelete hook has not finished."
	case !app.Cascades:
		t.Message = "The resources of its delete hooks are being removed."
	case confirm >= 0 && !app.DeletionConfirmed && (object == nil || object.Unread != ""):
		t.Object = describe(app.Remaining[confirm])
		t.Message = t.Object + " has Delete=confirm; argocd app confirm-deletion lets it go."
	case object != nil:
		explainObject(t, object)
	case !looked:
		t.Message = "Argo CD is deleting its resources."
	default:
		t.Message = "No object is terminating; it waits for the application controller."
	}
}

func explainObject(t *v1alpha1.Teardown, object *Object) {
	t.Wave, t.Object, t.Finalizers = &object.Wave, describe(object.Resource), first(object.Finalizers)
	t.Message = fmt.Sprintf("Wave %d waits for %s", object.Wave, t.Object)
	switch {
	case object.Unread != "":
		t.Message += fmt.Sprintf(", going by the Application's status; its finalizers are unknown, because %s.", object.Unread)
	case slices.Equal(object.Finalizers, []string{metav1.FinalizerDeleteDependents}):
		t.Message += ", whose dependents are still being deleted."
	case len(object.Finalizers) > 0:
		t.Message += fmt.Sprintf(", held by finalizer %s.", strings.Join(t.Finalizers, ", "))
	case object.Resource.Kind == "Namespace":
		t.Message += ", whose contents are still being deleted."
	default:
		t.Message += ", which is terminating."
	}
}

func isArgoFinalizer(finalizer string) bool {
	name, _, _ := strings.Cut(finalizer, "/")
	return name == argov1.ResourcesFinalizerName || name == argov1.PreDeleteFinalizerName || name == argov1.PostDeleteFinalizerName
}

func first(finalizers []string) []string { return finalizers[:min(len(finalizers), maxFinalizers)] }

func describe(r argov1.ResourceStatus) string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// candidates returns the resources that may still exist, highest wave first.
func candidates(app *apps.App) []argov1.ResourceStatus {
	resources := slices.DeleteFunc(slices.Clone(app.Remaining), func(r argov1.ResourceStatus) bool { return !apps.Deletable(r) })
	slices.SortStableFunc(resources, func(a, b argov1.ResourceStatus) int { return cmp.Compare(b.SyncWave, a.SyncWave) })
	return resources
}
