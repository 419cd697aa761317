package stage

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	apps               = "apps.open-cluster-management.io/"
	resourcesFinalizer = "resources-finalizer.argocd.argoproj.io"
	// WorkFinalizer is the work agent's.
	WorkFinalizer = "cluster.open-cluster-management.io/manifest-work-cleanup"
)

// Producer is the controller whose shape a work has.
type Producer string

// The producers. The zero value is ACM 2.15 and later.
const (
	ACM215          Producer = ""
	ACM214          Producer = "ACM 2.14"
	ACM213          Producer = "ACM 2.13"
	ACM28           Producer = "ACM 2.8"
	PullIntegration Producer = "argocd-pull-integration"
)

// App describes a hub Application and its work.
type App struct {
	Namespace, Name, Cluster string
	// Set is the ApplicationSet that made it, if any.
	Set string
	// Path is its folder in Git, and its destination namespace. It defaults to Set, or else Name.
	Path string
	// Preserve leaves out the cascade finalizer.
	Preserve    bool
	Annotations map[string]string
	Producer    Producer
}

// object is the Application, as on the hub or as in a payload.
func (a App) object(hub bool) *unstructured.Unstructured {
	path := cmp.Or(a.Path, a.Set, a.Name)
	object := &unstructured.Unstructured{}
	mustDecode(object, `{"apiVersion":"argoproj.io/v1alpha1","kind":"Application","spec":{"project":"default",
		"destination":{"server":"https://kubernetes.default.svc","namespace":%[1]q},
		"source":{"repoURL":"https://git.example.com/apps.git","path":%[1]q,"targetRevision":"HEAD"},
		"syncPolicy":{"automated":{"prune":true},"syncOptions":["CreateNamespace=true"]}}}`, path)
	object.SetNamespace(a.Namespace)
	object.SetName(a.Name)
	if !a.Preserve {
		object.SetFinalizers([]string{resourcesFinalizer})
	}
	annotations := map[string]string{}
	maps.Copy(annotations, a.Annotations)
	switch {
	case hub:
		object.SetLabels(map[string]string{apps + "pull-to-ocm-managed-cluster": "true"})
		annotations[apps+"ocm-managed-cluster"] = a.Cluster
		annotations["argocd.argoproj.io/skip-reconcile"] = "true"
		if a.Set != "" {
			object.SetOwnerReferences([]metav1.OwnerReference{{
				APIVersion: "argoproj.io/v1alpha1", Kind: "ApplicationSet", Name: a.Set, UID: types.UID("staged-" + a.Set), Controller: new(true),
			}})
		}
	case a.Set != "":
		object.SetLabels(map[string]string{apps + "application-set": "true"})
		annotations[apps+"hosting-applicationset"] = a.Namespace + "/" + a.Set
	}
	object.SetAnnotations(annotations)
	return object
}

// Object is the hub Application.
func (a App) Object() *unstructured.Unstructured { return a.object(true) }

// Work is the work that the App's producer makes for the Application with this UID.
func (a App) Work(uid types.UID) *workv1.ManifestWork {
	work := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{
		Namespace: a.Cluster, Name: a.Name + "-" + string(uid[:5]), Labels: map[string]string{},
		Annotations: map[string]string{apps + "hub-application-name": a.Name, apps + "hub-application-namespace": a.Namespace},
	}}
	if a.Set != "" {
		work.Annotations[apps+"hosting-applicationset"] = a.Namespace + "/" + a.Set
		work.Labels[apps+"application-set"] = "true"
	}
	switch {
	case a.Producer == PullIntegration, a.Set == "" && a.Producer != ACM28:
		work.Labels[apps+"pull-to-ocm-managed-cluster"] = "true"
	case a.Set != "":
		work.Labels[apps+"application-set-hash"] = fmt.Sprintf("%.40x", a.Set)
	}

	config := workv1.ManifestConfigOption{
		ResourceIdentifier: workv1.ResourceIdentifier{Group: "argoproj.io", Resource: "applications", Namespace: a.Namespace, Name: a.Name},
	}
	for _, path := range []string{".status.health.status", ".status.sync.status", ".status.operationState.startedAt", ".status.operationState.phase", ".status.sync.revision"} {
		config.FeedbackRules = append(config.FeedbackRules, workv1.FeedbackRule{Type: workv1.JSONPathsType, JsonPaths: []workv1.JsonPath{{Name: path[len(".status."):], Path: path}}})
	}
	if a.Producer != ACM28 && a.Producer != ACM213 {
		config.UpdateStrategy = &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeServerSideApply, ServerSideApply: &workv1.ServerSideApplyConfig{
			Force:        true,
			IgnoreFields: []workv1.IgnoreField{{Condition: workv1.IgnoreFieldsConditionOnSpokeChange, JSONPaths: []string{".operation", `.metadata.annotations["argocd.argoproj.io/refresh"]`}}},
		}}
	}
	work.Spec.ManifestConfigs = []workv1.ManifestConfigOption{config}

	if a.Producer == ACM215 {
		work.Spec.Workload.Manifests = []workv1.Manifest{
			Manifest(`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":%q,"annotations":{"argocd.argoproj.io/sync-options":"Delete=false"},
				"labels":{"argocd.argoproj.io/managed-by":"openshift-gitops"}},"spec":{},"status":{}}`, a.Namespace),
			Manifest(`{"apiVersion":"argoproj.io/v1alpha1","kind":"AppProject","metadata":{"name":"default","namespace":%q},"spec":{
				"clusterResourceWhitelist":[{"group":"*","kind":"*"}],"destinations":[{"namespace":"*","server":"*"}],"sourceRepos":["*"]}}`, a.Namespace),
		}
		work.Spec.DeleteOption = &workv1.DeleteOption{
			PropagationPolicy: workv1.DeletePropagationPolicyTypeSelectivelyOrphan,
			SelectivelyOrphan: &workv1.SelectivelyOrphan{OrphaningRules: []workv1.OrphaningRule{
				{Resource: "namespaces", Name: a.Namespace},
				{Group: "argoproj.io", Resource: "appprojects", Namespace: a.Namespace, Name: "default"},
			}},
		}
	}
	work.Spec.Workload.Manifests = append(work.Spec.Workload.Manifests, workv1.Manifest{RawExtension: runtime.RawExtension{Object: a.object(false)}})
	return work
}

