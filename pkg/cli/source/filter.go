package source

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// Filter narrows what is shown or acted on. It never narrows the evidence of a verdict.
type Filter struct {
	// Namespace is a cluster, or the namespace of hub Applications.
	Namespace string
	Clusters  []string
	// Sets are ApplicationSets, as name or namespace/name.
	Sets []string
	// Works and ClusterLabels are nil to select everything.
	Works, ClusterLabels labels.Selector
}

// Empty reports whether the filter lets everything through.
func (f Filter) Empty() bool {
	return f.Namespace == "" && len(f.Clusters) == 0 && len(f.Sets) == 0 && f.Works == nil && f.ClusterLabels == nil
}

// Scope is a Filter whose selectors have been looked up.
type Scope struct {
	Filter
	works, clusters sets.Set[types.NamespacedName]
}

// Scope looks up the filter's selectors.
func (h *Hub) Scope(ctx context.Context) (scope Scope, err error) {
	scope.Filter = h.Filter
	if scope.works, err = h.labelled(ctx, orphan.Works, workKind, h.Filter.Works); err != nil {
		return scope, err
	}
	scope.clusters, err = h.labelled(ctx, orphan.Clusters, clusterKind, h.Filter.ClusterLabels)
	return scope, err
}

func (h *Hub) labelled(ctx context.Context, resource orphan.Resource, kind schema.GroupVersionKind, selector labels.Selector) (sets.Set[types.NamespacedName], error) {
	if selector == nil {
		return nil, nil
	}
	if h.files != nil {
		return h.files.labelled[kind.GroupKind()], h.Failed(resource, h.Store.Unread()[resource])
	}
	keys := sets.New[types.NamespacedName]()
	err := each(ctx, h, metadataList(kind), func(m *metav1.PartialObjectMetadata) {
		keys.Insert(client.ObjectKeyFromObject(m))
	}, client.MatchingLabelsSelector{Selector: selector})
	return keys, h.Failed(resource, err)
}

// HasCluster reports whether the cluster itself is selected.
func (s Scope) HasCluster(name string) bool {
	return (s.Namespace == "" || s.Namespace == name) && s.allows(name)
}

func (s Scope) allows(cluster string) bool {
	return (len(s.Clusters) == 0 || slices.Contains(s.Clusters, cluster)) &&
		(s.ClusterLabels == nil || s.clusters.Has(types.NamespacedName{Name: cluster}))
}

// HasWork reports whether the work is selected.
func (s Scope) HasWork(w *propagation.Work) bool {
	return s.allows(w.Namespace) && inNamespace(w, s.Namespace) &&
		(len(s.Sets) == 0 || slices.ContainsFunc(s.Sets, func(name string) bool { return isSet(w.Set, name) })) &&
		(s.Works == nil || s.works.Has(w.NamespacedName))
}

func inNamespace(w *propagation.Work, namespace string) bool {
	return namespace == "" || namespace == w.Namespace || namespace == w.Application.Namespace
}

func isSet(set types.NamespacedName, name string) bool {
	return set.Name != "" && (name == set.Name || name == set.String())
}

// checkNames refuses a filter that names what the Store has never heard of, so that a typo does not
// pass for a clean fleet.
func (h *Hub) checkNames() error {
	s := h.Store
	isCluster := func(name string) bool {
		return s.Clusters.Peek(types.NamespacedName{Name: name}) != nil ||
			s.Works.InNamespace(name)+s.Reports.InNamespace(name)+s.Records.InNamespace(name)+s.Addons.InNamespace(name) > 0
	}
	for _, name := range h.Filter.Clusters {
		if !isCluster(name) {
			return fmt.Errorf("no cluster is named %q", name)
		}
	}
	if name := h.Filter.Namespace; name != "" && !isCluster(name) && s.Works.InGroup(name)+s.Applications.InNamespace(name) == 0 {
		return fmt.Errorf("no cluster, and no namespace with Applications, is named %q", name)
	}
	for _, name := range h.Filter.Sets {
		if !slices.ContainsFunc(s.Sets.Select(evidence.Query{}), func(set *orphan.Set) bool { return isSet(set.NamespacedName, name) }) &&
			!slices.ContainsFunc(s.Works.Select(evidence.Query{}), func(w *propagation.Work) bool { return isSet(w.Set, name) }) {
			return fmt.Errorf("no ApplicationSet is named %q, and no work came from one", name)
		}
	}
	return nil
}
