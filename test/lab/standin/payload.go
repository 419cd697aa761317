package standin

import (
	"cmp"
	"crypto/sha1"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"
)

// ACM's and Argo CD's labels and annotations. They are spelled here, not imported from the product, so
// that a mistake there does not pass its own tests.
const (
	PullLabel                = acm + "pull-to-ocm-managed-cluster"
	ClusterAnnotation        = acm + "ocm-managed-cluster"
	AppNamespaceAnnotation   = acm + "ocm-managed-cluster-app-namespace"
	SkipReconcileAnnotation  = "argocd.argoproj.io/skip-reconcile"
	HubNameAnnotation        = acm + "hub-application-name"
	HubNamespaceAnnotation   = acm + "hub-application-namespace"
	ApplicationSetAnnotation = acm + "hosting-applicationset"

	acm                = "apps.open-cluster-management.io/"
	setLabel           = acm + "application-set"
	setHashLabel       = acm + "application-set-hash"
	argoGroup          = "argoproj.io"
	refreshAnnotation  = "argocd.argoproj.io/refresh"
	resourcesFinalizer = "resources-finalizer.argocd.argoproj.io"
)

// fillWork overwrites a work's labels, annotations and spec with those for an Application.
func fillWork(work *workv1.ManifestWork, app, project *unstructured.Unstructured) error {
	work.Labels = map[string]string{PullLabel: "true"}
	work.Annotations = map[string]string{HubNamespaceAnnotation: app.GetNamespace(), HubNameAnnotation: app.GetName()}
	labels, annotations := app.GetLabels(), app.GetAnnotations()
	if owner := metav1.GetControllerOf(app); owner != nil && owner.Kind == "ApplicationSet" {
		set := app.GetNamespace() + "/" + owner.Name
		work.Labels = map[string]string{setLabel: "true", setHashLabel: fmt.Sprintf("%x", sha1.Sum([]byte(set)))}
		work.Annotations[ApplicationSetAnnotation] = set
		labels[setLabel], annotations[ApplicationSetAnnotation] = "true", set
	}

	payload := portable(app, "spec", "operation")
	payload.SetNamespace(cmp.Or(annotations[AppNamespaceAnnotation], app.GetNamespace()))
	payload.SetFinalizers(app.GetFinalizers())
	delete(labels, PullLabel)
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return key == ClusterAnnotation || key == AppNamespaceAnnotation || key == SkipReconcileAnnotation
	})
	payload.SetLabels(labels)
	payload.SetAnnotations(annotations)
	unstructured.RemoveNestedField(payload.Object, "spec", "destination", "name")
	if err := unstructured.SetNestedField(payload.Object, "https://kubernetes.default.svc", "spec", "destination", "server"); err != nil {
		return err
	}

	namespace := &corev1.Namespace{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
		ObjectMeta: metav1.ObjectMeta{Name: payload.GetNamespace(), Annotations: map[string]string{"argocd.argoproj.io/sync-options": "Delete=false"}},
	}
	work.Spec = workSpec(payload, project)
	for _, object := range []runtime.Object{namespace, portable(project, "spec"), payload} {
		raw, err := json.Marshal(object)
		if err != nil {
			return err
		}
		work.Spec.Workload.Manifests = append(work.Spec.Workload.Manifests, workv1.Manifest{RawExtension: runtime.RawExtension{Raw: raw}})
	}
	return nil
}

// portable copies an Argo CD object's name and the given top-level fields.
func portable(object *unstructured.Unstructured, fields ...string) *unstructured.Unstructured {
	result := argoObject(object.GetKind())
	result.SetNamespace(object.GetNamespace())
	result.SetName(object.GetName())
	for _, field := range fields {
		if value, found := object.Object[field]; found {
			result.Object[field] = runtime.DeepCopyJSONValue(value)
		}
	}
	return result
}

func workSpec(app, project *unstructured.Unstructured) workv1.ManifestWorkSpec {
	return workv1.ManifestWorkSpec{
		ManifestConfigs: []workv1.ManifestConfigOption{{
			ResourceIdentifier: workv1.ResourceIdentifier{Group: argoGroup, Resource: "applications", Namespace: app.GetNamespace(), Name: app.GetName()},
			UpdateStrategy: &workv1.UpdateStrategy{
				Type: workv1.UpdateStrategyTypeServerSideApply,
				ServerSideApply: &workv1.ServerSideApplyConfig{Force: true, IgnoreFields: []workv1.IgnoreField{{
					Condition: workv1.IgnoreFieldsConditionOnSpokeChange,
					JSONPaths: []string{".operation", fmt.Sprintf(".metadata.annotations[%q]", refreshAnnotation)},
				}}},
			},
		}},
		DeleteOption: &workv1.DeleteOption{
			PropagationPolicy: workv1.DeletePropagationPolicyTypeSelectivelyOrphan,
			SelectivelyOrphan: &workv1.SelectivelyOrphan{OrphaningRules: []workv1.OrphaningRule{
				{Resource: "namespaces", Name: app.GetNamespace()},
				{Group: argoGroup, Resource: "appprojects", Namespace: project.GetNamespace(), Name: project.GetName()},
			}},
		},
	}
}
