package sim

import (
	"context"
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab/standin"
)

// app is a hub Application, and the shape of the work that is made for it.
type app struct {
	namespace, name, cluster string
	// set is empty for an Application that stands alone.
	set string
	// workload names its source path and its destination.
	workload       string
	spokeNamespace string
	// annotations are copied into the payload.
	annotations map[string]string

	cascades bool
	strategy workv1.UpdateStrategyType
	// wrapped adds the Namespace and AppProject of ACM 2.15.
	wrapped bool
	// orphaning leaves the spoke Application behind, and stowaway adds a manifest that no producer would.
	orphaning, stowaway bool
}

func (s *story) newApp(name, cluster string) app {
	a := app{
		namespace: s.tenant, name: name, cluster: cluster, workload: name, spokeNamespace: "argocd",
		cascades: s.chance(50), strategy: workv1.UpdateStrategyTypeServerSideApply, wrapped: s.chance(50),
	}
	if a.cascades && !a.wrapped && s.chance(50) {
		a.strategy = workv1.UpdateStrategyTypeUpdate
	}
	return a
}

// harmless returns the Application in a shape that no hold about cascading applies to.
func (a app) harmless() app {
	a.cascades, a.strategy = false, workv1.UpdateStrategyTypeServerSideApply
	return a
}

func (a app) ref() ref { return ref{argoAPI, "Application", a.namespace, a.name} }

func (a app) spec() string {
	return fmt.Sprintf(`{"project":"default","source":{"repoURL":"https://git.example.com/apps.git","path":%[1]q},`+
		`"destination":{"server":"https://kubernetes.default.svc","namespace":%[1]q}}`, a.workload)
}

// created leaves the finalizer off the hub Application, so that its removal leaks the work.
func (a app) created() change {
	return change{"create Application " + a.name + " for " + a.cluster, func(ctx context.Context, h *Hub) error {
		meta := metav1.ObjectMeta{
			Labels:      map[string]string{standin.PullLabel: "true"},
			Annotations: map[string]string{standin.ClusterAnnotation: a.cluster, standin.AppNamespaceAnnotation: a.spokeNamespace},
		}
		maps.Copy(meta.Annotations, a.annotations)
		if a.set != "" {
			owner := ref{argoAPI, "ApplicationSet", a.namespace, a.set}
			meta.OwnerReferences = []metav1.OwnerReference{{APIVersion: argoAPI, Kind: owner.kind, Name: a.set, UID: h.uid(owner), Controller: new(true)}}
		}
		return create(a.ref(), fmt.Sprintf(`{"metadata":%s,"spec":%s}`, asJSON(meta), a.spec()))(ctx, h)
	}}
}

func (a app) deleted() change { return change{"delete Application " + a.name, remove(a.ref())} }

func (a app) retargeted() change {
	return change{"point Application " + a.name + " at " + a.cluster, patch(a.ref(), annotation(standin.ClusterAnnotation, a.cluster))}
}

func annotation(key, value string) string {
	return fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, key, value)
}

