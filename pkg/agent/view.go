package agent

import (
	"cmp"
	"fmt"
	"time"

	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
	"open-cluster-management.io/gitops-gc/pkg/agent/blocker"
	"open-cluster-management.io/gitops-gc/pkg/agent/discovery"
	"open-cluster-management.io/gitops-gc/pkg/agent/mirror"
	"open-cluster-management.io/gitops-gc/pkg/agent/report"
	"open-cluster-management.io/gitops-gc/pkg/agent/shards"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/freshness"
	"open-cluster-management.io/gitops-gc/pkg/shard"
)

// scene is everything that the agent has read, at one moment.
type scene struct {
	now          time.Time
	applications apps.Snapshot
	evictions    mirror.Snapshot[*v1alpha1.Leftover]
	instances    discovery.Instances
	// instancesErr is set when the instances cannot be listed.
	instancesErr error
	shards       map[string]shards.State
	guard        GuardState
}

// unreadable returns the first failure among the reads that the guard depends on.
func (s *scene) unreadable() error {
	err := cmp.Or(s.applications.Err, s.instancesErr)
	for _, instance := range s.instances {
		err = cmp.Or(err, instance.Err)
	}
	return err
}

func doubtOf(err error) report.Doubt {
	if err == nil {
		return report.Doubt{}
	}
	return report.Doubt{Reason: v1alpha1.ReportReasonUnreadable, Message: err.Error()}
}

// missing says why there is no Argo CD to judge.
func (s *scene) missing() report.Doubt {
	switch {
	case s.instancesErr != nil:
		return doubtOf(s.instancesErr)
	case s.applications.NotServed:
		return report.Doubt{Reason: v1alpha1.ReportReasonNoArgoCD, Message: "The cluster does not serve Argo CD's Application kind."}
	case len(s.instances) == 0:
		return report.Doubt{Reason: v1alpha1.ReportReasonNoArgoCD,
			Message: "No StatefulSet or Deployment with the label app.kubernetes.io/part-of=argocd runs an application controller."}
	}
	return report.Doubt{}
}

// view judges a scene.
func (a *Agent) view(s *scene) *report.View {
	if s.applications.Err != nil {
		// What the cache holds may be old, and the hub must not decide a deletion by it.
		return &report.View{Blind: doubtOf(s.applications.Err), Guard: s.guard.Condition}
	}
	view := &report.View{
		Guard:         s.guard.Condition,
		Shared:        s.guard.Shared,
		Leftovers:     leftovers(s.evictions.Items, s.applications.Items, s.now),
		FreshDoubt:    s.missing(),
		ShardDoubt:    s.missing(),
		LeftoverDoubt: doubtOf(s.evictions.Err),
		Applications:  make([]report.Application, 0, len(s.applications.Items)),
	}
	controllers := map[*discovery.Instance]freshness.Controller{}
	for _, instance := range s.instances {
		state, checked := s.shards[instance.Namespace]
		if !checked {
			state.Doubt = shards.Checking
		}
		if state.Doubt != "" {
			view.ShardDoubt = cmp.Or(view.ShardDoubt, doubtOf(instance.Err), report.Doubt{Reason: v1alpha1.ReportReasonInconclusive, Message: state.Doubt})
		}
		view.Shards = append(view.Shards, state.Findings...)
		controllers[instance] = controllerOf(instance, state)
		view.Instances = append(view.Instances, a.describeInstance(instance, controllers[instance]))
	}
	for _, app := range s.applications.Items {
		if shards.IsPlaceholder(app) {
			continue
		}
		entry := a.describeApplication(s, app, controllers)
		if app.Delivered() {
			entry.Deletion = impact(app, s.guard)
		}
		view.Applications = append(view.Applications, entry)
	}
	a.sightings = a.sightings.keep(s.applications.Items)
	return view
}

// controllerOf takes the slowest of an instance's processes, since any may own an Application.
func controllerOf(instance *discovery.Instance, state shards.State) freshness.Controller {
	switch {
	case instance.Err != nil:
		return freshness.Controller{Doubt: instance.Err.Error()}
	case state.Skewed:
		return freshness.Controller{Doubt: shards.SkewDoubt(instance.Namespace)}
	}
	var c freshness.Controller
	periodic := true
	for _, settings := range instance.Running() {
		c.Refresh, c.Jitter = max(c.Refresh, settings.Refresh), max(c.Jitter, settings.Jitter)
		c.Doubt = cmp.Or(c.Doubt, settings.Unresolved)
		periodic = periodic && settings.Refresh > 0
	}
	if !periodic {
		c.Refresh = 0
	}
	return c
}

func (a *Agent) describeInstance(instance *discovery.Instance, c freshness.Controller) v1alpha1.InstanceReport {
	entry := v1alpha1.InstanceReport{
		Namespace: instance.Namespace, Controller: instance.Workload.Kind + "/" + instance.Workload.Name, Replicas: int32(instance.Replicas),
	}
	if c.Doubt == "" && c.Refresh > 0 {
		entry.StaleAfter = freshness.Threshold(c, a.options.Limits).String()
	}
	return entry
}

func (a *Agent) describeApplication(s *scene, app *apps.App, controllers map[*discovery.Instance]freshness.Controller) report.Application {
	instance := s.instances.For(app.Namespace, app.ControllerNamespace)
	controller, paused := controllers[instance], app.Paused
	if instance == nil {
		controller.Doubt = cmp.Or(s.missing().Message, fmt.Sprintf("No Argo CD instance serves namespace %s.", app.Namespace))
	} else if clusters := s.shards[instance.Namespace].Clusters; clusters != nil {
		paused = paused || clusters.Paused(shard.Destination(app.Destination))
	}
	verdict := freshness.Judge(a.sightings.observe(app, paused, s.now), controller, a.options.Limits, s.now)
	entry := report.Application{
		Namespace: app.Namespace, Name: app.Name,
		State: verdict.State, Since: report.Time(verdict.Since), Message: verdict.Message, Pending: verdict.Pending,
	}
	// A terminating pull-model Application waits for its work, and the manager reports on that.
	if app.Terminating() && (!app.Pulled || !app.Paused) {
		object, looked := a.inspector.Blocker(app.UID)
		teardown := blocker.Explain(app, instance != nil || s.instancesErr != nil, object, looked)
		teardown.Stuck = s.now.Sub(app.Deleted) > a.options.StuckAfter
		entry.Teardown = &teardown
	}
	return entry
}

// impact counts what the Application's status lists, whether or not it cascades today.
func impact(app *apps.App, guard GuardState) *v1alpha1.DeletionImpact {
	var namespaces []string
	for _, use := range app.Namespaces {
		if use.Declared || use.Pruning {
			namespaces = append(namespaces, use.Name)
		}
	}
	// While the guard cannot tell, any of them may be shared, and the hub must hold.
	d := &v1alpha1.DeletionImpact{
		Cascades: app.Cascades, Resources: app.Resources, Volumes: app.Volumes,
		Namespaces: int32(len(namespaces)), SharedNamespaces: namespaces,
	}
	if guard.Impact != nil {
		d.SharedNamespaces, d.Unguarded = guard.Impact(app.Namespace, app.Name)
	}
	return d
}
