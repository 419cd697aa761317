package mirror

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// entry is a trimmed object in the form that the reflector can pass around.
type entry[T any] struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	value T
}

func (e *entry[T]) DeepCopyObject() runtime.Object {
	clone := *e
	return &clone
}

// store is the side of a Mirror that its reflector writes to.
type store[O runtime.Object, T any] struct {
	mirror *Mirror[T]
	trim   func(O) T
}

func (s *store[O, T]) entry(object any) (*entry[T], error) {
	switch o := object.(type) {
	case *entry[T]:
		return o, nil
	case O:
		name, err := cache.ObjectToName(o)
		return &entry[T]{Namespace: name.Namespace, Name: name.Name, value: s.trim(o)}, err
	default:
		return nil, fmt.Errorf("unexpected %T among %s", object, s.mirror.resource)
	}
}

// Transformer makes the reflector trim a streamed list as it arrives.
func (s *store[O, T]) Transformer() cache.TransformFunc {
	return func(object any) (any, error) { return s.entry(object) }
}

func (s *store[O, T]) Add(object any) error { return s.Update(object) }

func (s *store[O, T]) Update(object any) error {
	e, err := s.entry(object)
	if err != nil {
		return err
	}
	m, name := s.mirror, cache.MetaObjectToName(e)
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, known := m.entries[name]; !known {
		m.order = nil
	}
	m.entries[name], m.dirty = e.value, true
	return nil
}

func (s *store[O, T]) Delete(object any) error {
	name, err := cache.ObjectToName(object)
	if err != nil {
		return err
	}
	m := s.mirror
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.entries, name)
	m.order, m.dirty = nil, true
	return nil
}

func (s *store[O, T]) Replace(objects []any, _ string) error {
	entries := make(map[cache.ObjectName]T, len(objects))
	for _, object := range objects {
		e, err := s.entry(object)
		if err != nil {
			return err
		}
		entries[cache.MetaObjectToName(e)] = e.value
	}
	m := s.mirror
	m.mu.Lock()
	defer m.mu.Unlock()
	m.entries, m.order, m.dirty, m.synced = entries, nil, true, true
	return nil
}

func (s *store[O, T]) Resync() error { return nil }