func (a app) workSpec() workv1.ManifestWorkSpec {
	meta := metav1.ObjectMeta{Namespace: a.spokeNamespace, Name: a.name, Annotations: a.annotations}
	if a.cascades {
		meta.Finalizers = []string{"resources-finalizer.argocd.argoproj.io"}
	}
	manifests := []string{fmt.Sprintf(`{"apiVersion":%q,"kind":"Application","metadata":%s,"spec":%s}`, argoAPI, asJSON(meta), a.spec())}
	spec := workv1.ManifestWorkSpec{ManifestConfigs: []workv1.ManifestConfigOption{{
		ResourceIdentifier: workv1.ResourceIdentifier{Group: "argoproj.io", Resource: "applications", Namespace: a.spokeNamespace, Name: a.name},
		UpdateStrategy:     &workv1.UpdateStrategy{Type: a.strategy},
	}}}
	spec.DeleteOption = &workv1.DeleteOption{PropagationPolicy: workv1.DeletePropagationPolicyTypeForeground}
	if a.wrapped {
		manifests = append([]string{
			fmt.Sprintf(`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":%q}}`, a.spokeNamespace),
			fmt.Sprintf(`{"apiVersion":%q,"kind":"AppProject","metadata":{"namespace":%q,"name":"default"}}`, argoAPI, a.spokeNamespace),
		}, manifests...)
		spec.DeleteOption = &workv1.DeleteOption{
			PropagationPolicy: workv1.DeletePropagationPolicyTypeSelectivelyOrphan,
			SelectivelyOrphan: &workv1.SelectivelyOrphan{OrphaningRules: []workv1.OrphaningRule{
				{Resource: "namespaces", Name: a.spokeNamespace},
				{Group: "argoproj.io", Resource: "appprojects", Namespace: a.spokeNamespace, Name: "default"},
			}},
		}
	}
	if a.orphaning {
		spec.DeleteOption.PropagationPolicy = workv1.DeletePropagationPolicyTypeOrphan
	}
	if a.stowaway {
		manifests = append(manifests, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"namespace":"default","name":"stowaway"}}`)
	}
	for _, manifest := range manifests {
		spec.Workload.Manifests = append(spec.Workload.Manifests, workv1.Manifest{RawExtension: runtime.RawExtension{Raw: []byte(manifest)}})
	}
	return spec
}

// work is one work of an Application. Its name holds a UID, so it is only known once the plan runs.
type work struct {
	app
	at ref
	// behind makes its agent report on the generation before the current one.
	behind bool
}

const workFinalizer = "cluster.open-cluster-management.io/manifest-work-cleanup"

func (w *work) produced() change {
	return change{"make the work of " + w.name + " on " + w.cluster, func(ctx context.Context, h *Hub) error {
		w.at = ref{workAPI, "ManifestWork", w.cluster, w.name + "-" + string(h.uid(w.ref())[:5])}
		meta := metav1.ObjectMeta{
			Finalizers:  []string{workFinalizer},
			Annotations: map[string]string{standin.HubNamespaceAnnotation: w.namespace, standin.HubNameAnnotation: w.name},
		}
		if w.set != "" {
			meta.Labels = map[string]string{"apps.open-cluster-management.io/application-set": "true"}
			meta.Annotations[standin.ApplicationSetAnnotation] = w.namespace + "/" + w.set
		}
		return create(w.at, fmt.Sprintf(`{"metadata":%s,"spec":%s}`, asJSON(meta), asJSON(w.workSpec())))(ctx, h)
	}}
}

func (w *work) applied() change {
	return change{"apply the work of " + w.name + " on " + w.cluster, func(ctx context.Context, h *Hub) error {
		return apply(w.at, w.behind)(ctx, h)
	}}
}

func apply(work ref, behind bool) action {
	return func(ctx context.Context, h *Hub) error {
		live := work.object()
		if err := h.Client.Get(ctx, client.ObjectKeyFromObject(live), live); err != nil {
			return client.IgnoreNotFound(err)
		}
		generation := live.GetGeneration()
		if behind {
			generation--
		}
		applied := strings.Replace(condition(workv1.WorkApplied, true), "{", fmt.Sprintf(`{"observedGeneration":%d,`, generation), 1)
		return patchStatus(work, `{"conditions":[`+applied+`]}`)(ctx, h)
	}
}

func (w *work) patched(content string) action {
	return func(ctx context.Context, h *Hub) error { return patch(w.at, content)(ctx, h) }
}

// reshaped rewrites the work's spec as if its Application had been edited, and has the cluster apply that.
func (w *work) reshaped(edit func(*app)) action {
	return func(ctx context.Context, h *Hub) error {
		a := w.app
		edit(&a)
		return inOrder(w.patched(`{"spec":`+asJSON(a.workSpec())+`}`), w.applied().do)(ctx, h)
	}
}

// deploy plays the creation of an Application, up to its work being applied.
func (s *story) deploy(a app) *work {
	w := &work{app: a}
	s.play(a.created(), w.produced(), w.applied())
	return w
}

// dismissed deletes the work as its producer would.
func (w *work) dismissed() change {
	return change{"delete the work of " + w.name + " on " + w.cluster, func(ctx context.Context, h *Hub) error {
		h.Oracle.Excuse(h.uid(w.at))
		return remove(w.at)(ctx, h)
	}}
}

func (w *work) approved() change {
	return change{"approve the work of " + w.name + " on " + w.cluster, func(ctx context.Context, h *Hub) error {
		return w.patched(annotation(v1alpha1.ApprovedAnnotation, string(h.uid(w.at))))(ctx, h)
	}}
}
