package evidence

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// Finding is the verdict on one work, with what it rests on.
type Finding struct {
	orphan.Case
	Evidence *orphan.Evidence
	// Record is the manager's record of the work, if there is one.
	Record *orphan.Record
}

// IsOrphan tells an orphan from a work that is in use, frozen, undecided, or being deleted with its Application.
func (f *Finding) IsOrphan() bool {
	switch f.Verdict.Action {
	case orphan.Keep, orphan.Unknown:
		return false
	case orphan.Leaving:
		return f.Record != nil
	}
	return true
}

// Suspect reports whether a work needs a closer look: its Application is known not to be served by
// it, or it is being deleted. While Applications cannot be read, no work is under suspicion.
func (s *Store) Suspect(work *propagation.Work) bool {
	if !work.Deleting.IsZero() {
		return true
	}
	return (s.Applications.Err() == nil || !s.Applications.Served()) && !work.Serves(s.Applications.Peek(work.Application))
}

// Collected counts, by hub namespace, the Unexplained orphans that are gone and still count towards
// the breaker. It also returns when the next one stops counting.
func (s *Store) Collected(now time.Time) (map[string]int, time.Time) {
	settings, counts := s.Settings(), map[string]int{}
	var next time.Time
	for _, record := range s.Records.Select(Query{Group: string(v1alpha1.ReasonUnexplained)}) {
		if until := record.TalliedUntil(settings); now.Before(until) && s.WorkOf(record) == nil {
			counts[record.Application.Namespace]++
			next = orphan.Earliest(next, until)
		}
	}
	return counts, next
}

// WorkOf returns the work that a record is about, or nil if that is gone.
func (s *Store) WorkOf(record *orphan.Record) *propagation.Work {
	if work := s.Works.Peek(record.WorkKey()); work != nil && work.UID == record.Work.UID {
		return work
	}
	return nil
}

// RecordOf returns the record of a work, or nil.
func (s *Store) RecordOf(work *propagation.Work) *orphan.Record {
	if record := s.Records.Peek(orphan.RecordName(work)); record != nil && record.Work.UID == work.UID {
		return record
	}
	return nil
}

// Tally completes the breaker's input for one hub namespace.
func (s *Store) Tally(namespace string, unexplained, collected int) orphan.Tally {
	return orphan.Tally{
		Unexplained: unexplained, Collected: collected,
		Works: s.Works.InGroup(namespace), Applications: s.Applications.InNamespace(namespace),
	}
}

// Audit judges every suspect work once, with the breaker, wave order and the budget, and returns
// the findings by cluster and name. Where the manager keeps records, their grace periods are shown.
func (s *Store) Audit(ctx context.Context, fetch Fetch, now time.Time) []*Finding {
	suspects := slices.DeleteFunc(s.Works.Select(Query{}), func(w *propagation.Work) bool { return !s.Suspect(w) })
	findings := make([]*Finding, len(suspects))
	gatherer := NewGatherer(s.Source(fetch))
	var group errgroup.Group
	group.SetLimit(parallelReads)
	for i, work := range suspects {
		group.Go(func() error {
			current, payload, err := fetch(ctx, work.NamespacedName)
			if err == nil && (current == nil || current.UID != work.UID) {
				return nil
			}
			work = cmp.Or(current, work)
			findings[i] = &Finding{
				Case:     orphan.Case{Work: work, Payload: payload},
				Evidence: gatherer.Gather(ctx, work, payload, err),
				Record:   s.RecordOf(work),
			}
			return nil
		})
	}
	_ = group.Wait() // A failed read is part of the evidence.
	findings = slices.DeleteFunc(findings, func(f *Finding) bool { return f == nil })

	unexplained := map[string]int{}
	for _, f := range findings {
		if (f.Work.Deleting.IsZero() || f.Record != nil) && orphan.Tallied(f.Evidence) {
			unexplained[f.Work.Application.Namespace]++
		}
	}
	collected, _ := s.Collected(now)
	byCluster := map[string][]*orphan.Case{}
	for _, f := range findings {
		namespace := f.Work.Application.Namespace
		f.Evidence.Tally = s.Tally(namespace, unexplained[namespace], collected[namespace])
		f.Judge(now)
		byCluster[f.Work.Namespace] = append(byCluster[f.Work.Namespace], &f.Case)
	}
	for _, cases := range byCluster {
		orphan.Order(cases, s.Settings(), now)
	}
	slices.SortFunc(findings, func(a, b *Finding) int {
		return cmp.Or(cmp.Compare(a.Work.Namespace, b.Work.Namespace), cmp.Compare(a.Work.Name, b.Work.Name))
	})
	return findings
}

// Judge gives the finding its verdict, as the manager that keeps its record would. The result is
// for display: the manager itself never takes a grace period from a record.
func (f *Finding) Judge(now time.Time) {
	if r := f.Record; r != nil {
		f.Evidence.Grace = r.Grace(f.Evidence.Settings)
		f.InFlight = f.Work.Deleting
	}
	f.Verdict = orphan.Judge(f.Evidence, now)
	if f.Verdict.Action == orphan.Leaving && f.Record != nil {
		f.Verdict = f.Record.Deleting().BlockedBy(f.Evidence.Report, f.Payload)
	}
}
