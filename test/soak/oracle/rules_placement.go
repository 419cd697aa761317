package oracle

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab/standin"
)

const ramenAnnotation = "drplacementcontrol.ramendr.openshift.io/"

// placement judges a work whose Application is gone.
func (v view) placement(w *work, f *finding) {
	namespace, name, _ := strings.Cut(w.Annotations[standin.ApplicationSetAnnotation], "/")
	set := v.sets.get(v.revision, namespace, name)
	f.cause = v1alpha1.ReasonUnexplained
	if set == nil {
		return
	}
	var generators []*decisionGenerator
	onlyDecisions := true
	for _, top := range set.Spec.Generators {
		found := top.decisionGenerators()
		generators, onlyDecisions = append(generators, found...), onlyDecisions && len(found) > 0
	}
	if len(generators) == 0 {
		return
	}

	f.hold(v1alpha1.ReasonPlacementUnknown, meta.IsStatusConditionTrue(set.Status.Conditions, "ErrorOccurred"))
	var placed, moved bool
	for _, g := range generators {
		entries, relocating := v.decided(namespace, g, f)
		moved = moved || relocating
		for _, entry := range entries {
			here := entry.ClusterName == w.Namespace
			placed, moved = placed || here, moved || !here
			f.hold(v1alpha1.ReasonRetainedForFailover, here && entry.Reason == "RetainedForFailover")
		}
	}
	f.hold(v1alpha1.ReasonStillPlaced, placed && !v.replaced(w, set))
	switch {
	case f.must.HasAny(v1alpha1.ReasonStillPlaced, v1alpha1.ReasonRetainedForFailover, v1alpha1.ReasonPlacementUnknown):
		f.cause = ""
	case onlyDecisions && moved && !placed:
		f.cause = v1alpha1.ReasonMoved
	}
}

// replaced says that a healthy set no longer lists the work's Application, and has another live one there.
func (v view) replaced(w *work, set *applicationSet) bool {
	status := set.Status
	if !meta.IsStatusConditionFalse(status.Conditions, "ErrorOccurred") ||
		len(status.Resources) < status.ResourcesCount || slices.Contains(status.Resources, named{w.hubName()}) {
		return false
	}
	return slices.ContainsFunc(v.applications.list(v.revision, set.Namespace), func(app *application) bool {
		owner := metav1.GetControllerOf(app)
		return owner != nil && owner.Name == set.Name && app.DeletionTimestamp == nil && app.cluster() == w.Namespace
	})
}

// decided returns the entries that one generator sees, and adds the holds for what is in doubt about them.
func (v view) decided(namespace string, g *decisionGenerator, f *finding) (entries []clusterv1beta1.ClusterDecision, relocating bool) {
	var owner string
	var unwritten bool
	totals := map[string]int{}
	for _, slice := range v.decisions.list(v.revision, namespace) {
		var listed []clusterv1beta1.ClusterDecision
		if slice.Status != nil {
			listed = slice.Status.Decisions
		}
		totals[slice.Labels[clusterv1beta1.PlacementLabel]] += len(listed)
		if slice.Name == g.Name || g.Name == "" && labels.SelectorFromSet(g.LabelSelector.MatchLabels).Matches(labels.Set(slice.Labels)) {
			owner, unwritten = slice.Labels[clusterv1beta1.PlacementLabel], unwritten || slice.Status == nil
			entries = append(entries, listed...)
		}
	}
	f.hold(v1alpha1.ReasonPlacementUnknown, owner == "" || v.configMaps.get(v.revision, namespace, g.ConfigMapRef) == nil)

	p := v.placements.get(v.revision, namespace, owner)
	if p == nil {
		p = &placement{}
	}
	if name := p.Annotations[ramenAnnotation+"drpc-name"]; name != "" {
		control := v.controls.get(v.revision, p.Annotations[ramenAnnotation+"drpc-namespace"], name)
		relocating = control != nil && control.Spec.Action == "Relocate"
		f.hold(v1alpha1.ReasonDisasterRecovery, control != nil && control.DeletionTimestamp != nil)
		f.hold(v1alpha1.ReasonPlacementUnknown, len(entries) == 0 && !relocating || unwritten)
		return entries, relocating
	}
	count := p.Status.NumberOfSelectedClusters
	f.hold(v1alpha1.ReasonPlacementUnknown, count == nil && unwritten || count != nil && *count != totals[owner])
	f.allow(v1alpha1.ReasonPlacementUnknown, count == nil || unwritten)
	return entries, false
}
