// Package fleet sums up the hub and its clusters' reports in the CollectionPolicy's status and in
// metrics, and marks the reports of silent agents.
package fleet

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/hub/collector"
	"open-cluster-management.io/gitops-gc/pkg/hub/teardown"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
	"open-cluster-management.io/gitops-gc/pkg/version"
)

const (
	// roundInterval is the least time between two summaries, and so between two writes of the status.
	roundInterval  = time.Second
	requestTimeout = 20 * time.Second
	maxRetryWait   = time.Minute
	// firstRoundPatience is how long the last leader's status stands in for the collector's first
	// round. Without it every restart would turn the conditions about orphans Unknown for a moment.
	firstRoundPatience = time.Minute
)

// Options configures a Reporter.
type Options struct {
	// Store is kept current by its owner.
	Store     *evidence.Store
	Hub       client.Client
	Collector *collector.Collector
	Teardown  *teardown.Controller
	// Lease is the leader's, or nil without leader election.
	Lease *v1alpha1.LeaseReference
	// CreatePolicy creates the policy, with the defaults, whenever there is none to hold the status.
	CreatePolicy bool
	// SilentAfter is how long an agent may go without writing its report.
	SilentAfter time.Duration
}

// Reporter keeps the summary current. Only the leader may run it.
type Reporter struct {
	Options
	exporter *exporter
	// changed holds a token while the summary may be out of date.
	changed chan struct{}
	// reread is set when the policy may have been replaced, and its status lost.
	reread atomic.Bool
}

// New returns a Reporter that acts once it is started, and registers its metrics.
func New(options Options, registry prometheus.Registerer) (*Reporter, error) {
	r := &Reporter{Options: options, exporter: newExporter(), changed: make(chan struct{}, 1)}
	return r, registry.Register(r.exporter)
}

// Start runs until ctx ends.
func (r *Reporter) Start(ctx context.Context) error {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithName("fleet"))
	if !r.Store.WaitSettled(ctx) {
		return nil
	}
	r.subscribe()
	defer r.exporter.latest.Store(nil)
	marks := &marker{
		hub: r.Hub, store: r.Store, silentAfter: r.SilentAfter,
		queue:  workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](time.Second, 5*time.Minute)),
		failed: r.exporter.writeFailures.WithLabelValues("ClusterReport").Inc,
	}
	summarized := make(chan struct{}, 1)
	var running sync.WaitGroup
	running.Go(func() { marks.run(ctx) })
	// The status is written apart, so that a hub which does not answer cannot freeze the metrics.
	running.Go(func() { r.publish(ctx, summarized) })
	defer running.Wait()

	for patience := time.Now().Add(firstRoundPatience); ; {
		s := r.summarize()
		if r.Store.Reports.Served() {
			marks.offer(s.unmarked)
		}
		if s.orphans == nil && len(s.unread) == 0 && s.now.Before(patience) {
			s.changesAt(patience)
		} else {
			r.exporter.latest.Store(s)
			signal(summarized)
		}
		var due <-chan time.Time
		if !s.next.IsZero() {
			due = time.After(time.Until(s.next))
		}
		if !sleep(ctx, roundInterval) {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-r.changed:
		case <-due:
		}
	}
}

func (r *Reporter) subscribe() {
	wake := func() { signal(r.changed) }
	reread := func() {
		r.reread.Store(true)
		wake()
	}
	r.Collector.OnChange(wake)
	r.Teardown.OnChange(wake)
	r.Store.OnStateChange(reread)
	r.Store.Policies.OnChange(func(_, _ *orphan.Settings) { reread() })
	r.Store.Clusters.OnChange(func(_, _ *orphan.Cluster) { wake() })
	r.Store.Addons.OnChange(func(_, _ *orphan.Addon) { wake() })
	r.Store.Reports.OnChange(func(_, _ *orphan.Report) { wake() })
	r.Store.Works.OnChange(func(old, current *propagation.Work) {
		if old == nil || current == nil {
			wake()
		}
	})
}

func (r *Reporter) summarize() *summary {
	all := evidence.Query{}
	s := summarize(facts{
		now: time.Now(), silentAfter: r.SilentAfter, settings: r.Store.Settings(), unread: r.Store.Unread(),
		works: r.Store.Works.Len(), orphans: r.Collector.Summary(), waits: r.Teardown.Waits(),
		clusters: r.Store.Clusters.Select(all), addons: r.Store.Addons.Select(all), reports: r.Store.Reports.Select(all),
	})
	s.status.Manager = v1alpha1.ManagerInfo{Version: version.Version, Lease: r.Lease}
	s.status.Conditions = append(s.status.Conditions, r.Teardown.Condition())
	return s
}

// publish writes each summary that it is told of, and tries again until a write succeeds.
func (r *Reporter) publish(ctx context.Context, summarized chan struct{}) {
	writer := statusWriter{hub: r.Hub, create: r.CreatePolicy}
	failures := r.exporter.writeFailures.WithLabelValues("CollectionPolicy")
	for pause := roundInterval; ; {
		select {
		case <-ctx.Done():
			return
		case <-summarized:
		}
		if r.reread.Swap(false) {
			writer.stored = nil
		}
		policies := r.Store.Policies
		if absent := policies.Err() == nil && policies.Peek(policyKey) == nil; absent && (!r.CreatePolicy || !policies.Served()) {
			continue
		}
		request, cancel := context.WithTimeout(ctx, requestTimeout)
		err := writer.write(request, &r.exporter.latest.Load().status)
		cancel()
		if err == nil || ctx.Err() != nil {
			pause = roundInterval
		} else {
			failures.Inc()
			log.FromContext(ctx).Error(err, "Cannot write the CollectionPolicy's status")
			pause = min(2*pause, maxRetryWait)
			signal(summarized)
		}
		sleep(ctx, pause)
	}
}

func signal(token chan<- struct{}) {
	select {
	case token <- struct{}{}:
	default:
	}
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
