// Package source answers the plugin's questions about a hub, from its API server or from files.
package source

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

// Hub is one command's view of a hub. It reads what it is asked for, and reads it once.
type Hub struct {
	// Client is nil for files.
	Client *evidence.Client
	Store  *evidence.Store
	Filter Filter
	// FreshApplications keeps the reports' entries for Fresh Applications, which are most of their size.
	FreshApplications bool

	leases coordinationclient.LeasesGetter
	files  *files
	watch  *watch
	fetch  evidence.Fetch
	// skew is how far the hub's clock is ahead of ours, and read counts bytes.
	skew, read atomic.Int64
	// outage is the last request's failure to reach the hub, if it failed.
	outage atomic.Pointer[url.Error]

	loaded       []orphan.Resource
	audited      bool
	namesChecked bool
	findings     []*evidence.Finding
	manager      *Manager
	gatherer     *evidence.Gatherer
}

// New returns a Hub that Connect or Open must fill.
func New() *Hub { return &Hub{Store: evidence.NewStore()} }

// Connect points the Hub at an API server. It sends no request.
func (h *Hub) Connect(config *rest.Config) (err error) {
	config = rest.CopyConfig(config)
	config.Wrap(h.observe)
	if h.Client, err = evidence.NewClient(config); err != nil {
		return err
	}
	h.fetch = h.Client.Fetch
	h.leases, err = coordinationclient.NewForConfig(config)
	return err
}

// Now is the time on the hub's clock, or when the files were written.
func (h *Hub) Now() time.Time {
	if h.files != nil && !h.files.written.IsZero() {
		return h.files.written
	}
	return time.Now().Add(time.Duration(h.skew.Load()))
}

// Progress says how far the reads have come. It is safe to call while they run.
func (h *Hub) Progress() string {
	return fmt.Sprintf("Read %.1f MiB", float64(h.read.Load())/(1<<20))
}

// Load fills the Store with these resources, unless it has them.
func (h *Hub) Load(ctx context.Context, resources ...orphan.Resource) {
	resources = slices.DeleteFunc(slices.Clone(resources), func(r orphan.Resource) bool { return slices.Contains(h.loaded, r) })
	if !h.complete() && len(resources) > 0 {
		h.Store.Load(ctx, h.Client, resources...)
		h.loaded = append(h.loaded, resources...)
	}
}

// complete reports whether the Store has all that it will ever get.
func (h *Hub) complete() bool { return h.files != nil || h.watch != nil || h.audited }

func each[T client.Object](ctx context.Context, h *Hub, empty client.ObjectList, visit func(T), options ...client.ListOption) error {
	_, err := evidence.Each(ctx, h.Client, empty, visit, options...)
	return err
}

func metadataList(kind schema.GroupVersionKind) client.ObjectList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return list
}

func named(name string) client.ListOption {
	return client.MatchingFields{metav1.ObjectNameField: name}
}

// Failed puts the cause of a failed read in the user's terms. It returns nil for nil.
func (h *Hub) Failed(resource orphan.Resource, err error) error {
	if transport, ok := errors.AsType[*url.Error](err); ok {
		host := transport.URL
		if parsed, err := url.Parse(host); err == nil {
			host = parsed.Host
		}
		return fmt.Errorf("cannot reach the hub at %s: %w", host, transport.Err)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, evidence.ErrNotLoaded) && h.files != nil:
		return absentError(fmt.Sprintf("cannot tell: the files hold no %s", resource))
	case errors.Is(err, evidence.ErrNotServed):
		return absentError(fmt.Sprintf("the CRD %s is not installed on this cluster", resource))
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the hub does not accept your credentials; log in again (%w)", err)
	case apierrors.IsForbidden(err):
		return err
	}
	return fmt.Errorf("cannot read %s: %w", resource, err)
}

// Absent reports whether a read failed only because the hub or the files have no such kind.
func Absent(err error) bool {
	return errors.As(err, new(absentError))
}

type absentError string

func (e absentError) Error() string { return string(e) }
