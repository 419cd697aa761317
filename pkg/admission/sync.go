package admission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// sync makes the cluster match what is wanted. It sends no request when it does already.
func (k *Keeper) sync(ctx context.Context) (Status, error) {
	k.mu.Lock()
	decided, want, was := k.decided, k.want, k.status
	k.mu.Unlock()
	if err := k.watch(ctx); err != nil || !decided {
		return Installing, err
	}

	owners := k.ownerReferences()
	switch {
	case want == nil:
		return Status{ReasonOff, "it is turned off"}, k.remove(ctx)
	case owners == nil && k.ownerSeen:
		return Status{ReasonUninstalling, fmt.Sprintf("ClusterRole %s, which owns its policy, was deleted", k.Owner)}, k.remove(ctx)
	}

	// An edit leaves the old policy acting until the new one loads. A missing object leaves a gap.
	_, whole := cached[*admissionv1.ValidatingAdmissionPolicy](k.policies, k.Name)
	if err := k.putPolicy(ctx, want, owners); err != nil {
		return Status{}, fmt.Errorf("writing ValidatingAdmissionPolicy %s: %w", k.Name, err)
	}
	for name, spec := range want.Bindings {
		_, exists := cached[*admissionv1.ValidatingAdmissionPolicyBinding](k.bindings, name)
		whole = whole && exists
		if err := k.putBinding(ctx, name, spec, owners); err != nil {
			return Status{}, fmt.Errorf("writing ValidatingAdmissionPolicyBinding %s: %w", name, err)
		}
	}
	if !whole || was.Reason == ReasonFailed {
		k.loadedAt = time.Now().Add(loadDelay)
	}
	if err := k.removeBindings(ctx, want.Bindings); err != nil {
		return Status{}, err
	}
	if wait := time.Until(k.loadedAt); wait > 0 {
		k.queue.AddAfter(k.Name, wait)
		return Installing, nil
	}
	return Status{Reason: ReasonEnforcing}, nil
}

// ownerReferences is nil without the owner, as when the binary is run by hand.
func (k *Keeper) ownerReferences() []metav1.OwnerReference {
	role, exists := cached[*rbacv1.ClusterRole](k.owners, k.Owner)
	k.ownerSeen = k.ownerSeen || exists
	if !exists || role.DeletionTimestamp != nil {
		return nil
	}
	return []metav1.OwnerReference{{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole", Name: role.Name, UID: role.UID}}
}

func (k *Keeper) putPolicy(ctx context.Context, want *Spec, owners []metav1.OwnerReference) error {
	api := k.client.AdmissionregistrationV1().ValidatingAdmissionPolicies()
	live, exists := cached[*admissionv1.ValidatingAdmissionPolicy](k.policies, k.Name)
	next := &admissionv1.ValidatingAdmissionPolicy{
		APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "ValidatingAdmissionPolicy", Name: k.Name,
	}
	if exists {
		next = live.DeepCopy()
	}
	next.Spec = want.Policy
	k.stamp(&next.ObjectMeta, owners)
	if len(want.Annotations) > 0 && next.Annotations == nil {
		next.Annotations = map[string]string{}
	}
	maps.Copy(next.Annotations, want.Annotations)
	return put(ctx, api, live, next, exists, k.FieldManager)
}

func (k *Keeper) putBinding(ctx context.Context, name string, spec admissionv1.ValidatingAdmissionPolicyBindingSpec, owners []metav1.OwnerReference) error {
	api := k.client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings()
	live, exists := cached[*admissionv1.ValidatingAdmissionPolicyBinding](k.bindings, name)
	next := &admissionv1.ValidatingAdmissionPolicyBinding{
		APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "ValidatingAdmissionPolicyBinding", Name: name,
	}
	if exists {
		next = live.DeepCopy()
	}
	next.Spec = spec
	k.stamp(&next.ObjectMeta, owners)
	return put(ctx, api, live, next, exists, k.FieldManager)
}

func (k *Keeper) stamp(meta *metav1.ObjectMeta, owners []metav1.OwnerReference) {
	metav1.SetMetaDataLabel(meta, policyLabel, k.Name)
	meta.OwnerReferences = owners
}

type writer[T client.Object] interface {
	Update(context.Context, T, metav1.UpdateOptions) (T, error)
	Patch(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (T, error)
}

// put creates by apply, the only creation that RBAC can limit to a name. It repairs by update, which
// also drops the fields that somebody else added.
func put[T client.Object](ctx context.Context, api writer[T], live, next T, exists bool, fieldManager string) error {
	if exists {
		if equality.Semantic.DeepEqual(live, next) {
			return nil
		}
		_, err := api.Update(ctx, next, metav1.UpdateOptions{FieldManager: fieldManager})
		return err
	}
	body, err := json.Marshal(next)
	if err != nil {
		return err
	}
	_, err = api.Patch(ctx, next.GetName(), types.ApplyPatchType, body, metav1.PatchOptions{FieldManager: fieldManager, Force: new(true)})
	return err
}

func (k *Keeper) remove(ctx context.Context) error {
	err := k.removeBindings(ctx, nil)
	if _, exists := cached[*admissionv1.ValidatingAdmissionPolicy](k.policies, k.Name); exists {
		api := k.client.AdmissionregistrationV1().ValidatingAdmissionPolicies()
		err = errors.Join(err, client.IgnoreNotFound(api.Delete(ctx, k.Name, metav1.DeleteOptions{})))
	}
	return err
}

func (k *Keeper) removeBindings(ctx context.Context, keep map[string]admissionv1.ValidatingAdmissionPolicyBindingSpec) error {
	api := k.client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings()
	for _, name := range k.bindings.GetStore().ListKeys() {
		if _, wanted := keep[name]; wanted {
			continue
		}
		if err := api.Delete(ctx, name, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

func cached[T client.Object](informer cache.SharedIndexInformer, name string) (T, bool) {
	item, _, _ := informer.GetStore().GetByKey(name)
	object, exists := item.(T)
	return object, exists
}
