package source

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// ClusterNames returns those that can be read, for completion. A name may come twice.
func (h *Hub) ClusterNames(ctx context.Context) (names []string) {
	h.Load(ctx, orphan.Clusters)
	for _, cluster := range h.Store.Clusters.Select(evidence.Query{}) {
		names = append(names, cluster.Name)
	}
	for _, work := range h.Store.Works.Select(evidence.Query{}) {
		names = append(names, work.Namespace)
	}
	return names
}

// SetNames returns those that can be read, for completion.
func (h *Hub) SetNames(ctx context.Context) (names []string) {
	h.Load(ctx, orphan.Sets)
	for _, set := range h.Store.Sets.Select(evidence.Query{}) {
		names = append(names, set.Name)
	}
	return names
}

// WorkNames returns one cluster's works that can be read, as cluster/name, for completion.
func (h *Hub) WorkNames(ctx context.Context, cluster string) (names []string) {
	for _, work := range h.Store.Works.Select(evidence.Query{Namespace: cluster}) {
		names = append(names, work.String())
	}
	if h.files == nil {
		_ = each(ctx, h, metadataList(workKind), func(m *metav1.PartialObjectMetadata) {
			if work := propagation.WorkOf(&m.ObjectMeta); work != nil {
				names = append(names, work.String())
			}
		}, client.InNamespace(cluster))
	}
	return names
}
