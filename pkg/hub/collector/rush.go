package collector

import (
	"context"
	"sync/atomic"
	"time"
)

// maxYield keeps a long rush from starving those who yield to it.
const maxYield = time.Second

// rush is the time in which the collector has work that somebody may be waiting for, as in a
// failover. Requests that can wait yield to it.
type rush struct {
	// over is nil outside a rush, and is closed when one ends.
	over atomic.Pointer[chan struct{}]
}

// set starts or ends a rush. Only one goroutine may call it.
func (r *rush) set(on bool) {
	switch over := r.over.Load(); {
	case on && over == nil:
		r.over.Store(new(make(chan struct{})))
	case !on && over != nil:
		r.over.Store(nil)
		close(*over)
	}
}

func (r *rush) yield(ctx context.Context) {
	if over := r.over.Load(); over != nil {
		select {
		case <-*over:
		case <-time.After(maxYield):
		case <-ctx.Done():
		}
	}
}

// Yield waits while the collector has urgent requests to make, and for a second at most.
func (c *Collector) Yield(ctx context.Context) { c.planner.rush.yield(ctx) }
