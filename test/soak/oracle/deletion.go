package oracle

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	workv1 "open-cluster-management.io/api/work/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// The rules that a deletion can break, besides the reasons for which a work stays.
const (
	RuleSavedCopy v1alpha1.Reason = "SavedCopy"
	RuleGrace     v1alpha1.Reason = "Grace"
)

// Violation is a deletion that should not have happened.
type Violation struct {
	Work  string
	Rules []v1alpha1.Reason
	// From and To are the window, in etcd revisions.
	From, To int64
}

func (v *Violation) Error() string {
	return fmt.Sprintf("work %s was deleted at revision %d against %v (window from revision %d)", v.Work, v.To, v.Rules, v.From)
}

type deletion struct {
	// work is the version that was deleted.
	work      *work
	revision  int64
	seen      time.Time
	byManager bool
	// causes are those that it had during the window.
	causes sets.Set[v1alpha1.Reason]
	// window is the number of revisions that the manager's reads may have missed.
	window int64
	// overtaken says that a reason to stay came up during the window.
	overtaken bool
}

// judge checks one of the manager's deletions.
//
// No client can read several objects and delete another in one step. So a reason to stay counts if it
// was true at every revision of the window, from the write of the saved copy to the DELETE.
// The work itself is judged as it was when deleted, because preconditions can cover it.
func (o *Oracle) judge(d *deletion) error {
	w := d.work
	from, saved := o.savedAt(w, d.revision)
	violation := func(rules ...v1alpha1.Reason) error {
		return &Violation{Work: w.String(), Rules: rules, From: from, To: d.revision}
	}
	if !saved {
		return violation(RuleSavedCopy)
	}
	d.window = d.revision - 1 - from

	throughout := o.at(from, d.seen).find(w).must
	for revision := from; revision < d.revision; revision++ {
		f := o.at(revision, d.seen).find(w)
		throughout, d.overtaken = throughout.Intersection(f.must), f.must.Len() > 0
		d.causes.Insert(f.cause)
	}
	if throughout.Len() > 0 {
		return violation(sets.List(throughout)...)
	}

	policy := o.at(from, d.seen).policy()
	grace := policy.MovedGracePeriod.Duration
	if d.causes.Equal(sets.New(v1alpha1.ReasonUnexplained)) {
		grace = policy.GracePeriod.Duration
	}
	if !w.approved() && d.seen.Sub(o.orphanedAfter(w)) < grace {
		return violation(RuleGrace)
	}
	return nil
}

// savedAt returns the revision that wrote the copy which a record holds at the given one, if it is a true copy.
func (o *Oracle) savedAt(w *work, revision int64) (int64, bool) {
	record := o.at(revision, time.Time{}).record(w)
	if !holdsCopy(record, w) {
		return revision, false
	}
	written := revision
	for _, earlier := range slices.Backward(o.history.records[record.Namespace][record.Name]) {
		if earlier.object == nil || !reflect.DeepEqual(earlier.object.Spec.Saved, record.Spec.Saved) {
			break
		}
		written = earlier.revision
	}
	return written, true
}

func (v view) record(w *work) *v1alpha1.Orphan {
	for _, record := range v.records.list(v.revision, w.Namespace) {
		if record.Spec.Work.UID == w.UID {
			return record
		}
	}
	return nil
}

func holdsCopy(record *v1alpha1.Orphan, w *work) bool {
	var saved workv1.ManifestWork
	if record == nil || record.Spec.Saved == nil || json.Unmarshal(record.Spec.Saved.Work.Raw, &saved) != nil {
		return false
	}
	// An approval names a UID, which a restored work does not have.
	annotations := maps.Clone(w.Annotations)
	delete(annotations, v1alpha1.ApprovedAnnotation)
	delete(saved.Annotations, v1alpha1.ApprovedAnnotation)
	return saved.Name == w.Name && maps.Equal(saved.Labels, w.Labels) && maps.Equal(saved.Annotations, annotations) &&
		reflect.DeepEqual(saved.Spec, w.Spec)
}

// orphanedAfter returns a time at which the work had not yet been an orphan.
func (o *Oracle) orphanedAfter(w *work) (after time.Time) {
	var used bool
	for _, app := range o.history.applications[w.hubNamespace()][w.hubName()] {
		if uses(app.object, w) {
			used = true
		} else if used {
			for _, t := range o.ticks {
				if t.revision < app.revision && t.time.After(after) {
					after = t.time
				}
			}
			break
		}
	}
	return after
}
