package collector

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

const (
	// batchSize is how many deletions share the live reads of their hub, sets and decisions.
	batchSize = 256
	// batchWorkers is how many of a batch have a request under way.
	batchWorkers = 16
	// evidenceLifetime is how long live reads may back a deletion. A slow API server gets a retry
	// with new reads, not a deletion on old ones.
	evidenceLifetime = 5 * time.Second
)

var (
	deletionsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "gitopsgc_deletions_total", Help: "ManifestWorks that the collector deleted.",
	}, []string{"reason"})
	refusalsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "gitopsgc_deletions_refused_total", Help: "Deletions that were due, and that the live re-check or a failed request stopped.",
	}, []string{"reason"})
)

// deletion is a work that the planner found due.
type deletion struct {
	// work is from the cache at first, and from the API server once it is saved.
	work    *propagation.Work
	payload *propagation.Payload
	verdict orphan.Verdict
	done    func(outcome)
}

// outcome is a deleter's answer. The zero value asks for another try, after something has changed.
type outcome struct {
	deleted *orphan.Verdict
	refusal *orphan.Verdict
	// judged is true when the refusal is the verdict on live reads.
	judged bool
}

func failure(verb string, resource orphan.Resource, err error) outcome {
	return outcome{refusal: new(orphan.Refusal(verb, resource, evidence.FailureOf(err)))}
}

// collect is the one path that deletes. All copies of a batch are saved before its first live read,
// so that the reads which the batch shares are newer than every copy.
func (c *Collector) collect(ctx context.Context) {
	c.planner.deletions.serve(ctx, batchSize, func(batch []*deletion) {
		saving, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		inParallel(batch, func(d *deletion) {
			if result, saved := c.prepare(saving, d); !saved {
				finish(ctx, d, result)
			}
		})
		batch = slices.DeleteFunc(batch, func(d *deletion) bool { return d.payload == nil })

		hints := &evidence.Hints{Store: c.store, Orphaned: c.ledger.confirmed, Bulk: len(batch) > batchWorkers}
		// A batch that outlives its evidence goes on with new reads.
		for len(batch) > 0 && ctx.Err() == nil {
			batch = c.deleteSome(ctx, batch, hints)
		}
	})
}

// deleteSome starts deletions for as long as the reads that they share are young, and returns the rest.
func (c *Collector) deleteSome(ctx context.Context, batch []*deletion, hints *evidence.Hints) []*deletion {
	started := time.Now()
	reading, cancel := context.WithTimeout(ctx, evidenceLifetime)
	defer cancel()
	gatherer := evidence.NewGatherer(c.hub.Live(hints))
	var group errgroup.Group
	group.SetLimit(batchWorkers)
	for len(batch) > 0 && time.Since(started) < evidenceLifetime/5 {
		d := batch[0]
		batch = batch[1:]
		group.Go(func() error {
			finish(ctx, d, c.recheckAndDelete(reading, gatherer, d))
			return nil
		})
	}
	_ = group.Wait() // Each deletion reports its own outcome.
	return batch
}

// prepare reads the work and saves its copy.
func (c *Collector) prepare(ctx context.Context, d *deletion) (result outcome, saved bool) {
	if c.ledger.stillDue(d.work) == nil {
		return outcome{}, false
	}
	read, err := c.copies.take(ctx, d.work)
	if err != nil {
		return failure("read", orphan.Works, err), false
	}
	work := read.work
	// Wave order and the grace period were worked out for the cached work, and hold only for that.
	if work == nil || work.UID != d.work.UID || work.Generation != d.work.Generation || work.Application != d.work.Application || !work.Deleting.IsZero() {
		return outcome{}, false
	}
	if err := c.save(ctx, work, read.restorable, d.verdict); err != nil {
		return failure("save the copy in", orphan.Records, err), false
	}
	d.work, d.payload = work, read.payload
	return outcome{}, true
}

// recheckAndDelete does not read the work again: the DELETE's preconditions fail unless it is
// still exactly the one that was saved and judged.
func (c *Collector) recheckAndDelete(ctx context.Context, gatherer *evidence.Gatherer, d *deletion) outcome {
	if err := c.catchUp(ctx, d); err != nil {
		return failure("read", orphan.Applications, err)
	}
	gatherer.Warm(ctx, d.work, d.payload)
	e := gatherer.Gather(ctx, d.work, d.payload, nil)
	planned := c.ledger.stillDue(d.work)
	if planned == nil {
		return outcome{}
	}
	e.Tally, e.Grace = planned.tally, planned.verdict.Grace
	verdict := orphan.Judge(e, time.Now())
	verdict.Checks = nil
	switch {
	case verdict.Action != orphan.Collect:
		return outcome{refusal: &verdict, judged: true}
	case verdict.Cause != d.verdict.Cause:
		// The breaker and the saved copy went by the other cause.
		return outcome{}
	}
	switch err := c.hub.DeleteWork(ctx, d.work); {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return outcome{}
	case err != nil:
		return failure("delete", orphan.Works, err)
	}
	return outcome{deleted: &verdict}
}

func finish(ctx context.Context, d *deletion, result outcome) {
	logger := log.FromContext(ctx).WithValues("cluster", d.work.Namespace, "work", d.work.Name, "uid", d.work.UID)
	switch {
	case result.deleted != nil:
		deletionsTotal.WithLabelValues(string(result.deleted.Reason)).Inc()
		logger.Info("Deleted an orphaned work", "reason", result.deleted.Reason, "application", d.work.Application.String())
	case result.refusal != nil && ctx.Err() == nil:
		refusalsTotal.WithLabelValues(string(result.refusal.Reason)).Inc()
		logger.Info("Did not delete a work that was due", "reason", result.refusal.Reason, "message", result.refusal.Message)
	}
	d.done(result)
}

func inParallel(batch []*deletion, step func(*deletion)) {
	var group errgroup.Group
	group.SetLimit(batchWorkers)
	for _, d := range batch {
		group.Go(func() error {
			step(d)
			return nil
		})
	}
	_ = group.Wait() // Each deletion reports its own outcome.
}
