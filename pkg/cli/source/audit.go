package source

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// Audit judges the whole hub, and returns the findings on the suspect works that the filter selects.
func (h *Hub) Audit(ctx context.Context) ([]*evidence.Finding, error) {
	findings, err := h.audit(ctx)
	if err != nil {
		return nil, err
	}
	scope, err := h.Scope(ctx)
	// What was there when a watch began may rightly go.
	if err == nil && !h.namesChecked {
		err, h.namesChecked = h.checkNames(), true
	}
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f *evidence.Finding) bool { return !scope.HasWork(f.Work) }), nil
}

func (h *Hub) audit(ctx context.Context) ([]*evidence.Finding, error) {
	if !h.complete() {
		// Works first: an Application that is made during the read must not be missed while its work is seen.
		if h.Load(ctx, orphan.Works); h.Store.Works.Err() == nil {
			h.Load(ctx, slices.Collect(maps.Keys(evidence.NewStore().Unread()))...)
		}
	}
	if err := h.Failed(orphan.Works, h.Store.Works.Err()); err != nil {
		return nil, err
	}
	// Without their CRD there are no Applications, and the verdict has a hold for that.
	if err := h.Store.Applications.Err(); err != nil && h.Store.Applications.Served() {
		return nil, h.Failed(orphan.Applications, err)
	}
	if !h.audited || h.watch != nil {
		h.findings, h.audited = h.Store.Audit(ctx, h.fetch, h.Now()), true
		for _, f := range h.findings {
			reword(f)
		}
	}
	return h.findings, ctx.Err()
}

// Gatherer reads from the Store where that is filled, and otherwise asks the API server.
func (h *Hub) Gatherer() *evidence.Gatherer {
	if h.gatherer == nil && h.complete() {
		h.gatherer = evidence.NewGatherer(h.Store.Source(h.fetch))
	} else if h.gatherer == nil {
		h.gatherer = evidence.NewGatherer(h.Client.Live(nil))
	}
	return h.gatherer
}

// judge gives the verdict on one work, or nil if that is gone. It reads only what that work needs,
// unless the breaker has a say and no manager tells its state.
func (h *Hub) judge(ctx context.Context, key types.NamespacedName) (*evidence.Finding, error) {
	if i := slices.IndexFunc(h.findings, func(f *evidence.Finding) bool { return f.Work.NamespacedName == key }); i >= 0 {
		return h.findings[i], nil
	}
	if h.files != nil && !h.audited {
		return h.judgeByAudit(ctx, key)
	}
	work, payload, err := h.fetch(ctx, key)
	if work == nil {
		return nil, h.Failed(orphan.Works, err)
	}
	f := &evidence.Finding{
		Case:     orphan.Case{Work: work, Payload: payload},
		Evidence: h.Gatherer().Gather(ctx, work, payload, nil),
		Record:   h.recordOf(ctx, work),
	}
	if f.Judge(h.Now()); h.audited || f.Verdict.Action == orphan.Unknown {
		return f, nil
	}

	breaker := slices.IndexFunc(f.Verdict.Checks, func(c orphan.Check) bool { return c.Name == "Breaker" })
	if breaker >= 0 {
		tally, known := h.Manager(ctx).tally(work.Application.Namespace)
		if !known {
			return h.judgeByAudit(ctx, key)
		}
		f.Evidence.Tally = tally
		if f.Judge(h.Now()); tally == (orphan.Tally{}) && f.Verdict.Checks[breaker].Outcome == orphan.Passes {
			f.Verdict.Checks[breaker].Finding = "The manager reports the breaker as closed"
		}
	}
	// Wave order and the budget depend on the cluster's other orphans, which the manager has in view.
	if r := f.Record; r != nil && f.Verdict.Action == orphan.Collect && (r.Status.Reason == v1alpha1.ReasonWaveOrder || r.Status.Reason == v1alpha1.ReasonBudget) {
		f.Verdict.Action, f.Verdict.Reason, f.Verdict.Message = orphan.Wait, r.Status.Reason, r.Status.Message
	}
	return f, nil
}

func (h *Hub) judgeByAudit(ctx context.Context, key types.NamespacedName) (*evidence.Finding, error) {
	if _, err := h.audit(ctx); err != nil {
		return nil, err
	}
	return h.judge(ctx, key)
}

// recordOf does without a record that it cannot read: that only adds the start of the grace period.
func (h *Hub) recordOf(ctx context.Context, work *propagation.Work) *orphan.Record {
	if h.complete() {
		return h.Store.RecordOf(work)
	}
	record := &v1alpha1.Orphan{}
	if h.Client.Get(ctx, orphan.RecordName(work), record) != nil || record.Spec.Work.UID != work.UID {
		return nil
	}
	return evidence.RecordOf(record)
}
