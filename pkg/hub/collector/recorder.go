package collector

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/clip"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// recordDelay lets a quick run of verdicts on one work become one write.
const recordDelay = 500 * time.Millisecond

// recorder keeps Orphan objects in step with the ledger. Nothing that it reads can cause a deletion.
type recorder struct {
	store  *evidence.Store
	hub    *evidence.Client
	writer client.Client
	ledger *ledger
	events events.EventRecorder
	queue  priorityqueue.PriorityQueue[types.NamespacedName]
	// verdicts paces the writes for orphans that stay, of which one accident can make tens of
	// thousands. outcomes paces those that follow a deletion, so that they do not slow the next ones.
	verdicts, outcomes *rate.Limiter
}

func newRecorder(store *evidence.Store, hub *evidence.Client, writer client.Client, ledger *ledger, eventRecorder events.EventRecorder) *recorder {
	return &recorder{
		store: store, hub: hub, writer: writer, ledger: ledger, events: eventRecorder,
		verdicts: rate.NewLimiter(15, 300), outcomes: rate.NewLimiter(50, 50),
		queue: priorityqueue.New("orphans", func(o *priorityqueue.Opts[types.NamespacedName]) {
			o.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[types.NamespacedName](200*time.Millisecond, time.Minute)
		}),
	}
}

func (r *recorder) subscribe() {
	r.store.Records.OnChange(func(old, current *orphan.Record) { r.enqueue(cmp.Or(current, old).NamespacedName) })
	all := func() {
		for _, record := range r.store.Records.Select(evidence.Query{}) {
			r.enqueue(record.NamespacedName)
		}
	}
	r.store.Policies.OnChange(func(_, _ *orphan.Settings) { all() })
	r.store.OnStateChange(all)
	all()
}

// enqueue puts existing records first, so that a deletion shows while a mass event is being recorded.
func (r *recorder) enqueue(key types.NamespacedName) {
	priority := 0
	if r.store.Records.Peek(key) != nil {
		priority = 1
	}
	r.queue.AddWithOpts(priorityqueue.AddOpts{After: recordDelay, Priority: &priority}, key)
}

func (r *recorder) run(ctx context.Context, yield func(context.Context)) {
	for {
		key, shutdown := r.queue.Get()
		if shutdown {
			return
		}
		yield(ctx)
		// A conflict means that the cache is behind, and its next event brings the key back.
		if err := r.sync(ctx, key); err != nil && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot write an Orphan", "orphan", key.String())
			r.queue.AddRateLimited(key)
		} else {
			r.queue.Forget(key)
		}
		r.queue.Done(key)
	}
}

// sync reads the record before the ledger. Its writes carry that version, so they fail if a deleter
// has saved a copy since.
func (r *recorder) sync(ctx context.Context, key types.NamespacedName) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	record, err := r.store.Records.Get(ctx, key)
	if err != nil {
		return err
	}
	s := r.ledger.get(key)
	switch {
	case s != nil && record != nil && record.Work.UID != s.work.UID:
		return r.remove(ctx, record)
	case s != nil && (s.claimed || s.verdict.Action == "" || s.verdict.Action == orphan.Collect):
		return nil
	case s != nil && s.verdict.Action != orphan.Keep:
		return r.show(ctx, s, record)
	case record == nil:
		return nil
	}
	work := r.store.WorkOf(record)
	if s == nil && work != nil && orphan.RecordName(work) == key && !r.cleared(work) || r.store.Works.Err() != nil {
		return nil // The planner has yet to speak.
	}
	if work == nil && record.Status.Phase == v1alpha1.PhaseCollected && record.Status.Since != nil {
		return r.expire(ctx, record)
	}
	return r.close(ctx, record)
}

func (r *recorder) cleared(work *propagation.Work) bool {
	return r.store.Applications.Err() == nil && !r.store.Suspect(work)
}

func (r *recorder) show(ctx context.Context, s *standing, record *orphan.Record) error {
	if record == nil {
		if s.verdict.Action == orphan.Leaving {
			return nil
		}
		created := orphan.NewRecord(s.work)
		if err := r.verdicts.Wait(ctx); err != nil {
			return err
		}
		if err := r.writer.Create(ctx, created); err != nil {
			return err
		}
		record = evidence.RecordOf(created)
	}
	return r.setStatus(ctx, record, s.verdict, s.verdict.Phase())
}

// close settles the record of a work that is no orphan any more. It asks the API server which way
// the work went, since dropping the record of a deleted work would lose the saved copy.
func (r *recorder) close(ctx context.Context, record *orphan.Record) error {
	work, err := r.hub.WorkMetadata(ctx, record.WorkKey())
	if err != nil {
		return err
	}
	switch exists := work != nil && work.GetUID() == record.Work.UID; {
	case exists && work.GetDeletionTimestamp() != nil:
		return r.setStatus(ctx, record, record.Deleting(), v1alpha1.PhaseDeleting)
	case exists, record.Saved.IsZero() && record.Status.Phase == "":
		return r.remove(ctx, record)
	}
	return r.setStatus(ctx, record, record.Collected(), v1alpha1.PhaseCollected)
}

func (r *recorder) expire(ctx context.Context, record *orphan.Record) error {
	settings, err := r.store.Settings(), r.store.Policies.Err()
	if err != nil {
		return nil //nolint:nilerr // The retention is unknown, and the policy's return brings every record back.
	}
	if left := max(time.Until(record.Status.Since.Add(settings.Retention)), time.Until(record.TalliedUntil(settings))); left > 0 {
		r.queue.AddAfter(record.NamespacedName, left)
		return nil
	}
	return r.remove(ctx, record)
}

func (r *recorder) remove(ctx context.Context, record *orphan.Record) error {
	if err := r.verdicts.Wait(ctx); err != nil {
		return err
	}
	return client.IgnoreNotFound(r.writer.Delete(ctx, stub(record), client.Preconditions{UID: &record.UID, ResourceVersion: &record.ResourceVersion}))
}

func (r *recorder) setStatus(ctx context.Context, record *orphan.Record, verdict orphan.Verdict, phase v1alpha1.Phase) error {
	object := stub(record)
	object.Status = verdict.Status(phase, record.Status, time.Now())
	if equality.Semantic.DeepEqual(object.Status, record.Status) {
		return nil
	}
	// A wait is the normal course, and gets no Event. An Event is a write too.
	announce := phase != v1alpha1.PhaseWaiting && (phase != record.Status.Phase || verdict.Reason != record.Status.Reason)
	limiter, writes := r.verdicts, 1
	if announce {
		writes++
	}
	if verdict.Action == orphan.Leaving {
		limiter = r.outcomes
	}
	if err := limiter.WaitN(ctx, writes); err != nil {
		return err
	}
	if err := r.writer.Status().Update(ctx, object); err != nil {
		return client.IgnoreNotFound(err)
	}
	if announce {
		kind := corev1.EventTypeNormal
		if phase == v1alpha1.PhaseHeld {
			kind = corev1.EventTypeWarning
		}
		r.events.Eventf(object, nil, kind, string(verdict.Reason), string(phase), "%s", clip.Note(fmt.Sprintf("%s: %s", phase, verdict.Message)))
	}
	return nil
}

// stub is enough of an Orphan to write its status, delete it or refer to it.
func stub(record *orphan.Record) *v1alpha1.Orphan {
	return &v1alpha1.Orphan{
		ObjectMeta: metav1.ObjectMeta{Namespace: record.Namespace, Name: record.Name, UID: record.UID, ResourceVersion: record.ResourceVersion},
		Spec:       v1alpha1.OrphanSpec{Work: record.Work},
	}
}
