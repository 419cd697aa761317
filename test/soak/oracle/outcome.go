package oracle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// Outcome counts what became of the works.
type Outcome struct {
	// Deleted counts the manager's deletions and Held the remaining orphans, by the manager's reason.
	Deleted, Held map[v1alpha1.Reason]int
	// Kept counts the works that are no orphans.
	Kept int
	// Overtaken counts the deletions in whose window a reason to stay came up.
	Overtaken int
	// MedianWindow and WidestWindow are in revisions.
	MedianWindow, WidestWindow int64
}

// Settled returns an error for each work that is not yet where it must end: kept, collected with
// its copy, or held for a true reason.
func (o *Oracle) Settled(ctx context.Context) (Outcome, error) {
	current, err := o.Revision(ctx)
	if err != nil {
		return Outcome{}, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.revision < current {
		return Outcome{}, errors.New("the oracle is behind etcd")
	}

	v := o.at(o.revision, time.Now())
	outcome := Outcome{Deleted: map[v1alpha1.Reason]int{}, Held: map[v1alpha1.Reason]int{}}
	var open []error
	unsettled := func(w *work, format string, args ...any) {
		status := v.status(w)
		open = append(open, fmt.Errorf("work %s %s, and its record says %q %q: %s", w, fmt.Sprintf(format, args...), status.Phase, status.Reason, status.Message))
	}

	for _, w := range v.works.all(v.revision) {
		if w.DeletionTimestamp != nil {
			continue
		}
		f, status := v.find(w), v.status(w)
		switch {
		case !f.orphan() && status.Phase == "":
			outcome.Kept++
		case !f.orphan():
			unsettled(w, "is no orphan %v", sets.List(f.must))
		case f.may.Has(status.Reason) && (status.Phase == v1alpha1.PhaseHeld || status.Reason == v1alpha1.ReasonWaveOrder):
			outcome.Held[status.Reason]++
		default:
			unsettled(w, "is an orphan %q whose true holds are %v", f.cause, sets.List(f.may))
		}
	}

	var windows []int64
	for _, d := range o.deletions {
		want, got := v1alpha1.PhaseCollected, v.status(d.work).Phase
		if v.exists(d.work) {
			want = v1alpha1.PhaseDeleting
		}
		switch record := v.record(d.work); {
		case want == v1alpha1.PhaseDeleting && v.online(d.work.Namespace):
			unsettled(d.work, "is still deleting")
		case !d.byManager && record == nil:
		case got != want:
			unsettled(d.work, "is %s", want)
		case !d.byManager:
		case !holdsCopy(record, d.work):
			unsettled(d.work, "has lost its saved copy")
		default:
			outcome.Deleted[record.Spec.Saved.Reason]++
			windows = append(windows, d.window)
			if d.overtaken {
				outcome.Overtaken++
			}
		}
	}
	if slices.Sort(windows); len(windows) > 0 {
		outcome.MedianWindow, outcome.WidestWindow = windows[len(windows)/2], windows[len(windows)-1]
	}
	return outcome, errors.Join(open...)
}

func (v view) status(w *work) v1alpha1.OrphanStatus {
	if record := v.record(w); record != nil {
		return record.Status
	}
	return v1alpha1.OrphanStatus{}
}

// Answered says whether the manager has dealt with a work: it is deleted, or recorded as held for that reason.
func (o *Oracle) Answered(cluster, name string, reason v1alpha1.Reason) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	v := o.at(o.revision, time.Now())
	w := v.works.get(v.revision, cluster, name)
	return w == nil || w.DeletionTimestamp != nil || v.status(w).Reason == reason
}
