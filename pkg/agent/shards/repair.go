package shards

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/argoproj/argo-cd/v3/common"
	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v3/pkg/client/clientset/versioned"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
	"open-cluster-management.io/gitops-gc/pkg/agent/discovery"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/clip"
	"open-cluster-management.io/gitops-gc/pkg/shard"
)

// PlaceholderName names the Application of a repair, and its project and destination. Neither of
// those exists, so it can deploy nothing.
const PlaceholderName = "gitops-gc-shard-repair"

// The reasons of a repair's Events, which are on the controller's workload.
const (
	ReasonRepairStarted = "ShardRepairStarted"
	ReasonRepaired      = "ShardRepaired"
	ReasonRepairFailed  = "ShardRepairFailed"
)

// The wait between two repairs of an instance doubles with each failure in a row.
const (
	minRepairWait = 10 * time.Minute
	maxRepairWait = 24 * time.Hour
)

// Repairer makes every replica recompute its shard map, which each does when it sees an
// Application come or go whose destination does not resolve.
type Repairer struct {
	Client   versioned.Interface
	Recorder events.EventRecorder
	// Count is told the reason of every Event.
	Count func(reason string)
}

// repairState is the progress of one instance's repair.
type repairState struct {
	// checksLeft is how many more rounds may show a running repair to have worked.
	checksLeft int
	notBefore  time.Time
	wait       time.Duration
	// failure says how the last repair failed, for as long as a destination stays unowned.
	failure string
}

// IsPlaceholder is true for the Application that a repair creates.
func IsPlaceholder(app *apps.App) bool {
	return app.Name == PlaceholderName && app.Destination.Name == PlaceholderName && !app.Cascades
}

// step moves a repair on by one round, and notes its state in the confirmed findings.
func (r *Repairer) step(ctx context.Context, state *repairState, instance *discovery.Instance, applications []*apps.App,
	verdict shard.Verdict, confirmed []v1alpha1.ShardFinding, now time.Time,
) {
	r.cleanUp(ctx, applications)
	cured := verdict.Doubt == "" && !slices.ContainsFunc(verdict.Findings, func(f v1alpha1.ShardFinding) bool {
		// A dead shard hides the unowned destinations behind it.
		return f.Reason == v1alpha1.ShardUnowned || f.Reason == v1alpha1.ShardDown
	})
	switch {
	case state.checksLeft > 0 && cured:
		state.checksLeft, state.wait = 0, 0
		r.record(ctx, instance, corev1.EventTypeNormal, ReasonRepaired, "Every destination has an owner again.")
	case state.checksLeft > 0:
		if state.checksLeft--; state.checksLeft == 0 {
			r.fail(ctx, state, instance, "A repair did not help.")
		}
	case cured:
		state.failure = ""
	case verdict.Doubt == "" && repairable(instance, confirmed) && !now.Before(state.notBefore):
		r.start(ctx, state, instance, confirmed, now)
	}
	for i := range confirmed {
		if confirmed[i].Reason == v1alpha1.ShardUnowned && state.failure != "" {
			confirmed[i].Remedy = state.failure + " " + confirmed[i].Remedy
		}
	}
}

// repairable is false where recomputing cannot help, or could move other clusters.
func repairable(instance *discovery.Instance, findings []v1alpha1.ShardFinding) bool {
	return len(findings) > 0 && instance.Replicas > 1 &&
		instance.Settings.Algorithm != common.ConsistentHashingWithBoundedLoadsAlgorithm &&
		!slices.ContainsFunc(findings, func(f v1alpha1.ShardFinding) bool {
			return f.Reason != v1alpha1.ShardUnowned && f.Reason != v1alpha1.ShardDoublyOwned
		}) &&
		slices.ContainsFunc(findings, func(f v1alpha1.ShardFinding) bool {
			return f.Reason == v1alpha1.ShardUnowned && (f.Shard == nil || *f.Shard >= 0)
		})
}

func (r *Repairer) start(ctx context.Context, state *repairState, instance *discovery.Instance, findings []v1alpha1.ShardFinding, now time.Time) {
	state.wait = min(max(2*state.wait, minRepairWait), maxRepairWait)
	state.notBefore = now.Add(state.wait)
	placeholder := &argov1.Application{
		Name: PlaceholderName,
		Spec: argov1.ApplicationSpec{
			Project:     PlaceholderName,
			Source:      &argov1.ApplicationSource{RepoURL: "https://placeholder.invalid", Path: "."},
			Destination: argov1.ApplicationDestination{Name: PlaceholderName},
		},
	}
	_, err := r.Client.ArgoprojV1alpha1().Applications(instance.Namespace).Create(ctx, placeholder, metav1.CreateOptions{FieldManager: v1alpha1.AgentFieldOwner})
	if err != nil {
		r.fail(ctx, state, instance, fmt.Sprintf("A repair could not start: %v.", err))
		return
	}
	state.checksLeft = confirmations + 1
	r.record(ctx, instance, corev1.EventTypeNormal, ReasonRepairStarted,
		fmt.Sprintf("Created Application %s to make the replicas recompute their shards, because %s is %s.", PlaceholderName, findings[0].Destination, findings[0].Reason))
}

// cleanUp deletes a placeholder in the round after its creation. It goes by the cache, so it also
// finds one that an earlier agent left.
func (r *Repairer) cleanUp(ctx context.Context, applications []*apps.App) {
	for _, app := range applications {
		if !IsPlaceholder(app) || app.Terminating() {
			continue
		}
		err := r.Client.ArgoprojV1alpha1().Applications(app.Namespace).Delete(ctx, app.Name, *metav1.NewPreconditionDeleteOptions(string(app.UID)))
		if client.IgnoreNotFound(err) != nil {
			log.FromContext(ctx).Error(err, "Cannot delete the placeholder of a shard repair", "application", app.Key())
		}
	}
}

func (r *Repairer) fail(ctx context.Context, state *repairState, instance *discovery.Instance, how string) {
	state.failure = how
	r.record(ctx, instance, corev1.EventTypeWarning, ReasonRepairFailed, how+" Restart the controller: "+controllerOf(instance).RestartCommand())
}

func (r *Repairer) record(ctx context.Context, instance *discovery.Instance, eventType, reason, note string) {
	log.FromContext(ctx).Info(note, "reason", reason, "instance", instance.Namespace)
	r.Recorder.Eventf(&instance.Workload, nil, eventType, reason, "Repair", "%s", clip.Note(note))
	r.Count(reason)
}
