package orphan

import (
	"fmt"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// Tally is the breaker's input for one hub namespace.
type Tally struct {
	// Unexplained counts the Unexplained orphans that are waiting, held or deleting.
	Unexplained int
	// Collected counts those collected within the breaker's window.
	Collected int
	// Works counts the existing works that name an Application in the namespace.
	Works        int
	Applications int
}

// Open reports whether so many Applications vanished that an accident is likelier than a wish.
// Collected orphans count as works too, or each deletion would raise the share of the rest.
func (t Tally) Open(s Settings) bool {
	n := t.Unexplained + t.Collected
	return n > s.BreakerMax ||
		n > s.BreakerMin && n*100 > s.BreakerPercent*(t.Works+t.Collected) ||
		n >= 2 && t.Applications == 0
}

func (t Tally) String() string {
	return fmt.Sprintf("%d of %d works are Unexplained (Applications left: %d)", t.Unexplained+t.Collected, t.Works+t.Collected, t.Applications)
}

// Tallied reports whether an orphan counts towards the breaker. One that is kept on purpose, or is
// not ours to judge, would otherwise hold the breaker open for good.
func Tallied(e *Evidence) bool {
	if _, _, failed := e.unread(Applications); failed || e.Application != nil || e.Work.Keep || e.Work.Oddity != "" {
		return false
	}
	if p := e.Payload; p != nil && (p.Keep || p.ReadOnly || p.Oddity != "") {
		return false
	}
	// A failed read must not lower the count.
	_, _, doubtful := e.unread(Placements, Recoveries)
	cause, _ := Cause(e)
	return doubtful || cause == v1alpha1.ReasonUnexplained
}
