// Package oracle judges the manager from outside. It follows etcd, so it knows the true state of the
// hub at every revision, and applies the collection rules to that history.
//
// It must stay a second opinion: it shares the API types with the product, and no other code.
package oracle

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	workv1 "open-cluster-management.io/api/work/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// Oracle follows one hub.
type Oracle struct {
	etcd *clientv3.Client

	mu        sync.Mutex
	history   history
	revision  int64
	ticks     []tick
	excused   sets.Set[types.UID]
	deletions []*deletion
}

// tick says that every later revision was written after that time.
type tick struct {
	revision int64
	time     time.Time
}

// New returns an oracle for the hub that this etcd stores.
func New(etcd *clientv3.Client) *Oracle {
	return &Oracle{etcd: etcd, excused: sets.New[types.UID]()}
}

// Load reads what etcd holds now, which is where the history begins.
func (o *Oracle) Load(ctx context.Context) error {
	response, err := o.etcd.Get(ctx, "", clientv3.WithPrefix())
	if err != nil {
		return err
	}
	for _, kv := range response.Kvs {
		err = errors.Join(err, o.observe(response.Header.Revision, string(kv.Key), kv.Value, time.Now()))
	}
	return err
}

// Follow reads every change since Load and judges each deletion, until ctx ends.
func (o *Oracle) Follow(ctx context.Context, report func(*Violation)) error {
	for response := range o.etcd.Watch(ctx, "", clientv3.WithPrefix(), clientv3.WithRev(o.revision+1)) {
		if err := response.Err(); err != nil {
			return fmt.Errorf("following etcd: %w", err)
		}
		for _, event := range response.Events {
			err := o.observe(event.Kv.ModRevision, string(event.Kv.Key), event.Kv.Value, time.Now())
			if violation, found := errors.AsType[*Violation](err); found {
				report(violation)
			} else if err != nil {
				return err
			}
		}
	}
	return errors.Join(errors.New("the watch of etcd ended"), ctx.Err())
}

// observe takes one change. A nil value is a removal.
func (o *Oracle) observe(revision int64, key string, value []byte, now time.Time) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.revision = revision
	if err := o.history.add(revision, key, value); err != nil {
		return err
	}
	folder, namespace, name := splitKey(key)
	if folder != worksFolder {
		return nil
	}
	before, after := o.history.works.get(revision-1, namespace, name), o.history.works.get(revision, namespace, name)
	if before == nil || before.DeletionTimestamp != nil || after != nil && after.DeletionTimestamp == nil {
		return nil
	}
	d := &deletion{work: before, revision: revision, seen: now, byManager: !o.excused.Has(before.UID), causes: sets.New[v1alpha1.Reason]()}
	o.deletions = append(o.deletions, d)
	if !d.byManager {
		d.causes.Insert(o.at(revision-1, now).classify(before).cause)
		return nil
	}
	return o.judge(d)
}

func (o *Oracle) at(revision int64, now time.Time) view {
	return view{history: &o.history, revision: revision, now: now, deletions: o.deletions}
}

// Revision returns etcd's current revision. Each call also ties that revision to the wall clock, which
// is how grace periods are measured: call it before each change.
func (o *Oracle) Revision(ctx context.Context) (int64, error) {
	asked := time.Now()
	response, err := o.etcd.Get(ctx, "/", clientv3.WithCountOnly())
	if err != nil {
		return 0, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.ticks = append(o.ticks, tick{response.Header.Revision, asked})
	return response.Header.Revision, nil
}

// Excuse announces that somebody other than the manager is about to delete a work.
func (o *Oracle) Excuse(uid types.UID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.excused.Insert(uid)
}

// Deleting returns the works whose deletion waits for a cluster that is online.
func (o *Oracle) Deleting() (works []*workv1.ManifestWork) {
	o.mu.Lock()
	defer o.mu.Unlock()
	v := o.at(o.revision, time.Now())
	for _, d := range o.deletions {
		if v.exists(d.work) && v.online(d.work.Namespace) {
			works = append(works, d.work.DeepCopy())
		}
	}
	return works
}
