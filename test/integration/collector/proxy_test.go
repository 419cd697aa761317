package collector_test

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"open-cluster-management.io/gitops-gc/test/lab"
)

// hook sees a request before the API server does. An error is the answer.
type hook func(*http.Request) *apierrors.StatusError

type proxy struct {
	identity *lab.Identity
	hook     atomic.Pointer[hook]
	// frozen keeps watch events back while it is locked.
	frozen   sync.RWMutex
	requests atomic.Int64
	server   *httptest.Server
}

func startProxy(l *lab.Lab, account *lab.Identity) (*proxy, error) {
	target, err := url.Parse(account.Config.Host)
	if err != nil {
		return nil, err
	}
	p := &proxy{identity: &lab.Identity{Username: account.Username, Kubeconfig: filepath.Join(l.Dir, "proxy.kubeconfig")}}
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.FlushInterval, forward.ErrorLog = -1, log.New(io.Discard, "", 0)
	if forward.Transport, err = rest.TransportFor(account.Config); err != nil {
		return nil, err
	}
	forward.ModifyResponse = func(response *http.Response) error {
		if isWatch(response.Request) {
			response.Body = &freezable{ReadCloser: response.Body, frozen: &p.frozen}
		}
		return nil
	}
	p.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isWatch(r) {
			p.requests.Add(1)
		}
		if h := p.hook.Load(); h != nil {
			if refusal := (*h)(r); refusal != nil {
				status := refusal.Status()
				status.APIVersion, status.Kind = "v1", "Status"
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(int(status.Code))
				_ = json.NewEncoder(w).Encode(status)
				return
			}
		}
		forward.ServeHTTP(w, r)
	}))
	l.OnClose(p.server.CloseClientConnections)
	return p, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"hub": {Server: p.server.URL}},
		Contexts:       map[string]*clientcmdapi.Context{"hub": {Cluster: "hub"}},
		CurrentContext: "hub",
	}, p.identity.Kubeconfig)
}

// intercept installs a hook until the returned function runs or the test ends. It affects every
// request, so the test must not be parallel.
func (p *proxy) intercept(t *testing.T, h hook) func() {
	p.hook.Store(&h)
	remove := func() { p.hook.CompareAndSwap(&h, nil) }
	t.Cleanup(remove)
	return remove
}

// freeze makes the manager's caches stale until the returned function runs or the test ends.
func (p *proxy) freeze(t *testing.T) func() {
	p.frozen.Lock()
	thaw := sync.OnceFunc(p.frozen.Unlock)
	t.Cleanup(thaw)
	return thaw
}

type freezable struct {
	io.ReadCloser
	frozen *sync.RWMutex
}

func (f *freezable) Read(buffer []byte) (int, error) {
	n, err := f.ReadCloser.Read(buffer)
	f.frozen.RLock()
	defer f.frozen.RUnlock()
	return n, err
}

func isWatch(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }

// asks reports whether a request is for a resource, given as RBAC names it.
func asks(r *http.Request, resource string) bool {
	plural, group, _ := strings.Cut(resource, ".")
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case group == "" && parts[0] == "api" && len(parts) > 2:
		parts = parts[2:]
	case parts[0] == "apis" && len(parts) > 3 && parts[1] == group:
		parts = parts[3:]
	default:
		return false
	}
	if parts[0] == "namespaces" && len(parts) > 2 {
		parts = parts[2:]
	}
	return parts[0] == plural
}
