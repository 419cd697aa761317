package agent

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
	"open-cluster-management.io/gitops-gc/test/lab/agentlab"
)

func TestFreshnessFollowsTheSettingsThatTheControllerRunsWith(t *testing.T) {
	t.Parallel()
	const ns = "slow"
	require.NoError(t, shared.CreateNamespaces(t.Context(), ns, "team-a", "unserved"))
	settings := &corev1.ConfigMap{Namespace: ns, Name: "argocd-cm", Data: map[string]string{"timeout.reconciliation": "1h"}}
	create(t, shared, settings)
	start(t, shared, agentlab.Controller{Namespace: ns, Replicas: 1, Env: []corev1.EnvVar{
		{Name: "ARGOCD_APPLICATION_NAMESPACES", Value: "team-*"},
		{Name: "ARGOCD_RECONCILIATION_TIMEOUT", ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{Name: "argocd-cm", Key: "timeout.reconciliation"}}},
	}})
	paused, failing, syncing := agentlab.NewApplication(ns, "paused", 9*time.Hour), agentlab.NewApplication(ns, "failing", 0), agentlab.NewApplication(ns, "syncing", 0)
	paused.Annotations = map[string]string{"argocd.argoproj.io/skip-reconcile": "true"}
	failing.Status.Conditions = []argov1.ApplicationCondition{{Type: argov1.ApplicationConditionComparisonError, Message: "no such repository"}}
	syncing.Status.OperationState = &argov1.OperationState{Phase: "Running", StartedAt: metav1.NewTime(time.Now().Add(-time.Hour))}
	create(t, shared, paused, failing, syncing,
		agentlab.NewApplication(ns, "fresh", time.Hour), agentlab.NewApplication("team-a", "stale", 3*time.Hour),
		agentlab.NewApplication(ns, "future", -time.Hour), agentlab.NewApplication("unserved", "lost", 0))
	status := await(t, report,
		agentlab.State(ns, "fresh", v1alpha1.StateFresh), agentlab.State("team-a", "stale", v1alpha1.StateStale),
		agentlab.State(ns, "paused", v1alpha1.StatePaused), agentlab.State(ns, "failing", v1alpha1.StateErroring),
		agentlab.State(ns, "syncing", v1alpha1.StateOperationStuck), agentlab.State(ns, "future", v1alpha1.StateUnknown),
		agentlab.State("unserved", "lost", v1alpha1.StateUnknown), agentlab.Condition(v1alpha1.ReportApplicationsFresh, "False", ""))
	assert.Contains(t, status.Instances, v1alpha1.InstanceReport{Namespace: ns, Controller: "StatefulSet/argocd-application-controller", Replicas: 1, StaleAfter: "2h2m0s"})

	t.Log("An edit of argocd-cm does not reach a running controller.")
	settings.Data["timeout.reconciliation"] = "10s"
	require.NoError(t, shared.Client.Update(t.Context(), settings))
	create(t, shared, agentlab.NewApplication(ns, "later", 3*time.Hour))
	status = await(t, report, agentlab.State(ns, "later", v1alpha1.StateStale))
	assert.Equal(t, v1alpha1.StateFresh, agentlab.Application(status, ns, "fresh").State)
}

func TestASkewedClockIsNoAlarm(t *testing.T) {
	t.Parallel()
	app := agentlab.NewApplication("skewed", "app", time.Hour)
	claims := agentlab.Metrics(app)
	start(t, shared, agentlab.Controller{Namespace: "skewed", Replicas: 1})[0].Answer(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", time.Now().Add(-time.Hour).UTC().Format(http.TimeFormat))
		claims(w, r)
	})
	create(t, shared, app)
	status := await(t, report, agentlab.State("skewed", "app", v1alpha1.StateUnknown), func(s *v1alpha1.ClusterReportStatus) error {
		if message := agentlab.Application(s, "skewed", "app").Message; !strings.HasPrefix(message, "Clock skew") {
			return fmt.Errorf("the cause is %q", message)
		}
		return nil
	})
	assert.Empty(t, agentlab.Findings(status, "skewed"))
}

func TestATeardownNamesItsBlocker(t *testing.T) {
	t.Parallel()
	const ns = "teardown"
	start(t, shared, agentlab.Controller{Namespace: ns, Replicas: 1})
	held := &corev1.ConfigMap{Namespace: ns, Name: "held", Finalizers: []string{"example.com/hold"}, Annotations: map[string]string{propagation.SyncWaveAnnotation: "3"}}
	readable, secretive := agentlab.Deliver(agentlab.NewApplication(ns, "readable", 0)), agentlab.Deliver(agentlab.NewApplication(ns, "secretive", 0))
	readable.Status.Resources = []argov1.ResourceStatus{
		{Version: "v1", Kind: "PersistentVolumeClaim", Namespace: ns, Name: "gone", SyncWave: 5},
		{Group: "example.com", Version: "v1", Kind: "Uninstalled", Name: "gone", SyncWave: 4},
		{Version: "v1", Kind: "ConfigMap", Namespace: ns, Name: "held", SyncWave: 3},
	}
	secretive.Status.Resources = []argov1.ResourceStatus{{Version: "v1", Kind: "Secret", Namespace: ns, Name: "key"}}
	create(t, shared, held, readable, secretive)
	require.NoError(t, shared.Client.Delete(t.Context(), held))
	require.NoError(t, shared.Client.Delete(t.Context(), readable))
	require.NoError(t, shared.Client.Delete(t.Context(), secretive))

	entry := agentlab.Application(await(t, report,
		agentlab.Teardown(ns, "secretive", "no right to get"),
		agentlab.Condition(v1alpha1.ReportTeardownsProgressing, "False", "Wave 3 waits for ConfigMap teardown/held, held by finalizer example.com/hold"),
	), ns, "readable")
	assert.Equal(t, &v1alpha1.DeletionImpact{Cascades: true, Resources: 3, Volumes: 1}, entry.Deletion)
	assert.Equal(t, &v1alpha1.Teardown{
		Since: entry.Teardown.Since, Message: entry.Teardown.Message,
		Stuck: true, Wave: new(int32(3)), Object: "ConfigMap teardown/held", Finalizers: held.Finalizers,
	}, entry.Teardown)
}

func TestLeftovers(t *testing.T) {
	t.Parallel()
	const ns = "leftovers"
	start(t, shared, agentlab.Controller{Namespace: ns, Replicas: 1})
	evicting := &workv1.AppliedManifestWork{Name: "hub-evicting", Spec: workv1.AppliedManifestWorkSpec{ManifestWorkName: "evicting"}}
	ownerless, owned := agentlab.NewApplication(ns, "ownerless", 0), agentlab.Deliver(agentlab.NewApplication(ns, "owned", 0))
	ownerless.Annotations = map[string]string{propagation.HostingSetAnnotation: "argocd/set"}
	owned.Annotations = ownerless.Annotations
	create(t, shared, evicting, &workv1.AppliedManifestWork{Name: "hub-live"}, owned, agentlab.NewApplication(ns, "local", 0), ownerless)
	evicting.Status.EvictionStartTime = new(metav1.Now())
	require.NoError(t, shared.Client.Status().Update(t.Context(), evicting))

	status := await(t, report, agentlab.Condition(v1alpha1.ReportNoLeftovers, "False", "evicting is Evicting; leftovers/ownerless is Ownerless"))
	assert.Len(t, status.Leftovers, 2)
	assert.EqualValues(t, 1, status.Totals.Evictions)
}
