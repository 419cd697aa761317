package collector

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// hearing judges the stale suspects of one round, from the store and their inspections.
type hearing struct {
	*planner
	now        time.Time
	gatherer   *evidence.Gatherer
	evidence   map[*suspect]*orphan.Evidence
	successors map[types.NamespacedName]*orphan.Successor
}

func newHearing(p *planner, now time.Time) *hearing {
	h := &hearing{planner: p, now: now, evidence: map[*suspect]*orphan.Evidence{}, successors: map[types.NamespacedName]*orphan.Successor{}}
	h.gatherer = evidence.NewGatherer(p.store.Source(h.successor))
	return h
}

func (h *hearing) successor(_ context.Context, key types.NamespacedName) (*propagation.Work, *propagation.Payload, error) {
	if s := h.successors[key]; s != nil {
		return s.Work, s.Payload, nil
	}
	return nil, nil, nil
}

// gather collects the evidence on every stale suspect, and counts it for the breaker. One that
// awaits its inspection counts already.
func (h *hearing) gather(ctx context.Context) {
	for cluster := range h.dirty {
		for _, s := range h.suspects[cluster] {
			if !s.stale {
				continue
			}
			s.stale = false
			if !s.retry.After(h.now) {
				s.retry = time.Time{}
			}
			if s.leaving() {
				h.follow(s)
				continue
			}
			err := h.store.Works.Err()
			if seen := s.inspection; seen != nil {
				err = cmp.Or(err, seen.err)
				if seen.successor != nil {
					h.successors[seen.successor.Work.NamespacedName] = seen.successor
				}
			}
			e := h.gatherer.Gather(ctx, s.work, s.payload(), err)
			h.refresh(s, h.now, orphan.Urgent(e))
			h.breakers.count(s, orphan.Tallied(e) && (s.inspection == nil || !s.inspection.serving))
			h.evidence[s] = e
		}
	}
}

// follow gives the verdict on a work that is being deleted. One that was never on record as an
// orphan is an ordinary deletion: it gets no verdict, and matters only to wave order.
func (h *hearing) follow(s *suspect) {
	record := h.store.RecordOf(s.work)
	switch {
	case !s.deleted.IsZero():
		s.verdict = orphan.Deleting(s.verdict.Reason, s.verdict.Cause)
	case !s.claimed.IsZero():
		return
	case record != nil:
		s.verdict = record.Deleting()
		h.breakers.count(s, record.SavedCause == v1alpha1.ReasonUnexplained)
	default:
		s.verdict = orphan.Verdict{}
		h.breakers.count(s, false)
		return
	}
	if s.payload() == nil {
		h.refresh(s, h.now, false)
	}
	report := h.store.Reports.Peek(types.NamespacedName{Namespace: s.work.Namespace, Name: v1alpha1.ReportName})
	s.verdict = s.verdict.BlockedBy(report, s.payload())
}

func (h *hearing) judge() {
	for s, e := range h.evidence {
		switch {
		case s.pending:
			s.verdict.Until = time.Time{}
			continue
		case s.inspection.serving:
			s.verdict = orphan.Verdict{Action: orphan.Keep, Reason: v1alpha1.ReasonInUse}
			continue
		}
		// No grace period may run on the watch's word alone, since a stalled watch lacks new Applications.
		// The breaker has counted the work all the same.
		if err := s.inspection.applicationErr; errors.Is(err, evidence.ErrNotServed) {
			e.Hub.ArgoCDMissing = true
		} else if err != nil {
			e.Unread[orphan.Applications] = evidence.FailureOf(err)
		}
		s.tally = h.breakers.tally(s.work.Application.Namespace)
		e.Tally, e.Grace = s.tally, s.verdict.Grace
		s.verdict = orphan.Judge(e, h.now)
		s.verdict.Checks = nil
		// The cache has caught up with whatever made the last attempt fail.
		if s.verdict.Action != orphan.Wait && s.verdict.Action != orphan.Collect && s.inspection.settled() {
			s.refusal, s.retry, s.failures = nil, time.Time{}, 0
		}
	}
}
