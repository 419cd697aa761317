package proxy

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const works = "/apis/work.open-cluster-management.io/v1/manifestworks"

// start returns a proxy before a server that answers "event", and keeps a watch open after that.
func start(t *testing.T) (p *Proxy, get func(path string) *http.Response, served *atomic.Int64) {
	served = &atomic.Int64{}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		served.Add(1)
		_, _ = io.WriteString(w, "event")
		if r.URL.Query().Has("watch") {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
	}))
	t.Cleanup(upstream.Close)
	p = New(&url.URL{Scheme: "http", Host: upstream.Listener.Addr().String()}, upstream.Client().Transport)
	front := httptest.NewServer(p)
	t.Cleanup(front.Close)
	return p, func(path string) *http.Response {
		response, err := front.Client().Get(front.URL + path)
		if err != nil {
			t.Fatal(err)
		}
		return response
	}, served
}

func TestHooksAnswerBeforeOrAfterTheServer(t *testing.T) {
	p, get, served := start(t) //nolint:bodyclose // The test closes what get returns.
	expect := func(code int, total int64) {
		t.Helper()
		response := get(works)
		defer response.Body.Close()
		if response.StatusCode != code || served.Load() != total {
			t.Errorf("want %d with %d served, got %d with %d", code, total, response.StatusCode, served.Load())
		}
	}
	remove := p.Before(func(*Request) int { return http.StatusForbidden })
	expect(http.StatusForbidden, 0)
	remove()
	expect(http.StatusOK, 1)
	p.After(func(*Request) int { return http.StatusInternalServerError })
	expect(http.StatusInternalServerError, 2)
}

func TestDelayedWatchDeliversLate(t *testing.T) {
	p, get, _ := start(t) //nolint:bodyclose // The test closes what get returns.
	const delay = 200 * time.Millisecond
	began := time.Now()
	p.DelayWatches("manifestworks", delay)
	response := get(works + "?watch=true")
	defer response.Body.Close()
	if _, err := io.ReadFull(response.Body, make([]byte, len("event"))); err != nil || time.Since(began) < delay {
		t.Errorf("the event came after %s: %v", time.Since(began), err)
	}
}

func TestExpiredWatchLosesEventsAndCannotResume(t *testing.T) {
	p, get, _ := start(t) //nolint:bodyclose // The test closes what get returns.
	p.DelayWatches(Everything, time.Hour)
	first := get(works + "?watch=true")
	defer first.Body.Close()
	p.DropWatches("manifestworks", true)
	if body, err := io.ReadAll(first.Body); len(body) > 0 || err != nil {
		t.Errorf("the dropped watch gave %q, %v", body, err)
	}
	second := get(works + "?watch=true&resourceVersion=7")
	defer second.Body.Close()
	if body, _ := io.ReadAll(second.Body); !strings.Contains(string(body), `"reason":"Expired"`) {
		t.Errorf("the resumed watch gave %q", body)
	}
}
