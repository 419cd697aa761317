package collector

import (
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// standing is the planner's last word on one suspect work. It never changes once published.
type standing struct {
	work *propagation.Work
	// verdict has no Action until the work has been judged.
	verdict orphan.Verdict
	tally   orphan.Tally
	// claimed is true from its hand-over to a deleter until that has reported back.
	claimed bool
	// confirmed is true once the API server has shown that the work serves no Application.
	confirmed bool
	stuck     bool
}

// ledger is what the planner shares with the other goroutines, by record name.
type ledger struct {
	mu        sync.RWMutex
	standings map[types.NamespacedName]*standing
	// breakers is nil until the first round has ended.
	breakers map[string]orphan.Tally
	changed  evidence.Signal
}

func newLedger() *ledger {
	return &ledger{standings: map[types.NamespacedName]*standing{}}
}

func (l *ledger) get(record types.NamespacedName) *standing {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.standings[record]
}

func (l *ledger) of(work *propagation.Work) *standing {
	if s := l.get(orphan.RecordName(work)); s != nil && s.work.UID == work.UID {
		return s
	}
	return nil
}

// stillDue returns the planner's newest word on a work, unless that is no longer Collect. Wave
// order and the breaker span many works, so only the planner can tell.
func (l *ledger) stillDue(work *propagation.Work) *standing {
	if s := l.of(work); s != nil && s.verdict.Action == orphan.Collect {
		return s
	}
	return nil
}

func (l *ledger) confirmed(work *propagation.Work) bool {
	s := l.of(work)
	return s != nil && s.confirmed
}

// publish applies one round's result. A nil standing removes one.
func (l *ledger) publish(changed map[types.NamespacedName]*standing, breakers map[string]orphan.Tally) {
	l.mu.Lock()
	news := len(changed) > 0 || l.breakers == nil || !maps.Equal(l.breakers, breakers)
	for record, s := range changed {
		if l.standings[record] = s; s == nil {
			delete(l.standings, record)
		}
	}
	l.breakers = breakers
	l.mu.Unlock()
	if news {
		l.changed.Notify()
	}
}
