package agent

import (
	"fmt"
	"time"

	workv1 "open-cluster-management.io/api/work/v1"

	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// ownerDelay allows for the work agent, which creates an object before it adds itself as the owner.
const ownerDelay = 10 * time.Second

// evictionOf returns nil unless the work is counting down to eviction.
func evictionOf(work *workv1.AppliedManifestWork) *v1alpha1.Leftover {
	if work.Status.EvictionStartTime == nil {
		return nil
	}
	return &v1alpha1.Leftover{
		Reason: v1alpha1.LeftoverEvicting, Name: work.Spec.ManifestWorkName, Since: work.Status.EvictionStartTime,
		Message: fmt.Sprintf("The work agent does not find this work on its hub, and will delete its %d objects when the eviction "+
			"grace period (60 minutes by default) ends. To keep them, create the work again.", len(work.Status.AppliedResources)),
	}
}

// leftovers lists evictions first, since they have a deadline.
func leftovers(evictions []*v1alpha1.Leftover, applications []*apps.App, now time.Time) []v1alpha1.Leftover {
	var all []v1alpha1.Leftover
	for _, eviction := range evictions {
		if eviction != nil {
			all = append(all, *eviction)
		}
	}
	for _, app := range applications {
		if app.DeliveryMark != "" && !app.OwnedByWork && !app.Terminating() && now.Sub(app.Created) > ownerDelay {
			all = append(all, v1alpha1.Leftover{
				Reason: v1alpha1.LeftoverOwnerless, Name: app.Key(),
				Message: fmt.Sprintf("A work delivered this Application and none owns it now, so the hub will never update or delete it. "+
					"Delete it here, or adopt it by removing its annotation %s.", app.DeliveryMark),
			})
		}
	}
	return all
}
