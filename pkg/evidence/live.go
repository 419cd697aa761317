package evidence

import (
	"context"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// parallelReads bounds the requests that one caller has under way.
const parallelReads = 16

// Live returns a Source that asks the API server. It asks for each work and Application every time,
// and for everything else once: make a new one for each round of decisions. Hints may be nil.
func (c *Client) Live(hints *Hints) Source {
	var setTable Table[orphan.Set] = newLive(c, sets)
	if hints != nil && hints.Bulk {
		setTable = listed[orphan.Set]{setTable}
	}
	return Source{
		Fetch:          c.Fetch,
		Applications:   &liveApplications{live: newLive(c, applications), hints: hints},
		Sets:           setTable,
		Placements:     newLive(c, placements),
		Decisions:      newLive(c, decisions),
		Recoveries:     newLive(c, recoveries),
		Clusters:       newLive(c, clusters),
		Addons:         newLive(c, addons),
		Reports:        newLive(c, reports),
		HubRestores:    newLive(c, hubRestores),
		VeleroRestores: newLive(c, veleroRestores),
		ConfigMaps:     newLive(c, configMaps),
		Namespaces:     newLive(c, namespaces),
		CRDs:           newLive(c, crds),
		Policies:       newLive(c, policies),
	}
}

// Application reads one hub Application. It returns nil when that does not exist.
func (c *Client) Application(ctx context.Context, key types.NamespacedName) (*propagation.Application, error) {
	return applications.get(ctx, c, key)
}

func (k *kind[T]) get(ctx context.Context, c *Client, key types.NamespacedName) (*T, error) {
	object := k.empty()
	if err := c.Get(ctx, key, object); err != nil {
		return nil, k.tolerate(absence(err, key.Name))
	}
	return k.digest(object), nil
}

func (k *kind[T]) list(ctx context.Context, c *Client, query Query) ([]*T, error) {
	var facts []*T
	_, err := k.pages(ctx, c, query, func(object client.Object) {
		if fact := k.digest(object); fact != nil {
			facts = append(facts, fact)
		}
	})
	if err != nil {
		return nil, k.tolerate(err)
	}
	return facts, nil
}

func (a *api) tolerate(err error) error {
	if a.optional && errors.Is(err, ErrNotServed) {
		return nil
	}
	return err
}

type live[T any] struct {
	*kind[T]
	client *Client
	gets   memo[types.NamespacedName, *T]
	lists  memo[Query, []*T]
}

func newLive[T any](c *Client, k *kind[T]) *live[T] {
	return &live[T]{kind: k, client: c}
}

func (l *live[T]) Get(ctx context.Context, key types.NamespacedName) (*T, error) {
	return l.gets.do(key, func() (*T, error) { return l.get(ctx, l.client, key) })
}

func (l *live[T]) List(ctx context.Context, query Query) ([]*T, error) {
	return l.lists.do(query, func() ([]*T, error) { return l.list(ctx, l.client, query) })
}

// listed gets an object by listing its name. That is as current, and the API server answers from its
// cache, where for a GET it decodes the object from etcd: a set's status lists the whole fleet. But
// a list can wait 100 ms for that cache.
type listed[T any] struct{ Table[T] }

func (l listed[T]) Get(ctx context.Context, key types.NamespacedName) (*T, error) {
	facts, err := l.List(ctx, Query{Namespace: key.Namespace, Group: key.Name})
	if len(facts) == 0 {
		return nil, err
	}
	return facts[0], err
}

// memo computes each key's value once, for all callers.
type memo[K comparable, V any] struct {
	mu    sync.Mutex
	calls map[K]func() (V, error)
}

func (m *memo[K, V]) do(key K, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	call, ok := m.calls[key]
	if !ok {
		if m.calls == nil {
			m.calls = map[K]func() (V, error){}
		}
		call = sync.OnceValues(compute)
		m.calls[key] = call
	}
	m.mu.Unlock()
	return call()
}
