package collector

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// breakers keeps the breaker's counts for each hub namespace.
type breakers struct {
	store       *evidence.Store
	unexplained map[string]int
	collected   map[string]int
	// recent are the Unexplained works that this process collected. They count even where their
	// records were deleted, or have not reached the cache.
	recent     map[*propagation.Work]time.Time
	open       map[string]orphan.Tally
	nextExpiry time.Time
}

func newBreakers(store *evidence.Store) *breakers {
	return &breakers{store: store, unexplained: map[string]int{}, recent: map[*propagation.Work]time.Time{}}
}

// count makes a suspect count, or not.
func (b *breakers) count(s *suspect, tallied bool) {
	namespace := s.work.Application.Namespace
	switch {
	case tallied && !s.tallied:
		b.unexplained[namespace]++
	case !tallied && s.tallied:
		if b.unexplained[namespace]--; b.unexplained[namespace] == 0 {
			delete(b.unexplained, namespace)
		}
	}
	s.tallied = tallied
}

func (b *breakers) remember(work *propagation.Work, now time.Time) {
	b.recent[work] = now
}

func (b *breakers) tally(namespace string) orphan.Tally {
	return b.store.Tally(namespace, b.unexplained[namespace], b.collected[namespace])
}

// update returns the namespaces whose breaker has opened or closed. One with nothing left to hold
// does not show as open.
func (b *breakers) update(now time.Time) sets.Set[string] {
	settings := b.store.Settings()
	b.collected, b.nextExpiry = b.store.Collected(now)
	maps.DeleteFunc(b.recent, func(_ *propagation.Work, at time.Time) bool { return now.Sub(at) >= settings.BreakerWindow })
	for work, at := range b.recent {
		if record := b.store.RecordOf(work); record == nil || !now.Before(record.TalliedUntil(settings)) {
			b.collected[work.Application.Namespace]++
			b.nextExpiry = orphan.Earliest(b.nextExpiry, at.Add(settings.BreakerWindow))
		}
	}

	before := sets.KeySet(b.open)
	b.open = map[string]orphan.Tally{}
	for namespace := range b.unexplained {
		if tally := b.tally(namespace); tally.Open(settings) {
			b.open[namespace] = tally
		}
	}
	return before.SymmetricDifference(sets.KeySet(b.open))
}
