package agent

import (
	"testing"
	"time"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
	"open-cluster-management.io/gitops-gc/pkg/agent/blocker"
	"open-cluster-management.io/gitops-gc/pkg/agent/mirror"
	"open-cluster-management.io/gitops-gc/pkg/agent/report"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

func viewOf(s *scene) *report.View {
	s.now = time.Now()
	return (&Agent{sightings: sightings{}, inspector: &blocker.Inspector{}}).view(s)
}

func holding(app *argov1.Application) apps.Snapshot {
	return apps.Snapshot{Items: []*apps.App{apps.Trim(app)}}
}

func TestDeletionImpact(t *testing.T) {
	app := &argov1.Application{
		Finalizers:      []string{argov1.BackgroundPropagationPolicyFinalizer},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "work.open-cluster-management.io/v1", Kind: "AppliedManifestWork"}},
		Spec:            argov1.ApplicationSpec{Destination: argov1.ApplicationDestination{Name: "in-cluster"}},
		Status: argov1.ApplicationStatus{Resources: []argov1.ResourceStatus{
			{Kind: "Namespace", Name: "own"},
			{Kind: "Namespace", Name: "common", RequiresPruning: true},
			{Kind: "PersistentVolumeClaim", Namespace: "visited", Name: "data"},
			{Group: "example.com", Kind: "Namespace", Name: "lookalike"},
			{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: "stays"},
		}},
	}
	impactUnder := func(guard GuardState) *v1alpha1.DeletionImpact {
		return viewOf(&scene{applications: holding(app), guard: guard}).Applications[0].Deletion
	}
	optedOut := GuardState{Impact: func(string, string) ([]string, bool) { return []string{"common"}, true }}
	assert.Equal(t, &v1alpha1.DeletionImpact{
		Cascades: true, Resources: 4, Volumes: 1, Namespaces: 2, SharedNamespaces: []string{"common"}, Unguarded: true,
	}, impactUnder(optedOut))
	assert.Equal(t, []string{"common", "own"}, impactUnder(GuardState{}).SharedNamespaces, "while the guard cannot tell, any may be shared")

	app.OwnerReferences = nil
	assert.Nil(t, impactUnder(optedOut), "no work delivered it")
}

func TestAPullModelApplicationOnTheHubIsNoProblem(t *testing.T) {
	view := viewOf(&scene{applications: holding(&argov1.Application{
		Labels:            map[string]string{propagation.PullLabel: "true"},
		Annotations:       map[string]string{"argocd.argoproj.io/skip-reconcile": "true", propagation.HostingSetAnnotation: "a/b"},
		DeletionTimestamp: &metav1.Time{Time: time.Now().Add(-time.Hour)},
	})})
	assert.Equal(t, []report.Application{{State: v1alpha1.StatePaused}}, view.Applications)
	assert.Empty(t, view.Leftovers)
}

func TestAnUntrustedCacheIsNotReported(t *testing.T) {
	snapshot := holding(&argov1.Application{})
	snapshot.Err = mirror.ErrSyncing
	view := viewOf(&scene{applications: snapshot})
	require.Empty(t, view.Applications)
	assert.Equal(t, v1alpha1.ReportReasonUnreadable, view.Blind.Reason)
}

func TestSightings(t *testing.T) {
	s, start := sightings{}, time.Now()
	at := func(minutes time.Duration) time.Time { return start.Add(minutes * time.Minute) }
	app := &apps.App{UID: "a", RefreshRequested: true}
	assert.Zero(t, s.observe(app, true, at(0)).RefreshAsked, "nobody owes a paused Application a refresh")
	assert.Equal(t, at(1), s.observe(app, false, at(1)).Resumed)
	assert.Equal(t, at(1), s.observe(app, false, at(2)).RefreshAsked)

	reconciled := s.observe(&apps.App{UID: "a", RefreshRequested: true, ReconciledAt: at(3)}, false, at(4))
	assert.True(t, reconciled.Moved)
	assert.Equal(t, at(4), reconciled.RefreshAsked)
	assert.Empty(t, s.keep(nil))
}
