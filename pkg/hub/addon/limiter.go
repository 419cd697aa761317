package addon

import (
	"context"

	"k8s.io/client-go/util/flowcontrol"
)

// Enabling a cluster takes about eight writes. This budget is the add-on's own, and is small so that
// enabling a whole fleet leaves the API server to others.
const (
	requestsPerSecond = 50
	requestBurst      = 100
)

// limiter holds each request until the budget allows it and yield has returned.
type limiter struct {
	flowcontrol.RateLimiter
	yield func(context.Context)
}

func newLimiter(yield func(context.Context)) limiter {
	return limiter{flowcontrol.NewTokenBucketRateLimiter(requestsPerSecond, requestBurst), yield}
}

// Wait is the one method that client-go's requests call.
func (l limiter) Wait(ctx context.Context) error {
	if err := l.RateLimiter.Wait(ctx); err != nil {
		return err
	}
	l.yield(ctx)
	return nil
}
