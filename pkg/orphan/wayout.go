package orphan

import (
	"maps"
	"slices"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// approvable are the holds that a person may override, each with the way out that needs no approval.
var approvable = map[v1alpha1.Reason]string{
	v1alpha1.ReasonUnrecognized:      "Check what made it",
	v1alpha1.ReasonStillPlaced:       "Repair the set or the cluster's Argo CD Secret so that the Application returns",
	v1alpha1.ReasonPlacementUnknown:  "Repair the set or its placement",
	v1alpha1.ReasonDisasterRecovery:  "Check that the data is safe on the other cluster",
	v1alpha1.ReasonSuccessorNotReady: "Wait for the newer work or repair it",
	v1alpha1.ReasonWouldDestroy:      "Check what would go with `kubectl gitops-gc explain`",
	v1alpha1.ReasonBreakerOpen:       "Bring the Applications back if that was an accident",
	v1alpha1.ReasonRestoreSettling:   "Wait for the Application to come back",
	v1alpha1.ReasonWouldCascade:      "Decide whether the workload should go",
}

// firm are the holds that no approval overrides, each with its way out.
var firm = map[v1alpha1.Reason]string{
	v1alpha1.ReasonKeep:                "Remove the annotation to have it collected.",
	v1alpha1.ReasonForbidden:           "Grant the missing right.",
	v1alpha1.ReasonUnreadable:          "Collection resumes once that works.",
	v1alpha1.ReasonArgoCDMissing:       "Reinstall Argo CD on the hub, or release the work.",
	v1alpha1.ReasonNamespaceGone:       "Recreate the namespace, or release the work.",
	v1alpha1.ReasonRestoreRunning:      "Collection resumes after it ends.",
	v1alpha1.ReasonHubPassive:          "Collection resumes when a restore makes this hub the active one.",
	v1alpha1.ReasonPullModelDisabled:   "Works stay for as long as pullModel.basic.disabled is true.",
	v1alpha1.ReasonRetainedForFailover: "Collection resumes when Ramen drops the entry.",
	v1alpha1.ReasonClusterUnavailable:  "Collection resumes when it is available again.",
	v1alpha1.ReasonAddonUnavailable:    "Enable or repair the add-on on this cluster.",
	v1alpha1.ReasonObserve:             "Run `kubectl gitops-gc resume` to collect.",
}

// HoldReasons returns the reason of every hold, in no order.
func HoldReasons() []v1alpha1.Reason {
	return slices.AppendSeq(slices.Collect(maps.Keys(approvable)), maps.Keys(firm))
}

// Approvable reports whether an approval overrides the hold.
func Approvable(reason v1alpha1.Reason) bool {
	_, ok := approvable[reason]
	return ok
}

func wayOut(reason v1alpha1.Reason) string {
	if first, ok := approvable[reason]; ok {
		return first + "; `kubectl gitops-gc approve` collects the work, and `release` drops it and leaves the workload running."
	}
	return firm[reason]
}
