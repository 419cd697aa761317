package standin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const appliedWorkKind = "AppliedManifestWork"

// applyManifest brings one object onto the cluster. The resource has a UID if the object exists.
func (a *workAgent) applyManifest(ctx context.Context, work *workv1.ManifestWork, applied *workv1.AppliedManifestWork, manifest workv1.Manifest) (resource workv1.AppliedManifestResourceMeta, kind string, err error) {
	wanted := &unstructured.Unstructured{}
	if err := wanted.UnmarshalJSON(manifest.Raw); err != nil {
		return resource, "", err
	}
	gvk := wanted.GroupVersionKind()
	mapping, err := a.spoke.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return resource, gvk.Kind, err
	}
	resource.Version = gvk.Version
	resource.ResourceIdentifier = workv1.ResourceIdentifier{Group: gvk.Group, Resource: mapping.Resource.Resource, Namespace: wanted.GetNamespace(), Name: wanted.GetName()}

	live, err := a.read(ctx, resource)
	if err != nil {
		return resource, gvk.Kind, err
	}
	// ReadOnly changes nothing, so an owner reference from earlier stays, whatever the delete option says.
	if strategy := strategyFor(work, resource.ResourceIdentifier); strategy.Type != workv1.UpdateStrategyTypeReadOnly {
		if live, err = a.write(ctx, strategy, wanted, live); err != nil {
			return resource, gvk.Kind, err
		}
		err = a.setOwned(ctx, live, applied, !orphans(work.Spec.DeleteOption, resource.ResourceIdentifier))
	}
	if live != nil {
		resource.UID = string(live.GetUID())
	}
	return resource, gvk.Kind, err
}

// read returns nil for an object that does not exist.
func (a *workAgent) read(ctx context.Context, resource workv1.AppliedManifestResourceMeta) (*unstructured.Unstructured, error) {
	gvk, err := a.spoke.RESTMapper().KindFor(schema.GroupVersionResource{Group: resource.Group, Version: resource.Version, Resource: resource.Resource})
	if err != nil {
		return nil, err
	}
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(gvk)
	if err := a.spoke.Get(ctx, client.ObjectKey{Namespace: resource.Namespace, Name: resource.Name}, live); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}

func (a *workAgent) write(ctx context.Context, strategy workv1.UpdateStrategy, wanted, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	switch {
	case strategy.Type == workv1.UpdateStrategyTypeServerSideApply:
		return a.serverSideApply(ctx, cmp.Or(strategy.ServerSideApply, &workv1.ServerSideApplyConfig{}), wanted, live)
	case live == nil:
		return wanted, a.spoke.Create(ctx, wanted)
	case strategy.Type == workv1.UpdateStrategyTypeCreateOnly:
		return live, nil
	}
	// Update merges labels and annotations, and never changes an existing object's finalizers.
	for field, value := range wanted.Object {
		if field != "metadata" && field != "status" {
			live.Object[field] = value
		}
	}
	live.SetLabels(labels.Merge(live.GetLabels(), wanted.GetLabels()))
	live.SetAnnotations(labels.Merge(live.GetAnnotations(), wanted.GetAnnotations()))
	return live, a.spoke.Update(ctx, live)
}

func (a *workAgent) serverSideApply(ctx context.Context, config *workv1.ServerSideApplyConfig, wanted, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	// With fields to ignore, an object is applied again only when its manifest changes.
	if len(config.IgnoreFields) > 0 {
		raw, err := wanted.MarshalJSON()
		if err != nil {
			return nil, err
		}
		hash := fmt.Sprintf("%x", sha256.Sum256(raw))
		if live != nil && live.GetAnnotations()[workv1.ManifestConfigSpecHashAnnotationKey] == hash {
			return live, nil
		}
		wanted.SetAnnotations(labels.Merge(wanted.GetAnnotations(), labels.Set{workv1.ManifestConfigSpecHashAnnotationKey: hash}))
	}
	options := &client.ApplyOptions{FieldManager: cmp.Or(config.FieldManager, workv1.DefaultFieldManager), Force: &config.Force}
	return wanted, a.spoke.Apply(ctx, client.ApplyConfigurationFromUnstructured(wanted), options)
}

func (a *workAgent) setOwned(ctx context.Context, live *unstructured.Unstructured, applied *workv1.AppliedManifestWork, owned bool) error {
	owners := live.GetOwnerReferences()
	if slices.ContainsFunc(owners, refersTo(applied)) == owned {
		return nil
	}
	before := live.DeepCopy()
	if owned {
		owners = append(owners, metav1.OwnerReference{APIVersion: workv1.GroupVersion.String(), Kind: appliedWorkKind, Name: applied.Name, UID: applied.UID})
	} else {
		owners = slices.DeleteFunc(owners, refersTo(applied))
	}
	live.SetOwnerReferences(owners)
	// One goroutine writes these references, so the patch needs no lock, which Argo CD's status writes would trip.
	return a.spoke.Patch(ctx, live, client.MergeFrom(before))
}

// disown deletes the objects that only this work owns, drops its reference from those that another work
// owns too, and returns those still going. Only live owner references count, not the delete option.
func (a *workAgent) disown(ctx context.Context, applied *workv1.AppliedManifestWork, resources []workv1.AppliedManifestResourceMeta) (pending []workv1.AppliedManifestResourceMeta, err error) {
	anotherWork := func(owner metav1.OwnerReference) bool {
		return owner.Kind == appliedWorkKind && owner.UID != applied.UID
	}
	for _, resource := range resources {
		live, err := a.read(ctx, resource)
		switch {
		case err != nil:
		case live == nil || !slices.ContainsFunc(live.GetOwnerReferences(), refersTo(applied)):
		case slices.ContainsFunc(live.GetOwnerReferences(), anotherWork):
			err = a.setOwned(ctx, live, applied, false)
		default:
			pending = append(pending, resource)
			if live.GetDeletionTimestamp() == nil {
				err = a.spoke.Delete(ctx, live, client.PropagationPolicy(metav1.DeletePropagationBackground))
			}
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return pending, nil
}

func refersTo(applied *workv1.AppliedManifestWork) func(metav1.OwnerReference) bool {
	return func(owner metav1.OwnerReference) bool { return owner.UID == applied.UID }
}

func strategyFor(work *workv1.ManifestWork, id workv1.ResourceIdentifier) workv1.UpdateStrategy {
	for _, config := range work.Spec.ManifestConfigs {
		if config.ResourceIdentifier == id && config.UpdateStrategy != nil {
			return *config.UpdateStrategy
		}
	}
	return workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeUpdate}
}

func orphans(option *workv1.DeleteOption, id workv1.ResourceIdentifier) bool {
	switch {
	case option == nil:
		return false
	case option.PropagationPolicy == workv1.DeletePropagationPolicyTypeSelectivelyOrphan:
		return option.SelectivelyOrphan != nil && slices.Contains(option.SelectivelyOrphan.OrphaningRules, workv1.OrphaningRule(id))
	default:
		return option.PropagationPolicy == workv1.DeletePropagationPolicyTypeOrphan
	}
}
