package collector

import (
	"context"
	"slices"

	"k8s.io/utils/ptr"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// catchUp is the live re-check of wave order and the breaker. They span many works, so the planner
// judges them from the cache, and a stalled watch would hide a higher wave's deletion or a mass one.
// It fails unless the Applications that they rest on are current, and the planner has seen them.
func (c *Collector) catchUp(ctx context.Context, d *deletion) error {
	counted := d.verdict.Reason == v1alpha1.ReasonUnexplained
	if !counted && !d.payload.Ordered() {
		return nil
	}
	if counted {
		if err := c.hub.ConfirmApplicationCount(ctx, c.store.Applications, d.work.Application.Namespace); err != nil {
			return err
		}
	}
	if d.payload.Ordered() {
		ahead := slices.DeleteFunc(c.store.Applications.Select(evidence.Query{Group: d.work.Namespace}), func(app *propagation.Application) bool {
			return app.Parent != d.payload.Parent || app.Parent == "" && app.Wave == nil || ptr.Deref(app.Wave, 0) <= ptr.Deref(d.payload.Wave, 0)
		})
		if err := c.hub.ConfirmApplications(ctx, ahead); err != nil {
			return err
		}
	}
	return c.planner.awaitRound(ctx)
}

// awaitRound returns once the ledger shows all the news that the planner had been sent before.
func (p *planner) awaitRound(ctx context.Context) error {
	done := make(chan struct{})
	// What is posted while the inbox is being read runs only after that round.
	p.inbox.post(func() { p.inbox.post(func() { close(done) }) })
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
