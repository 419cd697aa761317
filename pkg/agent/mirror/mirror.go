// Package mirror keeps a trimmed, watched copy of one kind of object.
//
// It differs from a plain informer in what the agent needs to be honest and small: it says when its
// copy cannot be trusted, it treats a kind that is not served as empty, and it never holds more
// than one page of untrimmed objects.
package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

const pageSize = 200

// ErrSyncing is the error of a mirror whose first read has not ended.
var ErrSyncing = errors.New("the first read has not finished")

// Client is the part of a typed client-go client that a mirror uses. L is its list type.
type Client[L runtime.Object] interface {
	List(ctx context.Context, opts metav1.ListOptions) (L, error)
	Watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error)
}

// Snapshot is a mirror's content at one moment. It is shared, so it must not be changed.
type Snapshot[T any] struct {
	// Items are sorted by namespace and name.
	Items []T
	// Version differs between snapshots whose Items differ.
	Version uint64
	// NotServed is true when the API server does not have the kind.
	NotServed bool
	// Err is set when Items may be incomplete or out of date.
	Err error
}

// Mirror holds a T for each object.
type Mirror[T any] struct {
	resource  string
	reflector *cache.Reflector

	mu       sync.Mutex
	entries  map[cache.ObjectName]T
	order    []cache.ObjectName
	snapshot Snapshot[T]
	dirty    bool
	synced   bool
	failure  error
}

// New mirrors the objects that match a label selector. The resource's name is used in errors.
func New[O runtime.Object, L runtime.Object, T any](resource string, client Client[L], selector string, trim func(O) T) *Mirror[T] {
	m := &Mirror[T]{resource: resource, entries: map[cache.ObjectName]T{}}
	s := &store[O, T]{mirror: m, trim: trim}
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			list, err := listTrimmed(ctx, client, selector, s)
			if m.record(err, true); apierrors.IsNotFound(err) {
				return &metav1.List{}, nil
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			opts.LabelSelector = selector
			w, err := client.Watch(ctx, opts)
			// A refused streaming list is no failure yet: the reflector falls back to a plain one.
			if err == nil || opts.SendInitialEvents == nil || !apierrors.IsInvalid(err) {
				m.record(err, opts.SendInitialEvents != nil)
			}
			return w, err
		},
	}
	var example O
	m.reflector = cache.NewReflectorWithOptions(source, example, s, cache.ReflectorOptions{Name: resource, TypeDescription: resource})
	return m
}

// listTrimmed pages through the objects. It ignores the reflector's resourceVersion, because the
// API server answers "0" in one piece whatever the limit.
func listTrimmed[O runtime.Object, L runtime.Object, T any](ctx context.Context, client Client[L], selector string, s *store[O, T]) (runtime.Object, error) {
	all := &metav1.List{}
	for opts := (metav1.ListOptions{LabelSelector: selector, Limit: pageSize}); ; {
		page, err := client.List(ctx, opts)
		if err != nil {
			return nil, err
		}
		err = meta.EachListItemWithAlloc(page, func(object runtime.Object) error {
			e, err := s.entry(object)
			all.Items = append(all.Items, runtime.RawExtension{Object: e})
			return err
		})
		if err != nil {
			return nil, err
		}
		info, err := meta.ListAccessor(page)
		if err != nil {
			return nil, err
		}
		if opts.Continue = info.GetContinue(); opts.Continue == "" {
			all.ResourceVersion = info.GetResourceVersion()
			return all, nil
		}
	}
}

// Run keeps the mirror current until the context ends.
func (m *Mirror[T]) Run(ctx context.Context) { m.reflector.RunWithContext(ctx) }

// Snapshot returns the current content. It is cheap while nothing changes.
func (m *Mirror[T]) Snapshot() Snapshot[T] {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.dirty {
		m.rebuild()
	}
	snapshot := m.snapshot
	switch {
	case m.failure != nil:
		snapshot.Err = fmt.Errorf("cannot read %s: %w", m.resource, m.failure)
	case !m.synced:
		snapshot.Err = fmt.Errorf("%s: %w", m.resource, ErrSyncing)
	}
	return snapshot
}

func (m *Mirror[T]) rebuild() {
	if m.order == nil {
		m.order = slices.SortedFunc(maps.Keys(m.entries), func(a, b cache.ObjectName) int {
			return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
		})
	}
	m.snapshot.Items = make([]T, len(m.order))
	for i, name := range m.order {
		m.snapshot.Items[i] = m.entries[name]
	}
	m.snapshot.Version++
	m.dirty = false
}

// record notes the outcome of a request, which either reads everything anew or resumes a watch.
func (m *Mirror[T]) record(err error, anew bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case apierrors.IsNotFound(err):
		m.failure, m.snapshot.NotServed = nil, true
	case err != nil:
		m.failure = err
	default:
		if anew && (m.failure != nil || m.snapshot.NotServed) {
			// The copy from before the gap says nothing until this read has replaced it.
			m.synced = false
		}
		m.failure, m.snapshot.NotServed = nil, false
	}
}
