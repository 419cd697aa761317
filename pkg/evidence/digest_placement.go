package evidence

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/foreign"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// Ramen's annotations on a Placement that it steers.
const (
	recoveryNameAnnotation      = "drplacementcontrol.ramendr.openshift.io/drpc-name"
	recoveryNamespaceAnnotation = "drplacementcontrol.ramendr.openshift.io/drpc-namespace"
)

func setOf(set *foreign.ApplicationSet) *orphan.Set {
	out := &orphan.Set{NamespacedName: client.ObjectKeyFromObject(set), OnlyDecisions: true}
	for i, raw := range set.Spec.Generators {
		var generator foreign.Generator
		err := json.Unmarshal(raw, &generator)
		found, invalid := decisionGenerators(generator)
		if err = cmp.Or(err, invalid); err != nil {
			out.Malformed, out.Problem = true, fmt.Sprintf("generator %d: %.200s", i, err)
		}
		out.Generators = append(out.Generators, found...)
		out.OnlyDecisions = out.OnlyDecisions && len(found) > 0
		out.MergedIn = out.MergedIn || len(found) > 0 && !decides(generator)
	}

	reconciled := false
	for _, c := range set.Status.Conditions {
		switch {
		case c.Type == "ErrorOccurred" && c.Status == metav1.ConditionTrue,
			c.Type == "ParametersGenerated" && c.Status == metav1.ConditionFalse:
			out.Problem = cmp.Or(out.Problem, fmt.Sprintf("%.200s", c.Message), c.Type)
		case c.Type == "ErrorOccurred" && c.Status == metav1.ConditionFalse,
			c.Type == "ResourcesUpToDate" && c.Status == metav1.ConditionTrue:
			reconciled = true
		}
	}
	// Argo CD cuts a long list short, and then only resourcesCount tells.
	if reconciled && out.Problem == "" && len(set.Status.Resources) >= set.Status.ResourcesCount {
		for _, resource := range set.Status.Resources {
			out.Listed = append(out.Listed, resource.Name)
		}
		slices.Sort(out.Listed)
	}
	return out
}

// decisionGenerators returns the valid decision generators at any depth, and the first fault.
func decisionGenerators(g foreign.Generator) (found []orphan.Generator, fault error) {
	if d := g.ClusterDecisionResource; d != nil {
		selector, err := metav1.LabelSelectorAsSelector(&d.LabelSelector)
		switch {
		case err != nil:
			fault = err
		case (d.Name == "") == selector.Empty():
			fault = errors.New("clusterDecisionResource needs either a name or a labelSelector")
		default:
			found = append(found, orphan.Generator{ConfigMap: d.ConfigMapRef, Name: d.Name, Selector: selector})
		}
	}
	for _, nested := range []*foreign.NestedGenerators{g.Matrix, g.Merge} {
		if nested == nil {
			continue
		}
		for _, child := range nested.Generators {
			more, err := decisionGenerators(child)
			found, fault = append(found, more...), cmp.Or(fault, err)
		}
	}
	return found, fault
}

// decides reports whether a decision generator limits what g yields. Each child of a matrix does, but
// of a merge only the first: the others just override its values.
func decides(g foreign.Generator) bool {
	return g.ClusterDecisionResource != nil ||
		g.Matrix != nil && slices.ContainsFunc(g.Matrix.Generators, decides) ||
		g.Merge != nil && len(g.Merge.Generators) > 0 && decides(g.Merge.Generators[0])
}

func decisionOf(d *clusterv1beta1.PlacementDecision) *orphan.Decision {
	out := &orphan.Decision{
		NamespacedName: client.ObjectKeyFromObject(d),
		Labels:         d.Labels,
		Placement:      d.Labels[clusterv1beta1.PlacementLabel],
		Owned:          slices.ContainsFunc(d.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == foreign.PlacementKind.Kind }),
		Deleting:       d.DeletionTimestamp != nil,
	}
	if d.Status.Decisions != nil {
		out.Clusters = make(map[string]string, len(d.Status.Decisions))
	}
	for _, entry := range d.Status.Decisions {
		out.Add(entry.ClusterName, entry.Reason)
	}
	return out
}

func placementOf(p *foreign.Placement) *orphan.Placement {
	out := &orphan.Placement{
		NamespacedName: client.ObjectKeyFromObject(p),
		Count:          p.Status.NumberOfSelectedClusters,
		Deleting:       p.DeletionTimestamp != nil,
	}
	// The scheduler patches only what differs, so a count that was always 0 is never written.
	if out.Count == nil && len(p.Status.Conditions) > 0 {
		out.Count = new(0)
	}
	_, out.External = p.Annotations[clusterv1beta1.PlacementDisableAnnotation]
	if name := p.Annotations[recoveryNameAnnotation]; name != "" {
		out.External = true
		out.Recovery = types.NamespacedName{Namespace: cmp.Or(p.Annotations[recoveryNamespaceAnnotation], p.Namespace), Name: name}
	}
	return out
}

func recoveryOf(r *foreign.DRPlacementControl) *orphan.Recovery {
	return &orphan.Recovery{
		NamespacedName: client.ObjectKeyFromObject(r),
		Relocating:     r.Spec.Action == "Relocate",
		Deleting:       r.DeletionTimestamp != nil,
	}
}
