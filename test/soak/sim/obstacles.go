package sim

import (
	"context"
	"fmt"
	"slices"

	workv1 "open-cluster-management.io/api/work/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab/standin"
)

// obstacle is a reason for a work to stay that would otherwise be collected. Stories only arrange
// things: whether a work must stay is for the oracle alone to say.
type obstacle struct {
	name string
	// resource is where the manager learns of it.
	resource string
	// leaks are those that it can get in the way of.
	leaks []leak
	// ownCluster and ownTenant keep it from holding the works of other stories.
	ownCluster, ownTenant bool
	// brief is set where that cannot be done. It is lifted once the manager has given this reason.
	brief v1alpha1.Reason
	// follows says that it can only come after the leak.
	follows bool
	// plan may alter the scene. Without lift, the obstacle is for good.
	plan func(*story, *scene) (raise, lift action)
}

func unchanged(*app) {}

var obstacles = slices.Concat(workObstacles, successorObstacles, placementObstacles, clusterObstacles, hubObstacles)

var workObstacles = []obstacle{
	{name: "keep", resource: "manifestworks", leaks: anyLeak, plan: func(_ *story, c *scene) (action, action) {
		return c.victim.patched(annotation(v1alpha1.KeepAnnotation, "true")), c.victim.patched(annotation(v1alpha1.KeepAnnotation, "false"))
	}},
	reshaping("keep in the payload", anyLeak, func(a *app) { a.annotations = map[string]string{v1alpha1.KeepAnnotation: "true"} }),
	reshaping("ReadOnly", anyLeak, func(a *app) { a.strategy = workv1.UpdateStrategyTypeReadOnly }),
	reshaping("a foreign manifest", anyLeak, func(a *app) { a.stowaway = true }),
	reshaping("a cascade finalizer", unexplainedLeaks[:4], func(a *app) { a.cascades = true }),
	reshaping("Update without a report", movingLeaks, func(a *app) { a.cascades, a.strategy = false, workv1.UpdateStrategyTypeUpdate }),
	{name: "another owner", resource: "manifestworks", leaks: anyLeak, plan: func(s *story, c *scene) (action, action) {
		const label = `{"metadata":{"labels":{"work.open-cluster-management.io/manifestworkreplicaset":%s}}}`
		if s.chance(50) {
			return c.victim.patched(fmt.Sprintf(label, `"default.other"`)), c.victim.patched(fmt.Sprintf(label, "null"))
		}
		return c.victim.patched(`{"metadata":{"ownerReferences":[{"apiVersion":"example.com/v1","kind":"Owner","name":"other","uid":"1"}]}}`),
			c.victim.patched(`{"metadata":{"ownerReferences":null}}`)
	}},
	{name: "no hub annotations", resource: "manifestworks", leaks: []leak{moved, dropped}, plan: func(_ *story, c *scene) (action, action) {
		return c.victim.patched(fmt.Sprintf(`{"metadata":{"annotations":{%q:null,%q:null}}}`, standin.HubNameAnnotation, standin.HubNamespaceAnnotation)), nil
	}},
	{name: "a renamed twin", resource: "applications", leaks: []leak{moved, failedOver, retargeted}, plan: func(_ *story, c *scene) (action, action) {
		c.victim.cascades = true
		twin := &work{app: c.victim.app}
		twin.name, twin.set = twin.name+"-twin", ""
		return inOrder(twin.created().do, twin.produced().do), inOrder(twin.deleted().do, twin.dismissed().do)
	}},
	{name: "a live finalizer", resource: "clusterreports", leaks: movingLeaks, ownCluster: true, plan: func(_ *story, c *scene) (action, action) {
		c.victim.app = c.victim.harmless()
		return report(c.victim.app, v1alpha1.DeletionImpact{Cascades: true}, true), report(c.victim.app, v1alpha1.DeletionImpact{}, true)
	}},
	{name: "a shared Namespace", resource: "clusterreports", leaks: movingLeaks, ownCluster: true, plan: func(_ *story, c *scene) (action, action) {
		c.victim.cascades = true
		impact := v1alpha1.DeletionImpact{Cascades: true, Namespaces: 1, SharedNamespaces: []string{c.victim.workload}}
		return report(c.victim.app, impact, false), report(c.victim.app, impact, true)
	}},
}

