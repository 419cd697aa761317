package teardown

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/workqueue"

	"open-cluster-management.io/gitops-gc/pkg/admission"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// Owner is the manager's ClusterRole. The chart delivers it, so the policy goes with the chart.
const Owner = "gitops-gc-manager"

// ConditionType is the type of the condition that says whether ordered teardown is in force.
const ConditionType = "TeardownOrderInForce"

const workers = 8

// Options configures a Controller.
type Options struct {
	// Store is kept current by its owner.
	Store *evidence.Store
	Hub   *evidence.Client
	// Kube installs the policy.
	Kube     kubernetes.Interface
	Recorder events.EventRecorder
	// Off removes the policy, and holds nothing.
	Off bool
}

// Controller installs the hub's policy and releases what it holds. Only the leader may run it.
type Controller struct {
	Options
	keeper *admission.Keeper
	queue  workqueue.TypedRateLimitingInterface[types.NamespacedName]
	// releases spaces the releases of one Application, which the cache may still show as held.
	releases *flowcontrol.Backoff
	changed  evidence.Signal

	mu      sync.Mutex
	waiting map[types.NamespacedName]waiter
}

// New returns a Controller that acts once it is started.
func New(options Options) *Controller {
	c := &Controller{
		Options: options,
		queue: workqueue.NewTypedRateLimitingQueue(
			workqueue.NewTypedItemExponentialFailureRateLimiter[types.NamespacedName](100*time.Millisecond, 30*time.Second)),
		releases: flowcontrol.NewBackOffWithJitter(250*time.Millisecond, 30*time.Second, 0.2),
		waiting:  map[types.NamespacedName]waiter{},
	}
	c.keeper = admission.NewKeeper(options.Kube, admission.Options{
		Name: PolicyName, Owner: Owner, FieldManager: v1alpha1.ManagerFieldOwner,
		Changed: func() {
			c.enqueue(evidence.Query{})
			c.changed.Notify()
		},
	})
	return c
}

// Start runs until ctx ends.
func (c *Controller) Start(ctx context.Context) error {
	defer context.AfterFunc(ctx, c.queue.ShutDown)()
	if c.Off {
		c.keeper.Want(nil)
	} else {
		c.keeper.Want(Policy())
	}
	var running sync.WaitGroup
	running.Go(func() { c.keeper.Run(ctx) })
	if !c.Off && c.Store.WaitSettled(ctx) {
		c.subscribe()
		for range workers {
			running.Go(func() { c.work(ctx) })
		}
	}
	running.Wait()
	<-ctx.Done()
	return nil
}

func (c *Controller) subscribe() {
	c.Store.Applications.OnChange(func(old, current *propagation.Application) {
		if held(old) || held(current) {
			c.queue.Add(cmp.Or(current, old).NamespacedName)
		}
	})
	c.Store.Works.OnChange(func(old, current *propagation.Work) {
		if key := cmp.Or(current, old).Application; held(c.Store.Applications.Peek(key)) {
			c.queue.Add(key)
		}
	})
	c.Store.Clusters.OnChange(func(old, current *orphan.Cluster) { c.enqueue(evidence.Query{Group: cmp.Or(current, old).Name}) })
	c.Store.Addons.OnChange(func(old, current *orphan.Addon) { c.enqueue(evidence.Query{Group: cmp.Or(current, old).Cluster}) })
	c.Store.Reports.OnChange(func(old, current *orphan.Report) { c.enqueue(evidence.Query{Group: cmp.Or(current, old).Cluster}) })
	c.Store.OnStateChange(func() { c.enqueue(evidence.Query{}) })
	c.enqueue(evidence.Query{})
}

func (c *Controller) enqueue(query evidence.Query) {
	for _, app := range c.Store.Applications.Select(query) {
		if held(app) {
			c.queue.Add(app.NamespacedName)
		}
	}
}

func (c *Controller) work(ctx context.Context) {
	for {
		key, shutdown := c.queue.Get()
		if shutdown || ctx.Err() != nil {
			return
		}
		if c.reconcile(ctx, key) {
			c.queue.Forget(key)
		} else {
			c.queue.AddRateLimited(key)
		}
		c.queue.Done(key)
	}
}

// Condition says whether ordered teardown is in force, and if not, why.
func (c *Controller) Condition() metav1.Condition {
	status := c.keeper.Status()
	if c.Off {
		status = admission.Status{Reason: admission.ReasonOff, Cause: "the manager runs with --ordered-teardown=false"}
	}
	return status.Condition(ConditionType, "Ordered teardown", "A hub Application with a sync wave stays until its work is gone.")
}

// Waits returns the Applications that are kept now, the longest wait first.
func (c *Controller) Waits() []Wait {
	c.mu.Lock()
	waits := make([]Wait, 0, len(c.waiting))
	for _, w := range c.waiting {
		waits = append(waits, w.Wait)
	}
	c.mu.Unlock()
	slices.SortFunc(waits, func(a, b Wait) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Application.Namespace, b.Application.Namespace), cmp.Compare(a.Application.Name, b.Application.Name))
	})
	return waits
}

// OnChange calls handler whenever Waits or Condition has changed. Handlers must not block.
func (c *Controller) OnChange(handler func()) { c.changed.Subscribe(handler) }

// remember stores what is known of a kept Application, or forgets it when that is nil.
func (c *Controller) remember(key types.NamespacedName, w *waiter) {
	c.mu.Lock()
	before := c.waiting[key].Wait
	if w == nil {
		delete(c.waiting, key)
	} else {
		c.waiting[key] = *w
	}
	changed := !reflect.DeepEqual(before, c.waiting[key].Wait)
	c.mu.Unlock()
	if changed {
		c.changed.Notify()
	}
}
