package agent

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/argoproj/argo-cd/v3/pkg/client/clientset/versioned"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"open-cluster-management.io/addon-framework/pkg/lease"
	workclient "open-cluster-management.io/api/client/work/clientset/versioned/typed/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
	"open-cluster-management.io/gitops-gc/pkg/agent/blocker"
	"open-cluster-management.io/gitops-gc/pkg/agent/discovery"
	"open-cluster-management.io/gitops-gc/pkg/agent/mirror"
	"open-cluster-management.io/gitops-gc/pkg/agent/report"
	"open-cluster-management.io/gitops-gc/pkg/agent/shards"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

const (
	// tick is how often the agent judges its caches. That costs no request.
	tick = time.Second
	// syncPatience is how long a first read may take before the report says that it has not ended.
	syncPatience = time.Minute
	// hungAfter is how long the loop may stand still before the liveness probe fails.
	hungAfter = 2 * time.Minute
)

// Agent watches one cluster. Only the leader runs.
type Agent struct {
	options Options
	guard   Guard
	kube    kubernetes.Interface

	applications *apps.Cache
	evictions    *mirror.Mirror[*v1alpha1.Leftover]
	finder       *discovery.Finder
	shards       *shards.Watcher
	inspector    *blocker.Inspector
	writer       *report.Writer

	// sightings and syncingSince belong to the loop.
	sightings    sightings
	syncingSince time.Time

	// latest is the loop's last scene, and nil before the first.
	latest atomic.Pointer[scene]
}

// Add puts an agent and its probes into a manager of the cluster that it watches.
func Add(mgr manager.Manager, hub client.WithWatch, guard Guard, options Options) error {
	kube, kubeErr := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	argo, argoErr := versioned.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	work, workErr := workclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err := errors.Join(kubeErr, argoErr, workErr); err != nil {
		return err
	}
	a := &Agent{
		options: options, guard: guard, kube: kube,
		applications: apps.NewCache(argo),
		evictions:    mirror.New("appliedmanifestworks", work.AppliedManifestWorks(), "", evictionOf),
		finder:       discovery.NewFinder(kube),
		shards:       &shards.Watcher{Timeout: options.ScrapeTimeout},
		inspector:    &blocker.Inspector{Reader: mgr.GetAPIReader()},
		writer:       report.NewWriter(hub, options.ClusterName, options.Heartbeat, countWrite),
		sightings:    sightings{},
	}
	if options.ReadClusterSecrets {
		a.shards.Secrets = kube
	}
	if options.RepairShards {
		a.shards.Repairer = &shards.Repairer{Client: argo, Recorder: mgr.GetEventRecorder(v1alpha1.AgentFieldOwner), Count: countRepair}
	}
	return errors.Join(mgr.Add(a), mgr.AddHealthzCheck("loop", a.alive), mgr.AddReadyzCheck("synced", a.synced))
}

// Start runs the agent until the context ends.
func (a *Agent) Start(ctx context.Context) error {
	a.latest.Store(&scene{now: time.Now(), instancesErr: mirror.ErrSyncing})
	var group sync.WaitGroup
	for _, run := range []func(context.Context){
		a.applications.Run, a.evictions.Run, a.finder.Run, a.writer.Run, a.renewLease,
		func(ctx context.Context) { wait.UntilWithContext(ctx, a.judge, tick) },
		func(ctx context.Context) { wait.UntilWithContext(ctx, a.inspect, tick) },
		a.checkShards,
	} {
		group.Go(func() { run(ctx) })
	}
	group.Wait()
	return nil
}

// judge turns the caches into a report.
func (a *Agent) judge(ctx context.Context) {
	s := &scene{now: time.Now(), applications: a.applications.Snapshot(), evictions: a.evictions.Snapshot(), shards: a.shards.States()}
	s.instances, s.instancesErr = a.finder.Instances(ctx)
	err := s.unreadable()
	if err == nil {
		s.guard = a.guard.Observe(s.instances, s.applications)
	} else {
		s.guard.Condition = metav1.Condition{Status: metav1.ConditionUnknown, Reason: v1alpha1.ReportReasonUnreadable, Message: err.Error()}
	}
	a.latest.Store(s)

	// A restart or a new instance is not worth a report that says only "still reading". The first
	// check of the shards counts, since it finds skewed clocks and paused clusters.
	syncing := errors.Is(err, mirror.ErrSyncing) || errors.Is(s.evictions.Err, mirror.ErrSyncing) ||
		err == nil && len(s.instances) > 0 && s.shards == nil
	if a.syncingSince = since(a.syncingSince, syncing, s.now); syncing && s.now.Sub(a.syncingSince) < syncPatience {
		return
	}
	status := report.Build(a.view(s))
	export(status)
	a.writer.Offer(status)
}

func (a *Agent) inspect(ctx context.Context) {
	a.inspector.Round(ctx, a.latest.Load().applications.Items)
}

func (a *Agent) checkShards(ctx context.Context) {
	await(ctx, func() bool {
		s := a.latest.Load()
		return len(s.instances) > 0 && s.applications.Err == nil && !errors.Is(s.unreadable(), mirror.ErrSyncing)
	})
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		if s := a.latest.Load(); s.applications.Err == nil && s.instancesErr == nil {
			a.shards.Round(ctx, s.instances, s.applications.Items)
		}
	}, a.options.ShardInterval)
}

// renewLease keeps the add-on available, and so lets the hub collect on this cluster.
func (a *Agent) renewLease(ctx context.Context) {
	// The updater tries once a minute, so starting it early would delay the first lease by that much.
	await(ctx, a.available)
	if ctx.Err() == nil {
		log.FromContext(ctx).Info("Synced and guarded; renewing the add-on's lease")
		lease.NewLeaseUpdater(a.kube, v1alpha1.AddonName, a.options.Namespace, a.available).Start(ctx)
	}
}

// available also waits for the first report, or the hub could collect before it knows what to hold.
func (a *Agent) available() bool {
	s := a.latest.Load()
	return s.unreadable() == nil && s.guard.Ready && a.writer.Informed() && a.alive(nil) == nil
}

// await returns when the condition holds or the context ends.
func await(ctx context.Context, condition func() bool) {
	_ = wait.PollUntilContextCancel(ctx, tick/10, true, func(context.Context) (bool, error) { return condition(), nil })
}

// alive and synced pass on a standby: a rollout waits for the new Pod before it stops the leader.
func (a *Agent) alive(*http.Request) error {
	if s := a.latest.Load(); s != nil && time.Since(s.now) > hungAfter {
		return errors.New("the agent's loop stands still")
	}
	return nil
}

func (a *Agent) synced(*http.Request) error {
	if s := a.latest.Load(); s != nil {
		return s.unreadable()
	}
	return nil
}
