package teardown

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// Why an Application is released, besides v1alpha1.ReasonReadOnly.
const (
	ReasonWorkGone       v1alpha1.Reason = "WorkGone"
	ReasonClusterRemoved v1alpha1.Reason = "ClusterRemoved"
	ReasonAddonAbsent    v1alpha1.Reason = "AddonAbsent"
)

// Why it waits, besides v1alpha1.ReasonClusterUnavailable and v1alpha1.ReasonUnreadable.
const (
	ReasonWorkDeleting   v1alpha1.Reason = "WorkDeleting"
	ReasonWorkNotDeleted v1alpha1.Reason = "WorkNotDeleted"
	ReasonReleaseFailed  v1alpha1.Reason = "ReleaseFailed"
)

// Wait is one terminating hub Application that is kept, and why.
type Wait struct {
	Cluster     string
	Application types.NamespacedName
	// Wave is the Application's own sync wave, if it has one.
	Wave *int
	// Since is when its deletion was asked for.
	Since  time.Time
	Reason v1alpha1.Reason
	// Blocker is the wave, object and finalizers that block it on the cluster, if a current report says.
	// It is the cluster's own text.
	Blocker *v1alpha1.Teardown
	// Message says all of the above, and the way out.
	Message string
}

// facts are what is known of one held Application. A nil pointer means that the object does not exist.
type facts struct {
	app     *propagation.Application
	work    *propagation.Work
	payload *propagation.Payload
	cluster *orphan.Cluster
	addon   *orphan.Addon
	report  *orphan.Report
	// workErr is set when the work cannot be read, and clusterErr when the cluster or its add-on cannot.
	workErr, clusterErr error
}

// unmanaged returns why no teardown is ordered on the cluster, or nothing.
func (f *facts) unmanaged() v1alpha1.Reason {
	switch {
	case f.clusterErr != nil:
		return ""
	case f.cluster == nil || f.cluster.Deleting:
		return ReasonClusterRemoved
	case f.addon == nil || f.addon.Deleting:
		return ReasonAddonAbsent
	}
	return ""
}

// release returns why the Application may go, or nothing.
func (f *facts) release() v1alpha1.Reason {
	switch reason := f.unmanaged(); {
	case reason != "":
		return reason
	case f.workErr != nil:
		return ""
	case f.work == nil:
		return ReasonWorkGone
	case f.payload.ReadOnly && f.work.Deleting.IsZero():
		// It is frozen on purpose, and nobody will delete it.
		return v1alpha1.ReasonReadOnly
	}
	return ""
}

// wait explains an Application that release does not let go.
func (f *facts) wait(now time.Time) Wait {
	if err := cmp.Or(f.workErr, f.clusterErr); err != nil {
		return waitOf(f.app, v1alpha1.ReasonUnreadable, fmt.Sprintf("the manager cannot tell whether it may go: %.400s", err))
	}
	var blocker *v1alpha1.Teardown
	if f.report.Current(now) {
		blocker = f.report.Teardowns[f.payload.Application]
	}
	switch {
	case f.work.Deleting.IsZero():
		return waitOf(f.app, ReasonWorkNotDeleted, "the propagation controller has not deleted the work. Check that it runs, or delete the work yourself")
	case f.cluster.Problem != "":
		return waitOf(f.app, v1alpha1.ReasonClusterUnavailable, "the cluster "+f.cluster.Problem)
	case blocker != nil:
		wait := waitOf(f.app, ReasonWorkDeleting, describe(blocker))
		wait.Blocker = blocker
		return wait
	case f.report.Current(now):
		return waitOf(f.app, ReasonWorkDeleting, "the work is deleting, and the cluster's agent names nothing that blocks it")
	}
	return waitOf(f.app, ReasonWorkDeleting, "the work is deleting, and the cluster's agent is not reporting what blocks it")
}

func waitOf(app *propagation.Application, reason v1alpha1.Reason, cause string) Wait {
	name := app.String()
	if app.Wave != nil {
		name += fmt.Sprintf(" (wave %d)", *app.Wave)
	}
	return Wait{
		Cluster: app.Cluster, Application: app.NamespacedName, Wave: app.Wave, Since: app.Terminating, Reason: reason,
		Message: fmt.Sprintf("Application %s waits since %s for its work on cluster %s: %s. To let it go first, annotate it %s=true.",
			name, app.Terminating.UTC().Format(time.RFC3339), app.Cluster, cause, v1alpha1.ReleasedAnnotation),
	}
}

// describe quotes and cuts what the cluster wrote, which is untrusted.
func describe(blocker *v1alpha1.Teardown) string {
	if blocker.Object == "" || len(blocker.Finalizers) == 0 {
		return fmt.Sprintf("the cluster reports %.300q", blocker.Message)
	}
	text := fmt.Sprintf("%.200q", blocker.Object)
	if blocker.Wave != nil {
		text += fmt.Sprintf(" in wave %d", *blocker.Wave)
	}
	return text + fmt.Sprintf(" is held by finalizer %.200q", strings.Join(blocker.Finalizers, ", "))
}
