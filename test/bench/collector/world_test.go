// Package collector measures the manager, and its peers, on a real etcd and kube-apiserver. No other
// controller runs, so a work is gone as soon as it is deleted. docs/benchmarks.md has the method.
package collector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/stage"
)

const (
	namespace = "argocd"
	// Every twentieth work is left behind.
	leakEvery = 20
	patience  = 15 * time.Minute
)

// spot is one set on one cluster.
type spot struct{ cluster, set int }

func clusterName(i int) string { return fmt.Sprintf("cluster%04d", i) }
func setName(i int) string     { return fmt.Sprintf("set%04d", i) }
func (s spot) app() string     { return setName(s.set) + "-" + clusterName(s.cluster) }

func (s spot) leaksAtFirst() bool { return (s.cluster+s.set)%leakEvery == 0 }

// world is a hub on which each set has a work on each cluster.
type world struct {
	*testing.B
	ctx            context.Context
	cluster        *lab.Cluster
	hub            stage.Hub
	press          *stage.Mould
	clusters, sets int
	// placed holds the spots that the decisions name. workKeys and appKeys are etcd's.
	placed            map[spot]bool
	workKeys, appKeys map[spot]string

	mu      sync.Mutex
	deleted map[string]time.Time
}

func newWorld(b *testing.B, clusters, sets int) *world {
	w := &world{
		B: b, ctx: b.Context(), clusters: clusters, sets: sets,
		placed: map[spot]bool{}, workKeys: map[spot]string{}, appKeys: map[spot]string{}, deleted: map[string]time.Time{},
	}
	var err error
	w.cluster, err = lab.For(b).StartCluster(w.ctx, lab.ClusterOptions{Name: "hub", CRDs: lab.HubCRDs, Audit: true, ChartRights: true})
	w.must(err)
	w.hub = stage.Hub{Identity: w.cluster.Identity}
	w.must(errors.Join(w.hub.Policy(w.ctx, "{movedGracePeriod: 0s}"), w.hub.ArgoCD(w.ctx, namespace)))
	press, err := stage.NewPress(w.cluster)
	w.must(err)
	w.press, err = press.NewMould(w.ctx, namespace)
	w.must(err)
	w.must(w.hub.Enable(w.ctx, stage.PlateCluster))
	addon := w.plate(orphan.Addons, stage.Addon(stage.PlateCluster))

	w.each(clusters, func(i int) error { return w.hub.CreateNamespaces(w.ctx, clusterName(i)) })
	for c := range clusters {
		w.press.Cluster(clusterName(c))
		w.press.Stamp(addon, stage.PlateCluster, clusterName(c))
		for s := range sets {
			at := spot{c, s}
			w.placed[at] = !at.leaksAtFirst()
			w.stamp(at)
		}
		w.must(w.press.Flush(w.ctx))
	}
	w.each(sets, func(s int) error {
		return errors.Join(w.hub.Client.Create(w.ctx, stage.Set(namespace, setName(s), stage.DecisionGenerator(setName(s)))), w.schedule(s))
	})
	w.must(w.press.CatchUp(w.ctx))

	deletions := w.press.Watch(w.ctx, stage.Prefix(string(orphan.Works)), clientv3.WithPrefix(), clientv3.WithFilterPut())
	go func() {
		for batch := range deletions {
			w.mu.Lock()
			for _, event := range batch.Events {
				w.deleted[string(event.Kv.Key)] = time.Now()
			}
			w.mu.Unlock()
		}
	}()
	b.ReportMetric(0, "ns/op")
	return w
}

func (w *world) must(err error) {
	w.Helper()
	require.NoError(w, err)
}

func (w *world) plate(resource orphan.Resource, object client.Object) stage.Plate {
	plate, err := w.press.Plate(w.ctx, string(resource), object)
	w.must(err)
	return plate
}

func (w *world) each(n int, do func(int) error) {
	var group errgroup.Group
	group.SetLimit(8)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	w.must(group.Wait())
}

// stamp queues a spot's work, and its Application if it is placed.
func (w *world) stamp(at spot) {
	w.appKeys[at], w.workKeys[at] = w.press.Deploy(setName(at.set), clusterName(at.cluster), !w.placed[at])
}

