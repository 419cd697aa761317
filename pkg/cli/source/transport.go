package source

import (
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"
)

// toleratedSkew covers the Date header's whole seconds and a slow answer.
const toleratedSkew = 5 * time.Second

// observer counts what is read, and learns the hub's clock: a laptop that is a minute off must not
// take a live manager for dead, nor a dead one for alive.
type observer struct {
	next http.RoundTripper
	hub  *Hub
}

func (h *Hub) observe(next http.RoundTripper) http.RoundTripper { return observer{next, h} }

func (o observer) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := o.next.RoundTrip(request)
	if err != nil {
		o.hub.outage.Store(&url.Error{URL: request.URL.String(), Err: err})
		return nil, err
	}
	o.hub.outage.Store(nil)
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		skew := time.Until(date)
		if skew.Abs() < toleratedSkew {
			skew = 0
		}
		o.hub.skew.Store(int64(skew))
	}
	response.Body = counted{response.Body, &o.hub.read}
	return response, nil
}

// Outage says why the hub cannot be reached just now, if so. A watch retries that without a word.
func (h *Hub) Outage() error {
	if err := h.outage.Load(); err != nil {
		return h.Failed("", err)
	}
	return nil
}

type counted struct {
	io.ReadCloser
	total *atomic.Int64
}

func (c counted) Read(buffer []byte) (int, error) {
	n, err := c.ReadCloser.Read(buffer)
	c.total.Add(int64(n))
	return n, err
}
