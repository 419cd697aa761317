package fleet

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

var (
	policyKey  = client.ObjectKey{Name: v1alpha1.PolicyName}
	fieldOwner = client.FieldOwner(v1alpha1.ManagerFieldOwner)
)

// statusWriter keeps the policy's status equal to the summary.
type statusWriter struct {
	hub    client.Client
	create bool
	// stored is the policy as last read or written, or nil if it must be read again.
	stored *v1alpha1.CollectionPolicy
}

// write makes no request for an unchanged status, and otherwise one, unless somebody else has
// touched the policy.
func (w *statusWriter) write(ctx context.Context, status *v1alpha1.CollectionPolicyStatus) error {
	if w.stored != nil {
		if err := w.update(ctx, w.stored, status); !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
	}
	policy := &v1alpha1.CollectionPolicy{Name: v1alpha1.PolicyName}
	switch err := w.hub.Get(ctx, policyKey, policy); {
	case apierrors.IsNotFound(err) && w.create:
		if err := w.hub.Create(ctx, policy, fieldOwner); err != nil {
			return fmt.Errorf("creating it: %w", err)
		}
	case err != nil:
		return client.IgnoreNotFound(err)
	}
	return w.update(ctx, policy, status)
}

func (w *statusWriter) update(ctx context.Context, base *v1alpha1.CollectionPolicy, status *v1alpha1.CollectionPolicyStatus) error {
	wanted := *status
	wanted.Conditions = slices.Clone(status.Conditions)
	for i := range wanted.Conditions {
		c := &wanted.Conditions[i]
		c.LastTransitionTime = metav1.Now()
		if old := meta.FindStatusCondition(base.Status.Conditions, c.Type); old != nil && old.Status == c.Status {
			c.LastTransitionTime = old.LastTransitionTime
		}
	}
	if equality.Semantic.DeepEqual(base.Status, wanted) {
		w.stored = base
		return nil
	}
	w.stored = nil
	policy := &v1alpha1.CollectionPolicy{ObjectMeta: base.ObjectMeta, Spec: base.Spec, Status: wanted}
	policy = policy.DeepCopy()
	if err := w.hub.Status().Update(ctx, policy, fieldOwner); err != nil {
		return err
	}
	// The answer may differ from what was sent, as under an older CRD. Comparing with it would never settle.
	policy.Status = wanted
	w.stored = policy
	return nil
}
