package orphan

import (
	"time"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

func checkArgoCD(q question) Check {
	if q.Hub.ArgoCDMissing {
		return hold(v1alpha1.ReasonArgoCDMissing, "The Application CRD is missing or being deleted")
	}
	return pass("The Application CRD is served")
}

func checkNamespace(q question) Check {
	if q.Hub.NamespaceGone {
		return hold(v1alpha1.ReasonNamespaceGone, "Namespace %s is missing or terminating", q.Work.Application.Namespace)
	}
	return pass("The Application's namespace exists")
}

// checkRestore takes only the newest of ACM's restores as a sign of a passive hub: the restores of
// its passive days stay around after it is activated.
func checkRestore(q question) Check {
	var newest time.Time
	for _, r := range q.Hub.Restores {
		if r.Running {
			return hold(v1alpha1.ReasonRestoreRunning, "Restore %s is running", r.NamespacedName)
		}
		if r.Hub && r.Created.After(newest) {
			newest = r.Created
		}
	}
	for _, r := range q.Hub.Restores {
		if r.Syncing || r.SkipsClusters && !r.Created.Before(newest) {
			return hold(v1alpha1.ReasonHubPassive, "Restore %s marks this hub as passive", r.NamespacedName)
		}
	}
	return pass("No restore is running, and the hub is active")
}

func checkSettling(q question) Check {
	var last *Restore
	for _, r := range q.Hub.Restores {
		if last == nil || r.Ended.After(last.Ended) {
			last = r
		}
	}
	if last == nil || !q.now.Before(last.Ended.Add(q.Settings.RestoreSettle)) {
		return pass("No restore ended lately")
	}
	c := hold(v1alpha1.ReasonRestoreSettling, "Restore %s ended less than %s ago", last.NamespacedName, q.Settings.RestoreSettle)
	c.until = last.Ended.Add(q.Settings.RestoreSettle)
	return c
}

func checkPullModel(q question) Check {
	if q.Hub.PullModelDisabled {
		return hold(v1alpha1.ReasonPullModelDisabled, "ACM's pull model is switched off in namespace %s", q.Settings.PullModelNamespace)
	}
	return pass("The pull model is not switched off")
}

func checkBreaker(q question) Check {
	if q.Tally.Open(q.Settings) {
		return hold(v1alpha1.ReasonBreakerOpen, "Too many Applications vanished from namespace %s", q.Work.Application.Namespace)
	}
	return pass(q.Tally.String())
}

// checkCluster exists because a deletion for an offline cluster cannot be undone, and fires when it
// reconnects, whatever has changed by then.
func checkCluster(q question) Check {
	switch {
	case q.Cluster == nil:
		return hold(v1alpha1.ReasonClusterUnavailable, "ManagedCluster %s does not exist", q.Work.Namespace)
	case q.Cluster.Problem != "":
		return hold(v1alpha1.ReasonClusterUnavailable, "ManagedCluster %s %s", q.Work.Namespace, q.Cluster.Problem)
	}
	return pass("The cluster is available")
}

func checkAddon(q question) Check {
	switch {
	case q.Addon == nil || q.Addon.Deleting:
		return hold(v1alpha1.ReasonAddonUnavailable, "The gitops-gc add-on is not enabled on cluster %s", q.Work.Namespace)
	case !q.Addon.Available:
		return hold(v1alpha1.ReasonAddonUnavailable, "The gitops-gc add-on is not available on cluster %s", q.Work.Namespace)
	}
	return pass("The add-on is available")
}

func checkMode(q question) Check {
	if q.Settings.Observe {
		return hold(v1alpha1.ReasonObserve, "The CollectionPolicy is in Observe mode")
	}
	return pass("The mode is Collect")
}
