package collector

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// dispatch applies wave order and the budget to one cluster, notes what has changed, and returns
// the works that are due.
func (p *planner) dispatch(cluster string, now time.Time) []*deletion {
	settings, suspects := p.store.Settings(), p.suspects[cluster]
	cases := make([]*orphan.Case, 0, len(suspects))
	for _, s := range suspects {
		cases = append(cases, s.asCase())
	}
	orphan.Order(cases, settings, now)
	ordered, nearlyDue := false, false
	for _, c := range cases {
		if action := c.Verdict.Action; c.Ordered() && action != orphan.Leaving && action != "" {
			ordered, nearlyDue = true, nearlyDue || action == orphan.Wait
		}
	}

	var due []*deletion
	var wake time.Time
	for _, c := range cases {
		s := suspects[c.Work.UID]
		// An unread work may be in a higher wave. An ordinary deletion is read for that reason alone.
		if ordered && c.Payload == nil {
			p.refresh(s, now, nearlyDue)
		}
		if c.Verdict.Action == orphan.Collect && s.claimed.IsZero() && s.retry.IsZero() && !s.pending {
			s.claimed = now
			due = append(due, p.claim(s, c.Verdict))
		}
		stuck := false
		if c.Verdict.Action == orphan.Leaving && !c.InFlight.IsZero() {
			at := c.InFlight.Add(settings.StuckAfter)
			if stuck = !now.Before(at); !stuck {
				wake = orphan.Earliest(wake, at)
			}
		}
		wake = orphan.Earliest(wake, s.due())
		if c.Verdict.Until.After(now) {
			wake = orphan.Earliest(wake, c.Verdict.Until)
		}
		p.note(s, &standing{
			work: s.work, verdict: c.Verdict, tally: s.tally, stuck: stuck,
			claimed: !s.claimed.IsZero(), confirmed: s.inspection != nil && s.inspection.confirmed,
		})
	}
	if p.wake[cluster] = wake; wake.IsZero() {
		delete(p.wake, cluster)
	}
	return due
}

// note queues a standing for the ledger, if it is news.
func (p *planner) note(s *suspect, next *standing) {
	if last := s.published; last != nil && last.same(next) {
		return
	}
	s.published = next
	p.changed[orphan.RecordName(s.work)] = next
}

func (s *standing) same(other *standing) bool {
	a, b := &s.verdict, &other.verdict
	return a.Action == b.Action && a.Reason == b.Reason && a.Cause == b.Cause && a.Message == b.Message && a.Grace == b.Grace &&
		s.tally == other.tally && s.claimed == other.claimed && s.confirmed == other.confirmed && s.stuck == other.stuck
}

// claim hands a suspect to the deleters, and says what their answer does to it.
func (p *planner) claim(s *suspect, verdict orphan.Verdict) *deletion {
	p.awaited++
	return &deletion{work: s.work, verdict: verdict, done: func(result outcome) {
		p.inbox.post(func() {
			p.awaited--
			now := time.Now()
			s.claimed, s.refusal = time.Time{}, result.refusal
			p.markStale(s)
			if result.deleted != nil {
				s.deleted, s.verdict, s.retry = now, *result.deleted, time.Time{}
				return
			}
			s.fail(now)
			if result.judged {
				// The API server knows better than the cache: its hold restarts the grace period too.
				s.verdict.Grace = result.refusal.Grace
			}
		})
	}}
}

// sortToShare puts the works of one set together, or those of one cluster if there are fewer of
// these, so that each round of live reads serves as many deletions as it can.
func sortToShare[T any](items []T, workOf func(T) *propagation.Work) {
	owners, clusters := sets.New[types.NamespacedName](), sets.New[string]()
	for _, item := range items {
		owners.Insert(workOf(item).Set)
		clusters.Insert(workOf(item).Namespace)
	}
	key := func(item T) string { return workOf(item).Namespace }
	if owners.Len() < clusters.Len() {
		key = func(item T) string { return workOf(item).Set.Name }
	}
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(key(a), key(b)) })
}
