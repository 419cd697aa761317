package collector

import (
	"context"
	"sync"
)

// mailbox is a queue without a bound, so that neither the planner nor a watch ever waits for a worker.
type mailbox[T any] struct {
	mu    sync.Mutex
	items []T
	ready chan struct{}
}

func newMailbox[T any]() *mailbox[T] {
	return &mailbox[T]{ready: make(chan struct{}, 1)}
}

func (m *mailbox[T]) post(items ...T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.items = append(m.items, items...)
	m.signal()
}

func (m *mailbox[T]) signal() {
	if len(m.items) == 0 {
		m.items = nil
		return
	}
	select {
	case m.ready <- struct{}{}:
	default:
	}
}

// take removes up to limit items, without waiting.
func (m *mailbox[T]) take(limit int) []T {
	m.mu.Lock()
	defer m.mu.Unlock()
	n := min(limit, len(m.items))
	taken := m.items[:n:n]
	m.items = m.items[n:]
	m.signal()
	return taken
}

// serve hands batches of up to limit items to handle, until ctx ends.
func (m *mailbox[T]) serve(ctx context.Context, limit int, handle func([]T)) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-m.ready:
			if batch := m.take(limit); len(batch) > 0 {
				handle(batch)
			}
		}
	}
}
