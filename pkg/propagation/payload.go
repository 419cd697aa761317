package propagation

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/foreign"
)

// companions are the kinds that a producer may deliver beside the Application, with their resources.
var companions = map[schema.GroupKind]string{
	{Kind: "Namespace"}:                        "namespaces",
	{Group: "argoproj.io", Kind: "AppProject"}: "appprojects",
}

// Payload is what only the whole ManifestWork tells.
type Payload struct {
	// Application is the delivered Application, as it is named on the cluster.
	Application types.NamespacedName
	// Oddity says how the payload differs from what a producer writes, if it does.
	Oddity      string
	Fingerprint Fingerprint
	// Parent is the Application that tracks the delivered one, if any.
	Parent string
	Wave   *int
	// Keep is true when the delivered Application has the keep annotation.
	Keep bool
	// Cascades is true when the delivered Application has a cascade finalizer.
	Cascades bool
	// SyncsFinalizers is true under server-side apply. Other strategies never change the finalizers
	// of an existing object, so the live Application may have one that the payload lacks.
	SyncsFinalizers bool
	ReadOnly        bool
	// Orphaning is true when the delete option leaves the Application on the cluster.
	Orphaning bool
	// Applied is true when the cluster has applied the work's current generation.
	Applied bool
}

// Ordered reports whether the work takes part in wave order.
func (p *Payload) Ordered() bool {
	return p.Parent != "" || p.Wave != nil
}

// PayloadOf reads a whole work. What it cannot understand becomes the payload's Oddity.
func PayloadOf(work *workv1.ManifestWork) *Payload {
	applied := meta.FindStatusCondition(work.Status.Conditions, workv1.WorkApplied)
	p := &Payload{
		Applied: applied != nil && applied.Status == metav1.ConditionTrue && applied.ObservedGeneration == work.Generation,
		ReadOnly: slices.ContainsFunc(work.Spec.ManifestConfigs, func(c workv1.ManifestConfigOption) bool {
			return c.UpdateStrategy != nil && c.UpdateStrategy.Type == workv1.UpdateStrategyTypeReadOnly
		}),
	}
	seen := map[schema.GroupKind]bool{}
	for i, manifest := range work.Spec.Workload.Manifests {
		var object metav1.PartialObjectMetadata
		if err := json.Unmarshal(manifest.Raw, &object); err != nil {
			p.Oddity = fmt.Sprintf("manifest %d cannot be read: %v", i, err)
			continue
		}
		kind := object.GroupVersionKind().GroupKind()
		resource, companion := companions[kind]
		switch {
		case kind == foreign.ApplicationKind.GroupKind():
			p.readApplication(&work.Spec, manifest.Raw)
		case !companion:
			p.Oddity = fmt.Sprintf("it also delivers %.63q %.253q", object.Kind, object.Name)
		case !orphans(work.Spec.DeleteOption, identify(kind.Group, resource, &object.ObjectMeta)):
			p.Oddity = fmt.Sprintf("deleting it would also delete %s %.253q", object.Kind, object.Name)
		}
		if seen[kind] {
			p.Oddity = fmt.Sprintf("it delivers more than one %.63q", object.Kind)
		}
		seen[kind] = true
	}
	if p.Application.Name == "" && p.Oddity == "" {
		p.Oddity = "it delivers no Application"
	}
	return p
}

func (p *Payload) readApplication(spec *workv1.ManifestWorkSpec, raw []byte) {
	var app foreign.Application
	if err := json.Unmarshal(raw, &app); err != nil {
		p.Oddity = fmt.Sprintf("its Application cannot be read: %v", err)
	}
	id := identify(foreign.ApplicationKind.Group, "applications", &app.ObjectMeta)
	p.Application = types.NamespacedName{Namespace: app.Namespace, Name: app.Name}
	p.Fingerprint = fingerprint(&app.Spec, app.Namespace)
	p.Parent = parent(&app.ObjectMeta)
	p.Wave = SyncWave(app.Annotations)
	p.Keep = p.Keep || kept(&app.ObjectMeta)
	p.Cascades = Cascades(app.Finalizers)
	p.SyncsFinalizers = strategy(spec.ManifestConfigs, id) == workv1.UpdateStrategyTypeServerSideApply
	p.Orphaning = orphans(spec.DeleteOption, id)
}

func identify(group, resource string, object *metav1.ObjectMeta) workv1.ResourceIdentifier {
	return workv1.ResourceIdentifier{Group: group, Resource: resource, Namespace: object.Namespace, Name: object.Name}
}

// strategy picks as the work agent does: the first matching option that has one. Names may hold "*".
func strategy(options []workv1.ManifestConfigOption, id workv1.ResourceIdentifier) workv1.UpdateStrategyType {
	for _, option := range options {
		pattern := option.ResourceIdentifier
		named, _ := path.Match(pattern.Namespace+"/"+pattern.Name, id.Namespace+"/"+id.Name)
		if named && pattern.Group == id.Group && pattern.Resource == id.Resource && option.UpdateStrategy != nil {
			return option.UpdateStrategy.Type
		}
	}
	return workv1.UpdateStrategyTypeUpdate
}

func orphans(option *workv1.DeleteOption, id workv1.ResourceIdentifier) bool {
	if option == nil {
		return false
	}
	if option.PropagationPolicy == workv1.DeletePropagationPolicyTypeSelectivelyOrphan && option.SelectivelyOrphan != nil {
		return slices.Contains(option.SelectivelyOrphan.OrphaningRules, workv1.OrphaningRule(id))
	}
	return option.PropagationPolicy == workv1.DeletePropagationPolicyTypeOrphan
}
