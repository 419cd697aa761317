package evidence

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

var watchBackoff = wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: math.MaxInt, Cap: 20 * time.Second}

// watch keeps the cache current until ctx ends. An informer would hide its failures from readers,
// and would poll for a missing CRD; this marks the cache as failed, and waits for the CRD instead.
func (c *Cache[T]) watch(ctx context.Context, hub *Client, crds *Cache[Presence]) {
	source := paged{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			return c.listDigested(ctx, hub)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return hub.Watch(ctx, c.emptyList(), append(c.selection(Query{}), &client.ListOptions{Raw: &options})...)
		},
	}}
	logger := log.FromContext(ctx).WithValues("resource", c.resource)
	for backoff := watchBackoff; ; {
		started := time.Now()
		reflector := cache.NewReflectorWithOptions(source, nil, sink[T]{c}, cache.ReflectorOptions{Name: string(c.resource), TypeDescription: string(c.resource)})
		err := reflector.ListAndWatchWithContext(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(started) > time.Minute {
			backoff = watchBackoff
		}
		delay := time.After(backoff.Step())
		if err != nil {
			if err = absence(err, ""); errors.Is(err, ErrNotServed) {
				switch crd, unknown := crds.Get(ctx, types.NamespacedName{Name: string(c.resource)}); {
				case crd != nil:
					err = fmt.Errorf("its CRD exists, but version %s is not served", c.gvk.Version)
				case unknown == nil:
					delay, backoff = nil, watchBackoff
				}
			}
			if c.fail(err); c.Err() != nil {
				logger.Error(err, "Cannot read; whatever depends on this is held")
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-c.retry:
		case <-delay:
		}
	}
}

// wake makes a failed watch try again now.
func (c *Cache[T]) wake() {
	select {
	case c.retry <- struct{}{}:
	default:
	}
}

// paged keeps the reflector from streaming the first list as a watch, for which the API server copies
// and flushes every object, and the client parses it several times over.
type paged struct{ *cache.ListWatch }

func (paged) IsWatchListSemanticsUnSupported() bool { return true }

// listDigested digests page by page, so that the whole objects are never in memory together.
func (c *Cache[T]) listDigested(ctx context.Context, hub *Client) (*internalversion.List, error) {
	list := &internalversion.List{}
	version, err := c.pages(ctx, hub, Query{}, func(object client.Object) {
		if fact := c.digest(object); fact != nil {
			list.Items = append(list.Items, &digested[T]{key: client.ObjectKeyFromObject(object), fact: fact})
		}
	})
	list.ResourceVersion = version
	return list, err
}

// digested carries a fact through the reflector in place of its object.
type digested[T any] struct {
	key  types.NamespacedName
	fact *T
}

func (d *digested[T]) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (d *digested[T]) DeepCopyObject() runtime.Object   { return new(*d) }

// sink lets a reflector write to a Cache.
type sink[T any] struct{ cache *Cache[T] }

func (s sink[T]) Add(item any) error {
	object := item.(client.Object)
	s.cache.put(client.ObjectKeyFromObject(object), s.cache.digest(object))
	return nil
}

func (s sink[T]) Update(item any) error { return s.Add(item) }

func (s sink[T]) Delete(item any) error {
	s.cache.put(client.ObjectKeyFromObject(item.(client.Object)), nil)
	return nil
}

func (s sink[T]) Replace(items []any, _ string) error {
	facts := make(map[types.NamespacedName]*T, len(items))
	for _, item := range items {
		d := item.(*digested[T])
		facts[d.key] = d.fact
	}
	s.cache.replace(facts, nil)
	return nil
}

func (sink[T]) Resync() error { return nil }
