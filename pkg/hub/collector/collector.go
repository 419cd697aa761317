// Package collector deletes orphaned ManifestWorks. It has four parts:
//
//   - the planner, one goroutine that judges suspect works from the watched store;
//   - inspectors, which fetch the whole work of each suspect for it, the urgent ones first;
//   - deleters, which save a copy, judge again on live reads, and hold the only delete;
//   - the recorder, which writes verdicts to Orphan objects at a bounded rate.
package collector

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
)

const (
	urgentInspectors  = 8
	routineInspectors = 4
	deleters          = 2
	recorders         = 4
	// requestTimeout ends a request that would otherwise hang a worker.
	requestTimeout = 30 * time.Second
)

// Collector is a leader-elected runnable. Its Store must be watched by somebody else.
type Collector struct {
	store    *evidence.Store
	ledger   *ledger
	planner  *planner
	recorder *recorder
	hub      *evidence.Client
	copies   *copies
	writer   client.Client
}

// New makes a Collector.
func New(store *evidence.Store, hub *evidence.Client, eventRecorder events.EventRecorder) *Collector {
	c := &Collector{store: store, hub: hub, copies: newCopies(hub), ledger: newLedger(), writer: client.WithFieldOwner(hub, v1alpha1.ManagerFieldOwner)}
	c.recorder = newRecorder(store, hub, c.writer, c.ledger, eventRecorder)
	c.planner = newPlanner(store, c.ledger, c.recorder.enqueue)
	return c
}

// Start runs until ctx ends.
func (c *Collector) Start(ctx context.Context) error {
	if !c.store.WaitSettled(ctx) {
		return nil
	}
	c.planner.subscribe()
	c.recorder.subscribe()

	var running sync.WaitGroup
	run := func(count int, work func(context.Context)) {
		for range count {
			running.Go(func() { work(ctx) })
		}
	}
	run(1, c.planner.run)
	run(urgentInspectors, func(ctx context.Context) { c.inspect(ctx, c.planner.urgent, func(context.Context) {}) })
	run(routineInspectors, func(ctx context.Context) { c.inspect(ctx, c.planner.routine, c.Yield) })
	run(deleters, c.collect)
	run(recorders, func(ctx context.Context) { c.recorder.run(ctx, c.Yield) })
	<-ctx.Done()
	c.recorder.queue.ShutDown()
	running.Wait()
	return nil
}
