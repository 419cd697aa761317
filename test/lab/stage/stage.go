// Package stage writes hub objects straight to an API server, as Argo CD, OCM and the propagation
// controllers would have left them. It serves tests and benchmarks that need no controller to run.
package stage

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
)

// sliceSize is how many clusters OCM's scheduler puts in one PlacementDecision.
const sliceSize = 100

// Hub writes to one hub.
type Hub struct{ *lab.Identity }

// ArgoCD makes a namespace the home of an Argo CD that reads PlacementDecisions.
func (h Hub) ArgoCD(ctx context.Context, namespace string) error {
	if err := h.CreateNamespaces(ctx, namespace); err != nil {
		return err
	}
	if err := h.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "argocd-cm"}}); err != nil {
		return err
	}
	return h.Client.Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "acm-placement"},
		Data: map[string]string{
			"apiVersion": "cluster.open-cluster-management.io/v1beta1", "kind": "placementdecisions",
			"statusListKey": "decisions", "matchKey": "clusterName",
		},
	})
}

// Cluster creates an available ManagedCluster and its namespace.
func (h Hub) Cluster(ctx context.Context, name string) error {
	if err := h.CreateNamespaces(ctx, name); err != nil {
		return err
	}
	cluster := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: clusterv1.ManagedClusterSpec{HubAcceptsClient: true}}
	if err := h.Client.Create(ctx, cluster); err != nil {
		return err
	}
	return h.Available(ctx, cluster, clusterv1.ManagedClusterConditionAvailable, true)
}

// Addon is a cluster's ManagedClusterAddOn, as a reference.
func Addon(cluster string) *addonv1alpha1.ManagedClusterAddOn {
	return &addonv1alpha1.ManagedClusterAddOn{ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: v1alpha1.AddonName}}
}

// Enable makes the add-on available on a cluster, with no agent behind it.
func (h Hub) Enable(ctx context.Context, cluster string) error {
	if err := client.IgnoreAlreadyExists(h.Client.Create(ctx, Addon(cluster))); err != nil {
		return err
	}
	return h.Available(ctx, Addon(cluster), addonv1alpha1.ManagedClusterAddOnConditionAvailable, true)
}

// Available makes one condition the object's only one.
func (h Hub) Available(ctx context.Context, object client.Object, condition string, holds bool) error {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	return h.Status(ctx, object, fmt.Sprintf(
		`{"conditions":[{"type":%q,"status":%q,"reason":"Staged","message":"","lastTransitionTime":"2026-01-01T00:00:00Z"}]}`, condition, status))
}

// Status merges JSON into an object's status.
func (h Hub) Status(ctx context.Context, object client.Object, status string) error {
	return h.Client.Status().Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`)))
}

// Decide writes the slices of a Placement's decision, and no Placement. It deletes no surplus slice.
func (h Hub) Decide(ctx context.Context, namespace, placement string, entries ...clusterv1beta1.ClusterDecision) error {
	chunks := slices.Collect(slices.Chunk(entries, sliceSize))
	if len(chunks) == 0 {
		chunks = append(chunks, []clusterv1beta1.ClusterDecision{})
	}
	for i, chunk := range chunks {
		decision := Decision(namespace, placement, i+1)
		if err := h.Client.Get(ctx, client.ObjectKeyFromObject(decision), decision); client.IgnoreNotFound(err) != nil {
			return err
		} else if err != nil {
			if err := h.Client.Create(ctx, decision); err != nil {
				return err
			}
		}
		decision.Status.Decisions = chunk
		if err := h.Client.Status().Update(ctx, decision); err != nil {
			return err
		}
	}
	return nil
}

// Decision is one slice of a Placement's decision, counted from 1, as a reference.
func Decision(namespace, placement string, slice int) *clusterv1beta1.PlacementDecision {
	return &clusterv1beta1.PlacementDecision{ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, Name: fmt.Sprintf("%s-decision-%d", placement, slice),
		Labels: map[string]string{clusterv1beta1.PlacementLabel: placement},
	}}
}

// Placement is a Placement, as a reference.
func Placement(namespace, name string) *clusterv1beta1.Placement {
	return &clusterv1beta1.Placement{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

// Place does what OCM's scheduler does: it writes the slices, and then the Placement's count.
func (h Hub) Place(ctx context.Context, namespace, placement string, clusters ...string) error {
	if err := client.IgnoreAlreadyExists(h.Client.Create(ctx, Placement(namespace, placement))); err != nil {
		return err
	}
	entries := make([]clusterv1beta1.ClusterDecision, len(clusters))
	for i, cluster := range clusters {
		entries[i].ClusterName = cluster
	}
	if err := h.Decide(ctx, namespace, placement, entries...); err != nil {
		return err
	}
	return h.Status(ctx, Placement(namespace, placement), fmt.Sprintf(`{"numberOfSelectedClusters":%d}`, len(clusters)))
}

// Policy creates or replaces the spec of the CollectionPolicy, given as YAML in flow style.
func (h Hub) Policy(ctx context.Context, spec string) error {
	return h.Apply(ctx, fmt.Sprintf("apiVersion: %s\nkind: CollectionPolicy\nmetadata: {name: default}\nspec: %s\n", v1alpha1.GroupVersion, spec))
}
