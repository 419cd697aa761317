package collector

import (
	"time"

	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// suspect is a work that serves no Application, or is being deleted. Only the planner touches it.
//
// Its grace period lives here and nowhere else. A restart therefore starts it again, and no stored
// object, restored or edited, can shorten it.
type suspect struct {
	work *propagation.Work
	// stale asks for a new verdict in this round.
	stale bool
	// verdict is the last one, before wave order and the budget.
	verdict orphan.Verdict
	tally   orphan.Tally
	tallied bool

	inspection *inspection
	// request is the inspection that is under way.
	request *inspectRequest
	// pending is true while the inspection is missing or out of date. The last verdict stays, and
	// nothing is deleted on it.
	pending bool

	// claimed is since when a deleter has had it.
	claimed time.Time
	// deleted is when our DELETE succeeded.
	deleted time.Time
	// refusal is why the last attempt deleted nothing. It stands in for the verdict until retry.
	refusal  *orphan.Verdict
	retry    time.Time
	failures int

	published *standing
}

func (s *suspect) payload() *propagation.Payload {
	if s.inspection == nil {
		return nil
	}
	return s.inspection.payload
}

// leaving reports whether somebody has asked for the work's deletion.
func (s *suspect) leaving() bool {
	return !s.deleted.IsZero() || !s.work.Deleting.IsZero() || s.inspection != nil && s.inspection.leaving
}

// fail puts off the next attempt, for longer each time in a row.
func (s *suspect) fail(now time.Time) {
	s.retry = now.Add(min(100*time.Millisecond<<min(s.failures, 10), 30*time.Second))
	s.failures++
}

// due is when time alone calls for a new verdict, or zero.
func (s *suspect) due() time.Time {
	return orphan.Earliest(s.verdict.Until, s.retry)
}

// asCase is the suspect as wave order and the budget see it.
func (s *suspect) asCase() *orphan.Case {
	c := &orphan.Case{Work: s.work, Payload: s.payload(), Verdict: s.verdict, InFlight: s.claimed}
	switch {
	case !s.deleted.IsZero():
		c.InFlight = s.deleted
	case s.verdict.Action == orphan.Leaving:
		c.InFlight = s.work.Deleting
	case s.refusal != nil && !s.retry.IsZero():
		c.Verdict = *s.refusal
	}
	return c
}