// Manifest is a payload entry from formatted JSON.
func Manifest(format string, args ...any) workv1.Manifest {
	return workv1.Manifest{RawExtension: runtime.RawExtension{Raw: fmt.Appendf(nil, format, args...)}}
}

func mustDecode(object *unstructured.Unstructured, format string, args ...any) {
	if err := json.Unmarshal(fmt.Appendf(nil, format, args...), object); err != nil {
		panic(err)
	}
}

// Deploy creates the Application and its applied work.
func (h Hub) Deploy(ctx context.Context, app App) (*workv1.ManifestWork, error) {
	object := app.Object()
	if err := h.Client.Create(ctx, object); err != nil {
		return nil, err
	}
	work := app.Work(object.GetUID())
	return work, h.CreateWork(ctx, work)
}

// CreateWork creates a work, and gives it the status that the work agent writes once it is applied.
func (h Hub) CreateWork(ctx context.Context, work *workv1.ManifestWork) error {
	if err := h.Client.Create(ctx, work); err != nil {
		return err
	}
	return h.MarkApplied(ctx, work)
}

// MarkApplied gives a work the status of its current generation.
func (h Hub) MarkApplied(ctx context.Context, work *workv1.ManifestWork) error {
	condition := func(kind, reason, message string) metav1.Condition {
		return metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: reason, Message: message, ObservedGeneration: work.Generation, LastTransitionTime: metav1.Now()}
	}
	work.Status = workv1.ManifestWorkStatus{Conditions: []metav1.Condition{
		condition(workv1.WorkApplied, "AppliedManifestWorkComplete", "Apply manifest work complete"),
		condition(workv1.WorkAvailable, "ResourcesAvailable", "All resources are available"),
	}}
	for i := range work.Spec.Workload.Manifests {
		work.Status.ResourceStatus.Manifests = append(work.Status.ResourceStatus.Manifests, workv1.ManifestCondition{
			ResourceMeta: workv1.ManifestResourceMeta{Ordinal: int32(i), Group: "argoproj.io", Version: "v1alpha1", Kind: "Application", Resource: "applications", Namespace: "argocd", Name: work.Name},
			Conditions: []metav1.Condition{
				condition(workv1.ManifestApplied, "AppliedManifestComplete", "Apply manifest complete"),
				condition(workv1.ManifestAvailable, "ResourceAvailable", "Resource is available"),
				condition("StatusFeedbackSynced", "StatusFeedbackSynced", ""),
			},
		})
	}
	feedback := &work.Status.ResourceStatus.Manifests[len(work.Status.ResourceStatus.Manifests)-1].StatusFeedbacks
	for _, value := range []string{"Healthy", "Synced", "2026-01-01T00:00:00Z", "Succeeded", "26bc11d434df5479a7df53b276990a4af1c566b4"} {
		feedback.Values = append(feedback.Values, workv1.FeedbackValue{Name: fmt.Sprint("feedback", len(feedback.Values)), Value: workv1.FieldValue{Type: workv1.String, String: &value}})
	}
	return h.Client.Status().Update(ctx, work)
}

// Leak deletes the Application as the ApplicationSet controller does when it strips the finalizer
// first, so that no producer sees it terminating.
func (h Hub) Leak(ctx context.Context, app App) error {
	object := app.Object()
	if !app.Preserve {
		if err := h.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))); err != nil {
			return err
		}
	}
	return h.Client.Delete(ctx, object)
}

// DecisionGenerator is the generator that follows a Placement, as JSON.
func DecisionGenerator(placement string) string {
	return fmt.Sprintf(`{"clusterDecisionResource":{"configMapRef":"acm-placement","labelSelector":{"matchLabels":{"cluster.open-cluster-management.io/placement":%q}}}}`, placement)
}

// Set is an ApplicationSet with the given generators, a JSON list without its brackets.
func Set(namespace, name, generators string) *unstructured.Unstructured {
	set := &unstructured.Unstructured{}
	mustDecode(set, `{"apiVersion":"argoproj.io/v1alpha1","kind":"ApplicationSet","metadata":{"namespace":%q,"name":%[2]q},"spec":{"generators":[%s],
		"template":{"metadata":{"name":"%[2]s-{{name}}"},"spec":{"project":"default","destination":{"server":"https://kubernetes.default.svc"}}}}}`, namespace, name, generators)
	return set
}

// Healthy gives a set the status of one that holds these Applications, out of count.
func (h Hub) Healthy(ctx context.Context, set *unstructured.Unstructured, count int, applications ...string) error {
	type resource struct {
		Group     string `json:"group"`
		Version   string `json:"version"`
		Kind      string `json:"kind"`
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	}
	resources := make([]resource, len(applications))
	for i, name := range applications {
		resources[i] = resource{"argoproj.io", "v1alpha1", "Application", set.GetNamespace(), name}
	}
	list, err := json.Marshal(resources)
	if err != nil {
		return err
	}
	return h.Status(ctx, set, fmt.Sprintf(`{"resources":%s,"resourcesCount":%d,"conditions":[
		{"type":"ErrorOccurred","status":"False","reason":"ApplicationSetUpToDate","message":"All applications have been generated successfully"}]}`, list, count))
}
