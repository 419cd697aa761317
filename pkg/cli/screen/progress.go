package screen

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

// Progress shows state on a terminal, once a read takes more than a moment. Stop wipes it again.
func (s *Screen) Progress(state func() string) (stop func()) {
	if !s.terminal {
		return func() {}
	}
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		started, shown := time.Now(), 0
		for {
			select {
			case <-done:
				if shown > 0 {
					s.write("\r" + strings.Repeat(" ", shown) + "\r")
				}
				return
			case <-time.After(500 * time.Millisecond):
				line := fmt.Sprintf("%-*s", shown, fmt.Sprintf("%s (%s)", Clean(state()), time.Since(started).Truncate(time.Second)))
				shown = width(line)
				s.write("\r" + line)
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		running.Wait()
	})
}
