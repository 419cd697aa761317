package guard

import (
	"fmt"
	"maps"
	"slices"

	"github.com/argoproj/argo-cd/v3/common"
	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v3/util/argo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
)

// HandOver takes a Namespace's tracking mark from a departing Application, which the guard would
// otherwise refuse forever.
type HandOver struct {
	From *Application
	// To is nil when no other Application declares the Namespace. The mark is then removed.
	To *Application
	// Before and After are the Namespace's metadata.
	Before, After *unstructured.Unstructured
}

func (h HandOver) String() string {
	if h.To == nil {
		return fmt.Sprintf("Application %s leaves Namespace %s, which is still in use. Its tracking mark was removed, because no other Application declares the Namespace.", h.From.Key(), h.Before.GetName())
	}
	return fmt.Sprintf("Application %s leaves Namespace %s, which is still in use. Its tracking mark was moved to %s.", h.From.Key(), h.Before.GetName(), h.To.Key())
}

// HandOvers returns those that are due.
func (s *Sharing) HandOvers() []HandOver {
	due := map[string]HandOver{}
	for _, key := range slices.Sorted(maps.Keys(s.apps)) {
		app := s.apps[key]
		for _, name := range app.leaving() {
			if len(s.users[name]) == 0 || s.optedOut(name) {
				continue
			}
			if before := marks(s.namespaces[name]); app.holds(before) {
				due[name] = handOver(before, app, s.users[name])
			}
		}
	}
	var handOvers []HandOver
	for _, name := range slices.Sorted(maps.Keys(due)) {
		handOvers = append(handOvers, due[name])
	}
	return handOvers
}

// leaving returns the Namespaces that the Application is about to delete, if it holds their mark.
func (a *Application) leaving() []string {
	switch {
	case a.Instance == nil:
		return nil
	case a.Terminating() && a.Cascades:
		return a.owned()
	case a.Terminating(), a.Blind:
		return nil
	}
	return a.Prunes
}

func handOver(before *unstructured.Unstructured, from *Application, users []*Application) HandOver {
	unmarked := before.DeepCopy()
	from.unmark(unmarked)
	for _, heir := range users {
		if !contains(heir.Declares, before.GetName()) {
			break
		}
		// Two instances can mark alike. The departing Application would then still find its own mark.
		if after := unmarked.DeepCopy(); heir.mark(after) && !from.holds(after) {
			return HandOver{From: from, To: heir, Before: before, After: after}
		}
	}
	return HandOver{From: from, Before: before, After: unmarked}
}

// marks copies a Namespace's labels and annotations into the form that Argo CD's tracking works on.
func marks(namespace *metav1.PartialObjectMetadata) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion("v1")
	object.SetKind("Namespace")
	object.SetName(namespace.Name)
	object.SetUID(namespace.UID)
	object.SetResourceVersion(namespace.ResourceVersion)
	object.SetLabels(namespace.Labels)
	object.SetAnnotations(namespace.Annotations)
	return object
}

var tracking = argo.NewResourceTracking()

func (a *Application) instanceName() string {
	app := argov1.Application{Namespace: a.Namespace, Name: a.Name}
	return app.InstanceName(a.Instance.Namespace)
}

func (a *Application) holds(namespace *unstructured.Unstructured) bool {
	return tracking.GetAppName(namespace, a.Instance.LabelKey, a.Instance.TrackingMethod, a.Instance.InstallationID) == a.instanceName()
}

// mark reports whether the Application can hold the mark. A long name does not fit into a label.
func (a *Application) mark(namespace *unstructured.Unstructured) bool {
	in := a.Instance
	if in.TrackingMethod == argov1.TrackingMethodLabel && len(validation.IsValidLabelValue(a.instanceName())) > 0 {
		return false
	}
	return tracking.SetAppInstance(namespace, in.LabelKey, a.instanceName(), a.Destination.Namespace, in.TrackingMethod, in.InstallationID) == nil
}

// unmark does what Argo CD's RemoveAppInstance does, but with the instance's own label key.
func (a *Application) unmark(namespace *unstructured.Unstructured) {
	method := a.Instance.TrackingMethod
	if method == argov1.TrackingMethodLabel || method == argov1.TrackingMethodAnnotationAndLabel {
		unstructured.RemoveNestedField(namespace.Object, "metadata", "labels", a.Instance.LabelKey)
	}
	if method != argov1.TrackingMethodLabel {
		unstructured.RemoveNestedField(namespace.Object, "metadata", "annotations", common.AnnotationKeyAppInstance)
		unstructured.RemoveNestedField(namespace.Object, "metadata", "annotations", common.AnnotationInstallationID)
	}
}