// schedule writes a set's decisions and status from placed.
func (w *world) schedule(set int) error {
	var clusters, apps []string
	for c := range w.clusters {
		if at := (spot{c, set}); w.placed[at] {
			clusters, apps = append(clusters, clusterName(c)), append(apps, at.app())
		}
	}
	for surplus := (len(clusters)+99)/100 + 1; surplus <= (w.clusters+99)/100; surplus++ {
		if err := client.IgnoreNotFound(w.hub.Client.Delete(w.ctx, stage.Decision(namespace, setName(set), surplus))); err != nil {
			return err
		}
	}
	return errors.Join(w.hub.Place(w.ctx, namespace, setName(set), clusters...),
		w.hub.Healthy(w.ctx, stage.Set(namespace, setName(set), ""), len(apps), apps...))
}

func (w *world) spots(keep func(spot) bool) []spot {
	var found []spot
	for c := range w.clusters {
		for s := range w.sets {
			if at := (spot{c, s}); keep(at) {
				found = append(found, at)
			}
		}
	}
	return found
}

func (w *world) leaks() []spot { return w.spots(func(at spot) bool { return !w.placed[at] }) }

// reset places and deploys again what has left since the start.
func (w *world) reset() {
	for _, at := range w.spots(func(at spot) bool { return !w.placed[at] && !at.leaksAtFirst() }) {
		w.placed[at] = true
		w.stamp(at)
	}
	w.must(w.press.Flush(w.ctx))
	w.each(w.sets, w.schedule)
}

// releak puts the collected works back, and removes the records of the last run.
func (w *world) releak() {
	_, err := w.press.Delete(w.ctx, stage.Prefix(string(orphan.Records)), clientv3.WithPrefix())
	w.must(err)
	for _, at := range w.leaks() {
		w.stamp(at)
	}
	w.must(w.press.Flush(w.ctx))
	w.mu.Lock()
	clear(w.deleted)
	w.mu.Unlock()
	w.must(w.press.CatchUp(w.ctx))
}

// leak removes the spots' Applications, and returns when it began.
func (w *world) leak(spots ...spot) time.Time {
	keys := make([]string, len(spots))
	for i, at := range spots {
		keys[i] = w.appKeys[at]
	}
	start := time.Now()
	w.must(w.press.Remove(w.ctx, keys...))
	return start
}

// gone waits for the works' deletion, and returns when the last of them went.
func (w *world) gone(process *lab.Process, spots ...spot) (last time.Time) {
	for deadline := time.Now().Add(patience / 5); len(spots) > 0; time.Sleep(20 * time.Millisecond) {
		w.must(process.Alive())
		require.True(w, time.Now().Before(deadline), "%d works are left", len(spots))
		w.mu.Lock()
		spots = slices.DeleteFunc(slices.Clone(spots), func(at spot) bool {
			when, deleted := w.deleted[w.workKeys[at]]
			if when.After(last) {
				last = when
			}
			return deleted
		})
		w.mu.Unlock()
	}
	return last
}

// keptTheRest fails if a work of a placed spot was deleted.
func (w *world) keptTheRest() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for at, placed := range w.placed {
		_, deleted := w.deleted[w.workKeys[at]]
		require.False(w, placed && deleted, "%s was deleted", at.app())
	}
}

func (w *world) startManager(args ...string) *lab.Service {
	// A killed manager's lease would have to run out first.
	w.must(client.IgnoreNotFound(w.hub.Client.Delete(w.ctx, &coordinationv1.Lease{Namespace: lab.ManagerNamespace, Name: lab.ManagerBinary})))
	manager, err := w.cluster.StartManager(w.ctx, lab.ServiceOptions{Args: append(args, "--leader-elect", "--pprof-bind-address="+*pprof)})
	w.must(err)
	return manager
}

// requests counts what a user has asked since a time, watches and leases aside.
func (w *world) requests(username string, since time.Time) (all, writes float64) {
	requests, err := w.cluster.Requests(username, since)
	w.must(err)
	for _, r := range requests {
		if r.Verb != "watch" && r.Resource != "leases" {
			if all++; r.IsWrite() {
				writes++
			}
		}
	}
	return all, writes
}

// quiet waits until the manager has written all its records.
func (w *world) quiet(manager *lab.Service) {
	for deadline := time.Now().Add(patience); ; {
		since := time.Now()
		time.Sleep(4 * time.Second)
		if all, _ := w.requests(manager.Identity.Username, since); all == 0 {
			return
		}
		require.True(w, time.Now().Before(deadline), "the manager is never idle")
	}
}

func (w *world) status() v1alpha1.CollectionPolicyStatus {
	policy := &v1alpha1.CollectionPolicy{}
	w.must(w.hub.Client.Get(w.ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, policy))
	return policy.Status
}

func peak(b *testing.B, process *lab.Process) {
	mib, err := process.PeakMiB()
	require.NoError(b, err)
	b.ReportMetric(mib, "MiB-peak")
	b.ReportMetric(0, "ns/op")
}
