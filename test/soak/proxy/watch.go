package proxy

import (
	"context"
	"io"
	"net/url"
	"slices"
	"time"
)

// Everything stands for every resource.
const Everything = ""

// Covers says whether a choice, which is one resource or Everything, includes a resource.
func Covers(choice, resource string) bool { return choice == Everything || choice == resource }

type stall struct {
	resource string
	until    time.Time
}

// watch is the body of one open watch.
type watch struct {
	io.ReadCloser
	proxy    *Proxy
	resource string
	dropped  <-chan struct{}
	drop     func()
}

func (p *Proxy) track(ctx context.Context, drop func(), resource string, body io.ReadCloser) io.ReadCloser {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := &watch{ReadCloser: body, proxy: p, resource: resource, dropped: ctx.Done(), drop: drop}
	p.watches.Insert(w)
	return w
}

// Read holds back what it has read during a stall. A dropped watch loses that, and ends as if timed out.
func (w *watch) Read(buffer []byte) (int, error) {
	n, err := w.ReadCloser.Read(buffer)
	for {
		select {
		case <-w.dropped:
			return 0, io.EOF
		default:
		}
		if !w.proxy.stalled(w.resource) {
			return n, err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (w *watch) Close() error {
	w.proxy.mu.Lock()
	w.proxy.watches.Delete(w)
	w.proxy.mu.Unlock()
	return w.ReadCloser.Close()
}

func (p *Proxy) stalled(resource string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalls = slices.DeleteFunc(p.stalls, func(s *stall) bool { return time.Now().After(s.until) })
	return slices.ContainsFunc(p.stalls, func(s *stall) bool { return Covers(s.resource, resource) })
}

// Watching says whether a watch of that resource is open.
func (p *Proxy) Watching(resource string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.watches.UnsortedList(), func(w *watch) bool { return w.resource == resource })
}

// DelayWatches holds back a resource's events for a while. The watches stay open and look healthy.
// The result makes the delay end another period from when it is called.
func (p *Proxy) DelayWatches(resource string, period time.Duration) (endIn func(time.Duration)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &stall{resource, time.Now().Add(period)}
	p.stalls = append(p.stalls, s)
	return func(period time.Duration) {
		p.mu.Lock()
		defer p.mu.Unlock()
		s.until = time.Now().Add(period)
	}
}

// DropWatches closes a resource's watches. If they expire too, the client cannot resume and must list again.
func (p *Proxy) DropWatches(resource string, expire bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for w := range p.watches {
		if Covers(resource, w.resource) {
			w.drop()
			if expire {
				p.expired.Insert(w.resource)
			}
		}
	}
}

func (p *Proxy) hasExpired(resource string, query url.Values) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	expired := p.expired.Has(resource)
	p.expired.Delete(resource)
	return expired && query.Get("sendInitialEvents") != "true"
}
