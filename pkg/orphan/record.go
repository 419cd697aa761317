package orphan

import (
	"cmp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// Record is an Orphan object without its saved copy.
type Record struct {
	types.NamespacedName
	UID             types.UID
	ResourceVersion string
	Work            v1alpha1.WorkReference
	Application     types.NamespacedName
	// Saved is when the copy was taken, or zero.
	Saved       time.Time
	SavedReason v1alpha1.Reason
	SavedCause  v1alpha1.Reason
	Status      v1alpha1.OrphanStatus
}

// WorkKey names the work.
func (r *Record) WorkKey() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Work.Name}
}

// Grace is the grace period that the record shows.
func (r *Record) Grace(s Settings) Grace {
	switch status := r.Status; {
	case status.DueTime != nil:
		return Grace{Cause: status.Cause, Since: status.DueTime.Add(-s.grace(status.Cause))}
	case status.Phase == v1alpha1.PhaseWaiting && status.Since != nil:
		return Grace{Cause: status.Cause, Since: status.Since.Add(-s.grace(status.Cause))}
	}
	return Grace{}
}

// Deleting is the verdict on the record's work, once that has been deleted.
func (r *Record) Deleting() Verdict {
	return Deleting(cmp.Or(r.SavedReason, v1alpha1.ReasonDeletedByOther), cmp.Or(r.SavedCause, r.Status.Cause))
}

// Collected is the verdict on the record's work, once that is gone.
func (r *Record) Collected() Verdict {
	v := r.Deleting()
	v.Message = "The work is gone. `kubectl gitops-gc restore` brings it back from the saved copy, but not its volumes."
	if r.Saved.IsZero() {
		v.Message = "The work is gone. Somebody else deleted it, so there is no saved copy."
	}
	return v
}

// TalliedUntil is when a record whose work is gone stops counting towards the breaker. It is zero
// for one that never counted. It reads the spec first, since a crash or a restore loses status.
func (r *Record) TalliedUntil(s Settings) time.Time {
	if r.Saved.IsZero() || r.SavedCause != v1alpha1.ReasonUnexplained {
		return time.Time{}
	}
	if r.Status.Phase == v1alpha1.PhaseCollected && r.Status.Since != nil {
		return r.Status.Since.Add(s.BreakerWindow)
	}
	return r.Saved.Add(s.BreakerWindow)
}

// RecordName names the Orphan of a work. The UID is part of it, so that a restored work does not
// take the place of the record that holds its saved copy.
func RecordName(w *propagation.Work) types.NamespacedName {
	suffix := "-" + string(w.UID[:min(8, len(w.UID))])
	name := w.Name[:min(len(w.Name), content.DNS1123SubdomainMaxLength-len(suffix))]
	return types.NamespacedName{Namespace: w.Namespace, Name: strings.TrimRight(name, ".-") + suffix}
}

// NewRecord is the Orphan of a work, without copy or status.
func NewRecord(w *propagation.Work) *v1alpha1.Orphan {
	name := RecordName(w)
	record := &v1alpha1.Orphan{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Orphan"},
		ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name},
		Spec: v1alpha1.OrphanSpec{
			Work:        v1alpha1.WorkReference{Name: w.Name, UID: w.UID},
			Application: w.Application.String(),
		},
	}
	if w.Set.Name != "" {
		record.Spec.ApplicationSet = w.Set.String()
	}
	return record
}

// Status shows the verdict. Times that the previous status already holds for the same state stay.
func (v Verdict) Status(phase v1alpha1.Phase, previous v1alpha1.OrphanStatus, now time.Time) v1alpha1.OrphanStatus {
	stamp := metav1.NewTime(now.Truncate(time.Second))
	status := *previous.DeepCopy()
	if status.Phase != phase || status.Reason != v.Reason || status.Since == nil {
		status.Since = &stamp
	}
	status.Phase, status.Reason, status.Cause, status.Message, status.DueTime = phase, v.Reason, v.Cause, v.Message, nil
	if v.Action == Wait && v.Reason == v.Cause {
		status.DueTime = new(metav1.NewTime(v.Until.Truncate(time.Second)))
	}
	set := func(kind string, holds bool) {
		c := metav1.Condition{Type: kind, Status: metav1.ConditionFalse, Reason: string(v.Reason), LastTransitionTime: stamp}
		if holds {
			c.Status, c.Message = metav1.ConditionTrue, v.Message
		}
		meta.SetStatusCondition(&status.Conditions, c)
	}
	set(v1alpha1.OrphanHeld, phase == v1alpha1.PhaseHeld)
	set(v1alpha1.OrphanCollected, phase == v1alpha1.PhaseCollected)
	return status
}
