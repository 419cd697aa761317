package evidence

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/foreign"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// api says how to ask for one kind.
type api struct {
	resource      orphan.Resource
	gvk           schema.GroupVersionKind
	clusterScoped bool
	// optional kinds belong to tools that a hub may not have: no CRD then means no objects.
	optional bool
	// only is the one object name that matters, if there is one.
	only string
	// narrow turns a Query's Group into a selector, where the API server has one for it.
	narrow func(group string) client.ListOption
	empty  func() client.Object
}

// kind says how to ask for one kind, and what to keep of each object.
type kind[T any] struct {
	api
	// digest returns nil for an object that does not matter.
	digest func(client.Object) *T
	group  func(*T) string
}

func newKind[O any, P interface {
	*O
	client.Object
}, T any](a api, digest func(P) *T, group func(*T) string) *kind[T] {
	a.empty = func() client.Object {
		object := P(new(O))
		object.GetObjectKind().SetGroupVersionKind(a.gvk)
		return object
	}
	return &kind[T]{api: a, group: group, digest: func(object client.Object) *T {
		if a.only != "" && object.GetName() != a.only {
			return nil
		}
		return digest(object.(P))
	}}
}

// Resource names the kind as RBAC does.
func (a *api) Resource() orphan.Resource { return a.resource }

func (a *api) plural() string {
	plural, _, _ := strings.Cut(string(a.resource), ".")
	return plural
}

func (a *api) emptyList() client.ObjectList {
	gvk := a.gvk.GroupVersion().WithKind(a.gvk.Kind + "List")
	var list runtime.Object = &metav1.PartialObjectMetadataList{}
	if _, partial := a.empty().(*metav1.PartialObjectMetadata); !partial {
		list, _ = Scheme.New(gvk) // Scheme has every kind below.
	}
	list.GetObjectKind().SetGroupVersionKind(gvk)
	return list.(client.ObjectList)
}

func byName(name string) client.ListOption {
	return client.MatchingFields{metav1.ObjectNameField: name}
}

func byPlacement(name string) client.ListOption {
	return client.MatchingLabels{clusterv1beta1.PlacementLabel: name}
}

func gvk(group, version, kind string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: group, Version: version, Kind: kind}
}

var (
	works = newKind(api{resource: orphan.Works, gvk: gvk(workv1.GroupName, "v1", "ManifestWork")},
		func(m *metav1.PartialObjectMetadata) *propagation.Work { return propagation.WorkOf(&m.ObjectMeta) },
		func(w *propagation.Work) string { return w.Application.Namespace })
	applications = newKind(api{resource: orphan.Applications, gvk: foreign.ApplicationKind},
		propagation.ApplicationOf, func(a *propagation.Application) string { return a.Cluster })
	sets       = newKind(api{resource: orphan.Sets, gvk: foreign.ApplicationSetKind, narrow: byName}, setOf, nil)
	placements = newKind(api{resource: orphan.Placements, gvk: foreign.PlacementKind}, placementOf, nil)
	decisions  = newKind(api{resource: orphan.Decisions, gvk: gvk(clusterv1beta1.GroupName, "v1beta1", "PlacementDecision"), narrow: byPlacement},
		decisionOf, func(d *orphan.Decision) string { return d.Placement })
	recoveries = newKind(api{resource: orphan.Recoveries, gvk: foreign.DRPlacementControlKind, optional: true}, recoveryOf, nil)
	clusters   = newKind(api{resource: orphan.Clusters, gvk: gvk(clusterv1.GroupName, "v1", "ManagedCluster"), clusterScoped: true}, clusterOf, nil)
	addons     = newKind(api{resource: orphan.Addons, gvk: gvk(addonv1alpha1.GroupName, "v1alpha1", "ManagedClusterAddOn"), optional: true, only: v1alpha1.AddonName},
		addonOf, nil)
	reports = newKind(api{resource: orphan.Reports, gvk: v1alpha1.GroupVersion.WithKind("ClusterReport"), optional: true, only: v1alpha1.ReportName},
		ReportOf, nil)
	hubRestores    = newKind(api{resource: orphan.HubRestores, gvk: foreign.HubRestoreKind, optional: true}, hubRestoreOf, nil)
	veleroRestores = newKind(api{resource: orphan.VeleroRestores, gvk: foreign.VeleroRestoreKind, optional: true}, veleroRestoreOf, nil)
	configMaps     = newKind(api{resource: orphan.ConfigMaps, gvk: corev1.SchemeGroupVersion.WithKind("ConfigMap"), narrow: byName},
		configMapOf, func(c *ConfigMap) string { return c.Name })
	namespaces = newKind(api{resource: orphan.Namespaces, gvk: corev1.SchemeGroupVersion.WithKind("Namespace"), clusterScoped: true}, presenceOf, nil)
	crds       = newKind(api{resource: orphan.CRDs, gvk: gvk("apiextensions.k8s.io", "v1", "CustomResourceDefinition"), clusterScoped: true}, presenceOf, nil)
	policies   = newKind(api{resource: orphan.Policies, gvk: v1alpha1.GroupVersion.WithKind("CollectionPolicy"), clusterScoped: true, optional: true, only: v1alpha1.PolicyName},
		func(p *v1alpha1.CollectionPolicy) *orphan.Settings { return new(orphan.SettingsOf(p.Spec)) }, nil)
	records = newKind(api{resource: orphan.Records, gvk: v1alpha1.GroupVersion.WithKind("Orphan"), optional: true},
		RecordOf, func(r *orphan.Record) string { return string(r.SavedCause) })
)