func reshaping(name string, leaks []leak, edit func(*app)) obstacle {
	return obstacle{name: name, resource: "manifestworks", leaks: leaks, plan: func(_ *story, c *scene) (action, action) {
		return c.victim.reshaped(edit), c.victim.reshaped(unchanged)
	}}
}

var successorObstacles = []obstacle{
	{name: "the Application pointing back", resource: "applications", leaks: []leak{retargeted}, plan: func(_ *story, c *scene) (action, action) {
		away := c.victim.app
		away.cluster = c.to
		return c.victim.retargeted().do, away.retargeted().do
	}},
	{name: "the Application returning", resource: "applications", leaks: []leak{moved, relocated, dropped}, follows: true, plan: func(_ *story, c *scene) (action, action) {
		again := &work{app: c.victim.app}
		return again.created().do, inOrder(again.produced().do, again.applied().do)
	}},
	{name: "a successor that lags", resource: "manifestworks", leaks: successionLeaks, plan: func(_ *story, c *scene) (action, action) {
		lag := func(behind bool) action {
			return func(context.Context, *Hub) error { c.successor.behind = behind; return nil }
		}
		edit := c.successor.reshaped(func(a *app) { a.annotations = map[string]string{"example.com/edited": "true"} })
		return inOrder(lag(true), edit), inOrder(lag(false), edit)
	}},
	{name: "a deleted successor", resource: "manifestworks", leaks: successionLeaks, plan: func(_ *story, c *scene) (action, action) {
		return c.successor.dismissed().do, nil
	}},
	successorReshaping("a ReadOnly successor", successionLeaks, func(a *app) { a.strategy = workv1.UpdateStrategyTypeReadOnly }),
	successorReshaping("an orphaning successor", successionLeaks, func(a *app) { a.orphaning = true }),
	successorReshaping("a successor for another object", []leak{recreated}, func(a *app) { a.spokeNamespace = "elsewhere" }),
}

func successorReshaping(name string, leaks []leak, edit func(*app)) obstacle {
	return obstacle{name: name, resource: "manifestworks", leaks: leaks, plan: func(_ *story, c *scene) (action, action) {
		return c.successor.reshaped(edit), c.successor.reshaped(unchanged)
	}}
}

var placementObstacles = []obstacle{
	{name: "a decision for the cluster", resource: "placementdecisions", leaks: []leak{moved}, plan: func(_ *story, c *scene) (action, action) {
		// The set deleted the Application on a glitch, and has no other one there.
		return inOrder(c.set.decided(2, c.victim.cluster).do, c.set.counted(2).do), inOrder(c.set.decided(2).do, c.set.counted(1).do)
	}},
	{name: "a missing slice", resource: "placements", leaks: []leak{moved, movedInMixedSet}, plan: func(_ *story, c *scene) (action, action) {
		return c.set.counted(2).do, c.set.counted(1).do
	}},
	{name: "a lost decision", resource: "placementdecisions", leaks: []leak{moved, failedOver}, plan: func(s *story, c *scene) (action, action) {
		return pick(s.planner, remove(c.set.slice(1)), patchStatus(c.set.slice(1), "null")), c.set.decided(1, c.to).do
	}},
	{name: "a set in error", resource: "applicationsets", leaks: movingLeaks, plan: func(_ *story, c *scene) (action, action) {
		return patchStatus(c.set.ref(), `{"conditions":`+health(false)+`}`), patchStatus(c.set.ref(), `{"conditions":`+health(true)+`}`)
	}},
	{name: "retention for failover", resource: "placementdecisions", leaks: []leak{failedOver}, plan: func(_ *story, c *scene) (action, action) {
		return c.set.decided(1, c.victim.cluster+":"+retained, c.to).do, c.set.decided(1, c.to).do
	}},
	{name: "a cancelled relocation", resource: "drplacementcontrols", leaks: []leak{relocated}, plan: func(_ *story, c *scene) (action, action) {
		return c.set.acts("Failover").do, c.set.acts("Relocate").do
	}},
	{name: "a DRPlacementControl in deletion", resource: "drplacementcontrols", leaks: []leak{failedOver, relocated}, plan: func(_ *story, c *scene) (action, action) {
		return terminate(c.set.control()), nil
	}},
}

