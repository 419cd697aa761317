package collector

import (
	"cmp"

	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// subscribe tells the planner which verdicts each change in the store can touch.
func (p *planner) subscribe() {
	s := p.store
	on(p, s.Works, func(w *propagation.Work) {
		p.dirty.Insert(w.Namespace)
		p.markDependents(w.Application)
	})
	on(p, s.Applications, func(a *propagation.Application) {
		p.markCluster(a.Cluster)
		p.markDependents(a.NamespacedName)
	})
	on(p, s.Sets, func(set *orphan.Set) { p.markDependents(set.NamespacedName) })
	on(p, s.Clusters, func(c *orphan.Cluster) { p.markCluster(c.Name) })
	on(p, s.Addons, func(a *orphan.Addon) { p.markCluster(a.Cluster) })
	on(p, s.Reports, func(r *orphan.Report) { p.markCluster(r.Cluster) })
	on(p, s.Records, func(r *orphan.Record) {
		if leaving := p.suspects[r.Namespace][r.Work.UID]; leaving != nil && leaving.leaving() {
			p.markStale(leaving)
		}
	})
	on(p, s.Namespaces, func(n *evidence.Presence) { p.allStale = p.allStale || s.Works.InGroup(n.Name) > 0 })
	on(p, s.CRDs, func(crd *evidence.Presence) { p.allStale = p.allStale || crd.Name == string(orphan.Applications) })

	// These are rare, or cheap while there are few suspects, and tracing them to their sets is not.
	onAny(p, s.Decisions)
	onAny(p, s.Placements)
	onAny(p, s.Recoveries)
	onAny(p, s.ConfigMaps)
	onAny(p, s.HubRestores)
	onAny(p, s.VeleroRestores)
	onAny(p, s.Policies)

	rescan := func() {
		p.inbox.post(func() {
			p.allStale = true
			for _, work := range s.Works.Select(evidence.Query{}) {
				p.dirty.Insert(work.Namespace)
			}
		})
	}
	s.OnStateChange(rescan)
	rescan()
}

// on runs mark in the planner's goroutine for a fact as it was, and as it is.
func on[T any](p *planner, cache *evidence.Cache[T], mark func(*T)) {
	cache.OnChange(func(old, current *T) {
		p.inbox.post(func() {
			mark(cmp.Or(old, current))
			mark(cmp.Or(current, old))
		})
	})
}

func onAny[T any](p *planner, cache *evidence.Cache[T]) {
	on(p, cache, func(*T) { p.allStale = true })
}

func (p *planner) markStale(s *suspect) {
	s.stale = true
	p.dirty.Insert(s.work.Namespace)
}

func (p *planner) markCluster(cluster string) {
	if cluster != "" {
		p.staleClusters.Insert(cluster)
	}
}

// markDependents marks the suspects of an Application or a set.
func (p *planner) markDependents(owner types.NamespacedName) {
	p.staleOwners.Insert(owner)
}
