package sim

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/soak/proxy"
)

func saves(r *proxy.Request) bool {
	return r.Resource == "orphans" && r.Subresource == "" && bytes.Contains(r.Body, []byte(`saved"`))
}

func reads(r *proxy.Request) bool { return r.Verb == "get" || r.Verb == "list" }

// trap is a change that comes when the manager has already decided to delete a work.
type trap struct {
	work *work
	// bait makes the work collectable, and spring is the change.
	bait, spring change
	// resource is where the manager would learn of it. With a status code, reads of that fail.
	resource string
	code     int
}

// ambush springs a trap while the manager is saving its copy of the work, and keeps the change out of
// the watch: only a live read can save the work. If the manager does not come in time, the change is
// made anyway, so the plan holds either way.
func (s *story) ambush(t trap) {
	const period = 1500 * time.Millisecond
	var once sync.Once
	var sprung atomic.Bool
	var failure error
	var disarm func()

	s.append(Cue, change{fmt.Sprintf("lie in wait for the saved copy, with status %d for %s", t.code, t.resource), func(ctx context.Context, h *Hub) error {
		name := []byte(t.work.at.name)
		disarm = h.Proxy.Before(func(r *proxy.Request) int {
			if !saves(r) || r.Namespace != t.work.cluster || !bytes.Contains(r.Body, name) {
				return 0
			}
			h.api.RLock()
			defer h.api.RUnlock()
			once.Do(func() {
				h.Ambushes.Add(1)
				endIn := h.Proxy.DelayWatches(t.resource, lab.Timeout)
				failure = t.spring.do(ctx, h)
				endIn(period)
				if t.code != 0 {
					h.refuse(period, t.code, func(r *proxy.Request) bool { return reads(r) && r.Resource == t.resource })
				}
				sprung.Store(true)
			})
			return 0
		})
		return nil
	}})
	s.play(t.bait)
	s.wait(grace+movedGrace, 2*grace)
	s.append(Cue, change{"wait for the manager to come", await(func(*Hub) bool { return sprung.Load() })})
	s.play(change{t.spring.what, func(ctx context.Context, h *Hub) error {
		disarm()
		once.Do(func() { failure = t.spring.do(ctx, h) })
		return failure
	}})
}

// await pauses a story, or the faults, until the manager has done something, or until the hub runs out of patience.
func await(done func(*Hub) bool) action {
	return func(ctx context.Context, h *Hub) error {
		h.api.RUnlock()
		defer h.api.RLock()
		for end := time.Now().Add(h.Patience); ctx.Err() == nil && time.Now().Before(end) && !done(h); {
			time.Sleep(50 * time.Millisecond)
		}
		return ctx.Err()
	}
}