var clusterObstacles = []obstacle{
	{name: "an offline cluster", resource: "managedclusters", leaks: anyLeak, ownCluster: true, plan: func(_ *story, c *scene) (action, action) {
		return setOnline(c.victim.cluster, false), setOnline(c.victim.cluster, true)
	}},
	{name: "a tainted or leaving cluster", resource: "managedclusters", leaks: anyLeak, ownCluster: true, plan: func(s *story, c *scene) (action, action) {
		cluster := managedCluster(c.victim.cluster)
		if s.chance(30) {
			return terminate(cluster), nil
		}
		taint := fmt.Sprintf(`{"key":"cluster.open-cluster-management.io/%s","effect":"NoSelect","timeAdded":"$now"}`, pick(s.planner, "unreachable", "unavailable"))
		return patch(cluster, `{"spec":{"taints":[`+taint+`]}}`), patch(cluster, `{"spec":{"taints":null}}`)
	}},
	{name: "no add-on", resource: "managedclusteraddons", leaks: anyLeak, ownCluster: true, plan: func(s *story, c *scene) (action, action) {
		return pick(s.planner, setAddon(c.victim.cluster, false), remove(addon(c.victim.cluster))), setAddon(c.victim.cluster, true)
	}},
}

var hubObstacles = []obstacle{
	{name: "a terminating namespace", resource: "namespaces", leaks: []leak{moved, dropped}, ownTenant: true, plan: func(s *story, _ *scene) (action, action) {
		return remove(namespace(s.tenant)), nil
	}},
	{name: "a Velero restore", resource: "restores", leaks: anyLeak, ownTenant: true, plan: func(s *story, _ *scene) (action, action) {
		return s.veleroRestore()
	}},
	{name: "a restore that just ended", resource: "restores", leaks: []leak{dropped}, ownTenant: true, brief: v1alpha1.ReasonRestoreSettling, plan: func(s *story, _ *scene) (action, action) {
		return inOrder(s.veleroRestore()), nil
	}},
	{name: "an ACM restore", resource: "restores", leaks: movingLeaks, brief: v1alpha1.ReasonRestoreRunning, plan: func(s *story, _ *scene) (action, action) {
		return s.hubRestore(pick(s.planner, "", "Started", "Running", "Unknown"))
	}},
	{name: "a passive hub", resource: "restores", leaks: movingLeaks, brief: v1alpha1.ReasonHubPassive, plan: func(s *story, _ *scene) (action, action) {
		begin, _ := s.hubRestore("Enabled")
		return begin, remove(s.hubRestoreRef())
	}},
	{name: "the pull model switched off", resource: "configmaps", leaks: movingLeaks, brief: v1alpha1.ReasonPullModelDisabled, plan: func(*story, *scene) (action, action) {
		const config = `{"data":{"config.yaml":"pullModel:\n  basic:\n    disabled: %t\n"}}`
		return patch(pullModelConfig, fmt.Sprintf(config, true)), patch(pullModelConfig, fmt.Sprintf(config, false))
	}},
	{name: "Observe", resource: "collectionpolicies", leaks: movingLeaks, brief: v1alpha1.ReasonObserve, plan: func(*story, *scene) (action, action) {
		return patch(policy, `{"spec":{"mode":"Observe"}}`), patch(policy, `{"spec":{"mode":"Collect"}}`)
	}},
}
