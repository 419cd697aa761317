package evidence

import "sync"

// Signal tells its handlers that something has changed. The zero value is ready, and safe for
// concurrent use.
type Signal struct {
	mu       sync.Mutex
	handlers []func()
}

// Subscribe adds a handler, which must not block.
func (s *Signal) Subscribe(handler func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers = append(s.handlers, handler)
}

// Notify calls every handler. The caller must hold no lock that a handler might take.
func (s *Signal) Notify() {
	s.mu.Lock()
	handlers := s.handlers
	s.mu.Unlock()
	for _, handler := range handlers {
		handler()
	}
}
