package collector

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// basis is the cached state that an inspection was asked for. When it changes, another is due.
type basis struct {
	generation int64
	// version is set only where the work's status matters, or each status update would cost a read.
	version          string
	successor        types.NamespacedName
	successorVersion string
}

// inspection is what the API server said about a suspect.
type inspection struct {
	basis     basis
	payload   *propagation.Payload
	successor *orphan.Successor
	// err is set when a work cannot be read, and applicationErr when the Application cannot.
	err, applicationErr error
	// leaving is true when the work is gone or going, which the watch has yet to show.
	leaving bool
	// serving is true when the work does serve its Application, which the watch has yet to show.
	serving bool
	// confirmed is true when it does not.
	confirmed bool
}

// settled reports whether the answer stands until its basis changes. Any other is asked for again.
func (i *inspection) settled() bool {
	return i.err == nil && i.applicationErr == nil && !i.serving
}

type inspectRequest struct {
	work  *propagation.Work
	basis basis
	done  func(*inspection)
	// urgent belongs to the planner.
	urgent bool
	// taken is set by the first inspector to get it: one that turns urgent is in both queues.
	taken atomic.Bool
}

func (p *planner) basisOf(s *suspect) basis {
	b := basis{generation: s.work.Generation}
	if payload := s.payload(); payload != nil && payload.Orphaning {
		b.version = s.work.ResourceVersion
	}
	if app := p.store.Applications.Peek(s.work.Application); app != nil && !s.leaving() {
		if successor := p.store.Works.Peek(app.Work()); successor != nil {
			b.successor, b.successorVersion = successor.NamespacedName, successor.ResourceVersion
		}
	}
	return b
}

// refresh asks for an inspection unless the last one is still good, and marks the suspect as
// pending until then.
func (p *planner) refresh(s *suspect, now time.Time, urgent bool) {
	b, last := p.basisOf(s), s.inspection
	s.pending = s.request != nil || last == nil || last.basis != b || !last.settled() && !now.Before(s.retry)
	if !s.pending || s.request != nil && (s.request.urgent || !urgent) {
		return
	}
	if s.request == nil {
		s.request = &inspectRequest{work: s.work, basis: b, done: func(result *inspection) {
			p.inbox.post(func() { p.inspected(s, result) })
		}}
	}
	if s.request.urgent = urgent; urgent {
		p.awaited++
	}
	p.requested = append(p.requested, s.request)
}

func (p *planner) inspected(s *suspect, result *inspection) {
	if s.request.urgent {
		p.awaited--
	}
	if s.request, s.inspection = nil, result; !result.settled() {
		s.fail(time.Now())
	}
	p.markStale(s)
}

func (p *planner) postInspections() {
	sortToShare(p.requested, func(r *inspectRequest) *propagation.Work { return r.work })
	for _, request := range p.requested {
		if request.urgent {
			p.urgent.post(request)
		} else {
			p.routine.post(request)
		}
	}
}

func (c *Collector) inspect(ctx context.Context, queue *mailbox[*inspectRequest], yield func(context.Context)) {
	queue.serve(ctx, 1, func(requests []*inspectRequest) {
		yield(ctx)
		if request := requests[0]; !request.taken.Swap(true) {
			ctx, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			request.done(c.look(ctx, request.work, request.basis))
		}
	})
}

// look reads the Application before the work. The producers delete a work before they let its
// Application go, so in this order an ordinary deletion is never taken for a leak.
func (c *Collector) look(ctx context.Context, cached *propagation.Work, b basis) *inspection {
	result := &inspection{basis: b}
	switch app, err := c.hub.Application(ctx, cached.Application); {
	case err == nil || errors.Is(err, evidence.ErrNotServed) && !c.store.Applications.Served():
		result.serving = cached.Deleting.IsZero() && cached.Serves(app)
		result.confirmed = !cached.Serves(app)
	case cached.Deleting.IsZero():
		result.applicationErr = err
	}
	read, err := c.copies.inspect(ctx, cached.NamespacedName)
	work, payload := read.work, read.payload
	switch {
	case err != nil:
		result.err = err
		return result
	case work == nil || work.UID != cached.UID:
		result.leaving = true
		return result
	}
	result.payload, result.leaving = payload, !work.Deleting.IsZero()
	if b.successor.Name != "" {
		if work, payload, result.err = c.hub.Fetch(ctx, b.successor); work != nil {
			result.successor = &orphan.Successor{Work: work, Payload: payload}
		}
	}
	return result
}
