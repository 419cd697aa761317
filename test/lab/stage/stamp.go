package stage

import (
	"context"
	"fmt"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/test/lab"
)

// txnSize stays below etcd's limit of 128 operations.
const txnSize = 100

// Press copies custom resources inside a cluster's etcd. That fills a large hub ten times faster
// than the API server, with objects that are byte for byte what it stores.
type Press struct {
	*clientv3.Client
	hub   *lab.Cluster
	queue []clientv3.Op
}

// NewPress connects to the cluster's etcd until the lab closes.
func NewPress(hub *lab.Cluster) (*Press, error) {
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{hub.EtcdURL}, Logger: zap.NewNop()})
	if err != nil {
		return nil, err
	}
	hub.Lab.OnClose(func() { _ = etcd.Close() })
	return &Press{Client: etcd, hub: hub}, nil
}

// Prefix is where etcd keeps a custom resource, given as plural.group.
func Prefix(resource string) string {
	plural, group, _ := strings.Cut(resource, ".")
	return "/registry/" + group + "/" + plural + "/"
}

// Plate is a stored object to make copies of.
type Plate struct{ key, value, uid string }

// Plate takes an object out of the hub.
func (p *Press) Plate(ctx context.Context, resource string, object client.Object) (Plate, error) {
	if err := p.hub.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
		return Plate{}, err
	}
	key := Prefix(resource) + strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
	removed, err := p.Delete(ctx, key, clientv3.WithPrevKV())
	if err != nil {
		return Plate{}, err
	}
	if len(removed.PrevKvs) != 1 {
		return Plate{}, fmt.Errorf("etcd has no key %s", key)
	}
	return Plate{key: key, value: string(removed.PrevKvs[0].Value), uid: string(object.GetUID())}, nil
}

// Stamp queues a copy with a new UID, in whose name and content each old text is replaced by its
// new one. It returns the UID and the etcd key.
func (p *Press) Stamp(plate Plate, oldNew ...string) (types.UID, string) {
	uid := uuid.NewUUID()
	replacer := strings.NewReplacer(append([]string{plate.uid, string(uid)}, oldNew...)...)
	key := replacer.Replace(plate.key)
	p.queue = append(p.queue, clientv3.OpPut(key, replacer.Replace(plate.value)))
	return uid, key
}

// Remove deletes keys, whatever finalizers their objects have. Each gets a revision of its own, as from
// the API server: a watch that resumes within a shared one would miss the rest of it.
func (p *Press) Remove(ctx context.Context, keys ...string) error {
	var group errgroup.Group
	group.SetLimit(16)
	for _, key := range keys {
		group.Go(func() error {
			_, err := p.Delete(ctx, key)
			return err
		})
	}
	return group.Wait()
}

// Flush writes what is queued.
func (p *Press) Flush(ctx context.Context) error {
	for len(p.queue) > 0 {
		n := min(txnSize, len(p.queue))
		if _, err := p.Txn(ctx).Then(p.queue[:n]...).Commit(); err != nil {
			return err
		}
		p.queue = p.queue[n:]
	}
	return nil
}
