package collector

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// maxExamples bounds the works that a Class names.
const maxExamples = 5

// Summary counts what the collector knows. It is exact at once, while Orphan objects may lag.
type Summary struct {
	// ReadOnly counts the frozen works that serve no Application.
	ReadOnly int
	// Classes are sorted by phase and reason.
	Classes []Class
	// Stuck counts the deletions that have outlasted the budget's stuckAfter.
	Stuck int
	// Breakers are the open ones, by hub namespace.
	Breakers map[string]orphan.Tally
}

// Class is the orphans of one phase and reason.
type Class struct {
	Phase  v1alpha1.Phase
	Reason v1alpha1.Reason
	Count  int
	// Examples are the first few of its works, by cluster and name.
	Examples []types.NamespacedName
}

// OnChange calls handler whenever the Summary may have changed. Handlers must not block.
func (c *Collector) OnChange(handler func()) { c.ledger.changed.Subscribe(handler) }

// Started reports whether every work has been looked at once.
func (c *Collector) Started() bool {
	c.ledger.mu.RLock()
	defer c.ledger.mu.RUnlock()
	return c.ledger.breakers != nil
}

// Summary returns nil until every work has been looked at once.
func (c *Collector) Summary() *Summary {
	c.ledger.mu.RLock()
	defer c.ledger.mu.RUnlock()
	if c.ledger.breakers == nil {
		return nil
	}
	summary := &Summary{Breakers: c.ledger.breakers}
	for _, s := range c.ledger.standings {
		switch {
		case s.verdict.Reason == v1alpha1.ReasonReadOnly:
			summary.ReadOnly++
		case s.verdict.Action != "" && s.verdict.Action != orphan.Keep:
			summary.add(s)
		}
	}
	return summary
}

func (s *Summary) add(orphaned *standing) {
	key := Class{Phase: orphaned.verdict.Phase(), Reason: orphaned.verdict.Reason}
	i, found := slices.BinarySearchFunc(s.Classes, key, func(a, b Class) int {
		return cmp.Or(cmp.Compare(a.Phase, b.Phase), cmp.Compare(a.Reason, b.Reason))
	})
	if !found {
		s.Classes = slices.Insert(s.Classes, i, key)
	}
	class, work := &s.Classes[i], orphaned.work.NamespacedName
	class.Count++
	if at, _ := slices.BinarySearchFunc(class.Examples, work, func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}); at < maxExamples {
		class.Examples = slices.Insert(class.Examples, at, work)[:min(class.Count, maxExamples)]
	}
	if orphaned.stuck {
		s.Stuck++
	}
}
