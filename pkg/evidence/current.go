package evidence

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// ErrBehind means that a watch looks healthy, but has not delivered a change that the API server has.
var ErrBehind = errors.New("the watch is behind the API server")

// ConfirmApplications returns ErrBehind if one of these cached Applications is gone, or has another work.
func (c *Client) ConfirmApplications(ctx context.Context, cached []*propagation.Application) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for _, app := range cached {
		group.Go(func() error {
			live, err := c.Application(ctx, app.NamespacedName)
			if err == nil && (live == nil || live.Work() != app.Work()) {
				return ErrBehind
			}
			return err
		})
	}
	return group.Wait()
}

// ConfirmApplicationCount returns ErrBehind if the cache has another number of Applications in a
// namespace than the API server. It is one small request, however many there are.
func (c *Client) ConfirmApplicationCount(ctx context.Context, cache *Cache[propagation.Application], namespace string) error {
	list := applications.emptyList()
	if err := c.List(ctx, list, client.InNamespace(namespace), client.Limit(1)); err != nil {
		return absence(err, "")
	}
	if meta.LenList(list)+int(ptr.Deref(list.GetRemainingItemCount(), 0)) != cache.InNamespace(namespace) {
		return ErrBehind
	}
	return nil
}
