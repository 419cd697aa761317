package source

import (
	"context"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

const (
	// watchPause lets a burst of changes end in one refresh.
	watchPause = time.Second
	// watchTick shows what time alone changes: a grace period that ends, or an agent that falls silent.
	watchTick = 10 * time.Second
)

// watch keeps whole objects for as long as the Store shows no change to them.
type watch struct {
	mu       sync.Mutex
	payloads map[*propagation.Work]*propagation.Payload
	reports  map[string]*Report
	digests  map[string]*orphan.Report
}

// Watch calls refresh at once and after every change to these resources, or to any if none is given,
// until ctx ends or refresh fails.
func (h *Hub) Watch(ctx context.Context, only []orphan.Resource, refresh func() error) error {
	// A watch would wait for a hub that is not there.
	probe, done := context.WithTimeout(ctx, time.Minute)
	defer done()
	if _, err := h.Policy(probe); h.Outage() != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := h.Store
	w := &watch{payloads: map[*propagation.Work]*propagation.Payload{}}
	h.watch, h.fetch = w, h.fetchWatched

	changed := make(chan struct{}, 1)
	notify := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	s.OnStateChange(notify)
	s.Works.OnChange(func(old, current *propagation.Work) {
		w.mu.Lock()
		delete(w.payloads, old)
		w.mu.Unlock()
		// Status feedback rewrites works in use all the time.
		if old == nil || current == nil || s.Suspect(current) {
			notify()
		}
	})
	onChange(s.Applications, notify)
	onChange(s.Sets, notify)
	onChange(s.Decisions, notify)
	onChange(s.Clusters, notify)
	onChange(s.Addons, notify)
	onChange(s.Reports, notify)
	onChange(s.Policies, notify)
	onChange(s.Records, notify)
	go s.Watch(ctx, h.Client, only...)

	for tick := watchTick; s.WaitSettled(ctx); {
		if err := refresh(); err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(tick):
			tick = watchTick
		case <-changed:
			// The manager's summary follows a change a moment later.
			tick = 2 * watchPause
			time.Sleep(watchPause)
		}
	}
	return nil
}

func onChange[T any](cache *evidence.Cache[T], notify func()) {
	cache.OnChange(func(_, _ *T) { notify() })
}

func (h *Hub) fetchWatched(ctx context.Context, key types.NamespacedName) (*propagation.Work, *propagation.Payload, error) {
	w, seen := h.watch, h.Store.Works.Peek(key)
	w.mu.Lock()
	payload := w.payloads[seen]
	w.mu.Unlock()
	if payload != nil || seen == nil {
		return seen, payload, nil
	}
	work, payload, err := h.Client.Fetch(ctx, key)
	if work != nil && work.ResourceVersion == seen.ResourceVersion {
		w.mu.Lock()
		w.payloads[seen] = payload
		w.mu.Unlock()
	}
	return work, payload, err
}

// watchedReports lists all reports once, and after that reads only those that changed.
func (h *Hub) watchedReports(ctx context.Context) (_ map[string]*Report, err error) {
	if err := h.Failed(orphan.Reports, h.Store.Reports.Err()); err != nil {
		return nil, err
	}
	w, digests := h.watch, map[string]*orphan.Report{}
	for _, digest := range h.Store.Reports.Select(evidence.Query{}) {
		digests[digest.Cluster] = digest
	}
	if w.digests == nil {
		if w.reports, err = h.listReports(ctx, ""); err != nil {
			return nil, err
		}
		w.digests = digests
	}
	for cluster, digest := range digests {
		if w.digests[cluster] != digest {
			fresh, err := h.listReports(ctx, cluster)
			if err != nil {
				return nil, err
			}
			maps.Copy(w.reports, fresh)
		}
	}
	maps.DeleteFunc(w.reports, func(cluster string, _ *Report) bool { return digests[cluster] == nil })
	w.digests = digests
	return w.reports, nil
}
