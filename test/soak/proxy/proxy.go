// Package proxy stands between the manager and the API server, on loopback, and injects faults.
package proxy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// Request is one of the manager's requests.
type Request struct {
	*request.RequestInfo
	Body []byte
}

// Hook sees a request. It may block, and it returns a status code to answer with, or 0 to let it pass.
type Hook func(*Request) int

// Proxy is an http.Handler. It holds no credentials: it passes on the caller's token.
type Proxy struct {
	upstream  *url.URL
	transport http.RoundTripper

	mu            sync.Mutex
	before, after []*Hook
	watches       sets.Set[*watch]
	stalls        []*stall
	expired       sets.Set[string]
	answers       map[int]int
}

// New returns a proxy for an API server.
func New(upstream *url.URL, transport http.RoundTripper) *Proxy {
	return &Proxy{upstream: upstream, transport: transport, watches: sets.New[*watch](), expired: sets.New[string](), answers: map[int]int{}}
}

// Before runs a hook on each request before the API server sees it, until remove is called.
func (p *Proxy) Before(hook Hook) (remove func()) { return p.add(&p.before, &hook) }

// After runs a hook once the API server has answered. A code from it replaces that answer.
func (p *Proxy) After(hook Hook) (remove func()) { return p.add(&p.after, &hook) }

func (p *Proxy) add(hooks *[]*Hook, hook *Hook) func() {
	p.mu.Lock()
	defer p.mu.Unlock()
	*hooks = append(*hooks, hook)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		*hooks = slices.DeleteFunc(*hooks, func(h *Hook) bool { return h == hook })
	}
}

func (p *Proxy) run(hooks *[]*Hook, r *Request) int {
	p.mu.Lock()
	current := slices.Clone(*hooks)
	p.mu.Unlock()
	for _, hook := range current {
		if code := (*hook)(r); code != 0 {
			return code
		}
	}
	return 0
}

// Answers counts the answers that the proxy has made up, by status code.
func (p *Proxy) Answers() map[int]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.answers)
}

var requests = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

type refusal int

func (r refusal) Error() string { return http.StatusText(int(r)) }

func (p *Proxy) ServeHTTP(w http.ResponseWriter, in *http.Request) {
	info, err := requests.NewRequestInfo(in)
	body, readErr := io.ReadAll(in.Body)
	if err = errors.Join(err, readErr); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r := &Request{RequestInfo: info, Body: body}
	if code := p.run(&p.before, r); code != 0 {
		p.refuse(w, r, code)
		return
	}
	if r.Verb == "watch" && p.hasExpired(r.Resource, in.URL.Query()) {
		p.refuse(w, r, http.StatusGone)
		return
	}

	ctx, cancel := context.WithCancel(in.Context())
	defer cancel()
	in.Body = io.NopCloser(bytes.NewReader(body))
	forward := httputil.ReverseProxy{
		Transport: p.transport,
		ErrorLog:  log.New(io.Discard, "", 0),
		Rewrite:   func(out *httputil.ProxyRequest) { out.SetURL(p.upstream) },
		ModifyResponse: func(response *http.Response) error {
			if code := p.run(&p.after, r); code != 0 {
				return refusal(code)
			}
			if r.Verb == "watch" && response.StatusCode == http.StatusOK {
				response.Body = p.track(ctx, cancel, r.Resource, response.Body)
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			code, _ := errors.AsType[refusal](err)
			p.refuse(w, r, cmp.Or(int(code), http.StatusBadGateway))
		},
	}
	forward.ServeHTTP(w, in.WithContext(ctx))
}

func (p *Proxy) refuse(w http.ResponseWriter, r *Request, code int) {
	p.mu.Lock()
	p.answers[code]++
	p.mu.Unlock()

	status := apierrors.NewGenericServerResponse(code, r.Verb, schema.GroupResource{Group: r.APIGroup, Resource: r.Resource}, r.Name, "injected", 0, false).Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	w.Header().Set("Content-Type", "application/json")
	var answer any = &status
	switch code {
	case http.StatusGone:
		// The API server reports an expired watch inside the stream.
		status.Reason, code = metav1.StatusReasonExpired, http.StatusOK
		answer = metav1.WatchEvent{Type: "ERROR", Object: runtime.RawExtension{Object: &status}}
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(code)
	// The only failure is that the caller has gone.
	_ = json.NewEncoder(w).Encode(answer)
}
