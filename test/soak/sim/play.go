package sim

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

// backlog is how many steps may be waiting for their stories before the whole plan moves back.
const backlog = 128

// turn is a step that has been handed out.
type turn struct {
	Step
	// began is set before done is closed.
	began time.Time
	done  chan struct{}
}

// Play runs a plan, and tells of each step with the revision before it. Stories run side by side, so
// that a slow machine does not stretch one by the latency of the others. Each keeps its order and its pauses.
func (h *Hub) Play(ctx context.Context, plan Plan, tell func(revision int64, step Step)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(backlog)
	latest := map[string]*turn{}
	start := time.Now()
	for _, step := range plan {
		early := time.Until(start.Add(step.At))
		// To catch up on more than a moment would bunch the faults.
		start = start.Add(max(0, -early-200*time.Millisecond))
		if sleep(early)(ctx, h) != nil {
			break
		}
		previous, next := latest[step.Story], &turn{Step: step, done: make(chan struct{})}
		if step.Class != Fault {
			latest[step.Story] = next
		}
		group.Go(func() error { return h.take(ctx, previous, next, tell) })
		if step.first {
			<-next.done
		}
	}
	ended := ctx.Err()
	return cmp.Or(group.Wait(), ended)
}

func (h *Hub) take(ctx context.Context, previous, next *turn, tell func(int64, Step)) error {
	defer close(next.done)
	if previous != nil {
		<-previous.done
		if err := sleep(time.Until(previous.began.Add(next.At-previous.At)))(ctx, h); err != nil {
			return err
		}
	}
	h.api.RLock()
	defer h.api.RUnlock()
	next.began = time.Now()
	revision, err := h.Oracle.Revision(ctx)
	if err == nil {
		tell(revision, next.Step)
		err = next.do(ctx, h)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", next.Step, err)
	}
	return nil
}

// alone makes the stories wait for an action that takes the API away from them.
func alone(do action) action {
	return func(ctx context.Context, h *Hub) error {
		h.api.RUnlock()
		defer h.api.RLock()
		h.api.Lock()
		defer h.api.Unlock()
		return do(ctx, h)
	}
}
