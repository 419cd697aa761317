package evidence

import (
	"context"
	"errors"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// Cache holds the facts of one kind in memory. It is safe for concurrent use.
type Cache[T any] struct {
	*kind[T]

	mu          sync.RWMutex
	err         error
	byNamespace map[string]map[string]*T
	byGroup     map[string]map[*T]string // to the fact's namespace
	handlers    []func(old, current *T)

	// stateChanged runs when reads start or stop failing.
	stateChanged func()
	settled      chan struct{}
	settle       func()
	// retry cuts short the wait of a failed watch.
	retry chan struct{}
}

func newCache[T any](k *kind[T], stateChanged func()) *Cache[T] {
	c := &Cache[T]{
		kind: k, err: ErrNotLoaded, stateChanged: stateChanged,
		byNamespace: map[string]map[string]*T{}, byGroup: map[string]map[*T]string{},
		settled: make(chan struct{}), retry: make(chan struct{}, 1),
	}
	c.settle = sync.OnceFunc(func() { close(c.settled) })
	return c
}

// OnChange calls handler whenever a fact is added (old is nil), changed, or removed (current is
// nil). A write that leaves the fact as it was calls nobody. Handlers must not block.
func (c *Cache[T]) OnChange(handler func(old, current *T)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handlers = append(c.handlers, handler)
}

// Err says why the cache's content cannot be trusted, if so.
func (c *Cache[T]) Err() error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.tolerate(c.err)
}

// Served reports whether the hub has this kind, as far as is known.
func (c *Cache[T]) Served() bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return !errors.Is(c.err, ErrNotServed)
}

// Peek returns the last fact seen of an object, or nil, even while reads fail.
func (c *Cache[T]) Peek(key types.NamespacedName) *T {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byNamespace[key.Namespace][key.Name]
}

// Get implements Table.
func (c *Cache[T]) Get(_ context.Context, key types.NamespacedName) (*T, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.err != nil {
		return nil, c.tolerate(c.err)
	}
	return c.byNamespace[key.Namespace][key.Name], nil
}

// List implements Table.
func (c *Cache[T]) List(_ context.Context, query Query) ([]*T, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.err != nil {
		return nil, c.tolerate(c.err)
	}
	return c.collect(query), nil
}

// Select returns the last facts seen, in no order, even while reads fail.
func (c *Cache[T]) Select(query Query) []*T {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.collect(query)
}

func (c *Cache[T]) collect(query Query) []*T {
	var facts []*T
	add := func(names map[string]*T) {
		for _, fact := range names {
			facts = append(facts, fact)
		}
	}
	switch {
	case query.Group != "":
		for fact, namespace := range c.byGroup[query.Group] {
			if query.Namespace == "" || query.Namespace == namespace {
				facts = append(facts, fact)
			}
		}
	case query.Namespace != "":
		add(c.byNamespace[query.Namespace])
	default:
		for _, names := range c.byNamespace {
			add(names)
		}
	}
	return facts
}

// InNamespace counts the facts of one namespace.
func (c *Cache[T]) InNamespace(namespace string) int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return len(c.byNamespace[namespace])
}

// InGroup counts the facts of one group.
func (c *Cache[T]) InGroup(group string) int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return len(c.byGroup[group])
}

// Len counts all facts.
func (c *Cache[T]) Len() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	total := 0
	for _, names := range c.byNamespace {
		total += len(names)
	}
	return total
}

type change[T any] struct{ old, current *T }

// write makes edit's changes visible at once, and then tells the handlers.
func (c *Cache[T]) write(edit func(put func(types.NamespacedName, *T))) {
	var changes []change[T]
	c.mu.Lock()
	before := c.err
	edit(func(key types.NamespacedName, fact *T) {
		if old := c.byNamespace[key.Namespace][key.Name]; !reflect.DeepEqual(old, fact) {
			c.index(key, old, fact)
			changes = append(changes, change[T]{old, fact})
		}
	})
	handlers, after := c.handlers, c.err
	c.mu.Unlock()

	for _, ch := range changes {
		for _, handler := range handlers {
			handler(ch.old, ch.current)
		}
	}
	if (before == nil) != (after == nil) || before != nil && before.Error() != after.Error() {
		c.stateChanged()
	}
	c.settle()
}

func (c *Cache[T]) index(key types.NamespacedName, old, fact *T) {
	if old != nil {
		drop(c.byNamespace, key.Namespace, key.Name)
		if c.group != nil {
			drop(c.byGroup, c.group(old), old)
		}
	}
	if fact != nil {
		insert(c.byNamespace, key.Namespace, key.Name, fact)
		if c.group != nil && c.group(fact) != "" {
			insert(c.byGroup, c.group(fact), fact, key.Namespace)
		}
	}
}

// put stores one fact, or removes it when that is nil.
func (c *Cache[T]) put(key types.NamespacedName, fact *T) {
	c.write(func(put func(types.NamespacedName, *T)) {
		c.err = nil
		put(key, fact)
	})
}

// replace makes these the only facts, and err the state.
func (c *Cache[T]) replace(facts map[types.NamespacedName]*T, err error) {
	c.write(func(put func(types.NamespacedName, *T)) {
		c.err = err
		for namespace, names := range c.byNamespace {
			for name := range names {
				if key := (types.NamespacedName{Namespace: namespace, Name: name}); facts[key] == nil {
					put(key, nil)
				}
			}
		}
		for key, fact := range facts {
			put(key, fact)
		}
	})
}

// fail makes reads fail. The last facts stay for Peek and Select, unless the kind itself is gone.
func (c *Cache[T]) fail(err error) {
	if errors.Is(err, ErrNotServed) {
		c.replace(nil, err)
		return
	}
	c.write(func(func(types.NamespacedName, *T)) { c.err = err })
}

func (c *Cache[T]) describe() *api { return &c.api }

func insert[K comparable, V any](index map[string]map[K]V, outer string, key K, value V) {
	if index[outer] == nil {
		index[outer] = map[K]V{}
	}
	index[outer][key] = value
}

func drop[K comparable, V any](index map[string]map[K]V, outer string, key K) {
	if delete(index[outer], key); len(index[outer]) == 0 {
		delete(index, outer)
	}
}
