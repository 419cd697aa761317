package collector

import (
	"context"
	"maps"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// planner keeps a verdict on every suspect. It works in rounds on one goroutine, and makes no
// request, so the breaker always counts the whole hub before any verdict relies on it.
type planner struct {
	store  *evidence.Store
	ledger *ledger
	// record asks the recorder to look at one Orphan.
	record func(types.NamespacedName)

	// inbox carries the other goroutines' news, as functions that run before the next round.
	inbox *mailbox[func()]
	// An inspection is urgent if a deletion may follow within seconds. It must not queue behind the
	// routine ones, of which one accident can make tens of thousands.
	urgent, routine *mailbox[*inspectRequest]
	deletions       *mailbox[*deletion]
	// awaited counts the urgent inspections and the deletions that have not reported back.
	awaited int
	rush    rush

	// suspects are held by cluster, and by their Application and their set.
	suspects map[string]map[types.UID]*suspect
	byOwner  map[types.NamespacedName]sets.Set[*suspect]
	// wake is when time alone calls for another look at a cluster.
	wake     map[string]time.Time
	breakers *breakers

	// What the next round must do. A dirty cluster is scanned and ordered; a stale suspect is judged.
	dirty         sets.Set[string]
	staleClusters sets.Set[string]
	staleOwners   sets.Set[types.NamespacedName]
	allStale      bool

	// What the current round hands on when it ends.
	changed   map[types.NamespacedName]*standing
	requested []*inspectRequest
}

func newPlanner(store *evidence.Store, ledger *ledger, record func(types.NamespacedName)) *planner {
	p := &planner{
		store: store, ledger: ledger, record: record,
		inbox: newMailbox[func()](), deletions: newMailbox[*deletion](),
		urgent: newMailbox[*inspectRequest](), routine: newMailbox[*inspectRequest](),
		suspects: map[string]map[types.UID]*suspect{}, byOwner: map[types.NamespacedName]sets.Set[*suspect]{},
		wake: map[string]time.Time{}, breakers: newBreakers(store),
	}
	p.reset()
	return p
}

func (p *planner) reset() {
	p.dirty, p.staleClusters, p.staleOwners = sets.New[string](), sets.New[string](), sets.New[types.NamespacedName]()
	p.allStale, p.changed, p.requested = false, map[types.NamespacedName]*standing{}, nil
}

func (p *planner) run(ctx context.Context) {
	var alarm <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.inbox.ready:
		case <-alarm:
		}
		for _, news := range p.inbox.take(math.MaxInt) {
			news()
		}
		now := time.Now()
		alarm = nil
		if next := p.round(ctx, now); !next.IsZero() {
			alarm = time.After(time.Until(next))
		}
		// In a mass event, news is then taken in larger helpings and most of the CPU is left to the workers.
		time.Sleep(min(3*time.Since(now), 100*time.Millisecond))
	}
}

// round brings every verdict up to date, and returns when time alone calls for the next one.
func (p *planner) round(ctx context.Context, now time.Time) time.Time {
	p.spread(now)
	for cluster := range p.dirty {
		p.scan(cluster, now)
	}

	hearing := newHearing(p, now)
	hearing.gather(ctx)
	// A breaker that opened or closed changes verdicts that nothing else has touched.
	if flipped := p.breakers.update(now); len(flipped) > 0 {
		for _, suspects := range p.suspects {
			for _, s := range suspects {
				if flipped.Has(s.work.Application.Namespace) {
					p.markStale(s)
				}
			}
		}
		hearing.gather(ctx)
	}
	hearing.judge()

	var due []*deletion
	for cluster := range p.dirty {
		due = append(due, p.dispatch(cluster, now)...)
	}
	p.ledger.publish(p.changed, maps.Clone(p.breakers.open))
	for record := range p.changed {
		p.record(record)
	}
	p.rush.set(p.awaited > 0)
	p.postInspections()
	sortToShare(due, func(d *deletion) *propagation.Work { return d.work })
	p.deletions.post(due...)
	p.reset()

	next := p.breakers.nextExpiry
	for _, at := range p.wake {
		next = orphan.Earliest(next, at)
	}
	return next
}

// spread turns the marks on clusters and owners, and the passing of time, into stale suspects.
func (p *planner) spread(now time.Time) {
	if p.allStale {
		p.staleClusters.Insert(sets.KeySet(p.suspects).UnsortedList()...)
	}
	for cluster := range p.staleClusters {
		p.dirty.Insert(cluster)
		for _, s := range p.suspects[cluster] {
			s.stale = true
		}
	}
	for owner := range p.staleOwners {
		for s := range p.byOwner[owner] {
			p.markStale(s)
		}
	}
	for cluster, at := range p.wake {
		if !at.After(now) {
			p.dirty.Insert(cluster)
		}
	}
}

// scan matches a cluster's suspects to its works.
func (p *planner) scan(cluster string, now time.Time) {
	blind := p.store.Applications.Err() != nil
	current := sets.New[types.UID]()
	for _, work := range p.store.Works.Select(evidence.Query{Namespace: cluster}) {
		s := p.suspects[cluster][work.UID]
		// While Applications cannot be read, known orphans stay on the books, as held.
		if !p.store.Suspect(work) && (s == nil || !blind && s.claimed.IsZero() && s.deleted.IsZero()) && (!blind || p.store.RecordOf(work) == nil) {
			continue
		}
		current.Insert(work.UID)
		switch {
		case s == nil:
			p.track(&suspect{work: work, stale: true})
		case s.work.Application != work.Application || s.work.Set != work.Set:
			p.untrack(s)
			s.work, s.stale, s.inspection, s.verdict.Grace = work, true, nil, orphan.Grace{}
			p.track(s)
		case s.work != work || !s.due().IsZero() && !s.due().After(now):
			s.work, s.stale = work, true
		}
	}
	for uid, s := range p.suspects[cluster] {
		if !current.Has(uid) && s.claimed.IsZero() {
			if s.tallied && !s.deleted.IsZero() {
				p.breakers.remember(s.work, now)
			}
			p.untrack(s)
			p.changed[orphan.RecordName(s.work)] = nil
		}
	}
}

func owners(work *propagation.Work) []types.NamespacedName {
	return []types.NamespacedName{work.Application, work.Set}
}

func (p *planner) track(s *suspect) {
	if p.suspects[s.work.Namespace] == nil {
		p.suspects[s.work.Namespace] = map[types.UID]*suspect{}
	}
	p.suspects[s.work.Namespace][s.work.UID] = s
	for _, owner := range owners(s.work) {
		if p.byOwner[owner] == nil {
			p.byOwner[owner] = sets.New[*suspect]()
		}
		p.byOwner[owner].Insert(s)
	}
}

func (p *planner) untrack(s *suspect) {
	p.breakers.count(s, false)
	if delete(p.suspects[s.work.Namespace], s.work.UID); len(p.suspects[s.work.Namespace]) == 0 {
		delete(p.suspects, s.work.Namespace)
	}
	for _, owner := range owners(s.work) {
		if p.byOwner[owner].Delete(s).Len() == 0 {
			delete(p.byOwner, owner)
		}
	}
}
