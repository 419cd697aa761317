package collector_test

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab/stage"
)

// holdCase is a "keeps" test and its "deletes" twin: the work is held, and goes once the hold lifts.
type holdCase struct {
	name string
	// arrange sets the hold up, and returns what lifts it. With nil, an approval does.
	arrange func(s *scene) func()
	want    v1alpha1.Reason
	// then is the reason for collection once the hold has lifted. It defaults to Moved.
	then v1alpha1.Reason
	// firm holds are given an approval from the start.
	firm bool
}

func (c holdCase) run(t *testing.T) {
	s := newScene(t)
	lift := c.arrange(s)
	if s.work == nil {
		s.work = s.leftover(s.app)
	}
	then := cmp.Or(c.then, v1alpha1.ReasonMoved)
	if c.firm {
		s.approve(s.work)
		then = v1alpha1.ReasonApproved
	}
	if c.want != v1alpha1.ReasonAddonUnavailable {
		s.enable()
	}
	require.NotEmpty(t, s.held(s.work, c.want).Status.Message)
	if lift == nil {
		s.must(hub.Annotate(s.ctx, s.work, v1alpha1.ApprovedAnnotation, "the-uid-of-another-work"))
		s.settles()
		s.stays(s.work)
		lift, then = func() { s.approve(s.work) }, v1alpha1.ReasonApproved
	}
	lift()
	s.collected(s.work, then)
}

func odd(edit func(*workv1.ManifestWork)) func(*scene) func() {
	return func(s *scene) func() {
		s.work = s.leftover(s.app, edit)
		return nil
	}
}

// badSuccessor recreates the Application with a work that spoil has changed.
func badSuccessor(spoil func(*scene, *workv1.ManifestWork)) func(*scene) func() {
	return func(s *scene) func() {
		spoil(s, s.deploy(s.app))
		return nil
	}
}

func managedCluster(name string) *clusterv1.ManagedCluster {
	return &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func taint(key string) func(*scene) func() {
	return func(s *scene) func() {
		s.patch(managedCluster(s.east), `{"spec":{"taints":[{"key":%q,"effect":"NoSelect","timeAdded":"2026-01-01T00:00:00Z"}]}}`, key)
		return func() { s.patch(managedCluster(s.east), `{"spec":{"taints":null}}`) }
	}
}

var localHolds = []holdCase{
	{name: "keep on the work", want: v1alpha1.ReasonKeep, firm: true, arrange: func(s *scene) func() {
		s.work = s.leftover(s.app, func(w *workv1.ManifestWork) { w.Annotations[v1alpha1.KeepAnnotation] = "true" })
		return func() { s.patch(s.work, `{"metadata":{"annotations":{%q:null}}}`, v1alpha1.KeepAnnotation) }
	}},
	{name: "keep in the payload", want: v1alpha1.ReasonKeep, firm: true, arrange: func(s *scene) func() {
		plain := s.app.Work("12345").Spec
		s.app.Annotations = map[string]string{v1alpha1.KeepAnnotation: "true"}
		return func() {
			s.work.Spec = plain
			s.must(hub.Client.Update(s.ctx, s.work))
		}
	}},

	{name: "another payload", want: v1alpha1.ReasonUnrecognized, arrange: odd(func(w *workv1.ManifestWork) {
		w.Spec.Workload.Manifests = append(w.Spec.Workload.Manifests, stage.Manifest(`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"x"}}`))
	})},
	{name: "a Namespace that is not orphaned", want: v1alpha1.ReasonUnrecognized, arrange: odd(func(w *workv1.ManifestWork) { w.Spec.DeleteOption = nil })},
	{name: "a malformed Application", want: v1alpha1.ReasonUnrecognized, arrange: odd(func(w *workv1.ManifestWork) {
		w.Spec.Workload.Manifests[2] = stage.Manifest(`{"apiVersion":"argoproj.io/v1alpha1","kind":"Application","metadata":{"name":"x"},"spec":{"source":7}}`)
	})},
	{name: "an owner reference", want: v1alpha1.ReasonUnrecognized, arrange: odd(func(w *workv1.ManifestWork) {
		w.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "x", UID: "x"}}
	})},
	{name: "a replica set's label", want: v1alpha1.ReasonUnrecognized, arrange: odd(func(w *workv1.ManifestWork) {
		w.Labels["work.open-cluster-management.io/manifestworkreplicaset"] = "a.b"
	})},
	{name: "an add-on's label", want: v1alpha1.ReasonUnrecognized, arrange: odd(func(w *workv1.ManifestWork) {
		w.Labels["open-cluster-management.io/addon-name"] = "x"
	})},
	{name: "another name", want: v1alpha1.ReasonUnrecognized, arrange: odd(func(w *workv1.ManifestWork) { w.Name = "by-hand" })},

	{name: "still placed", want: v1alpha1.ReasonStillPlaced, arrange: func(s *scene) func() {
		s.place(append(others(120), s.east)...)
		return func() { s.place(others(120)...) }
	}},
	{name: "still placed, with a cut list of resources", want: v1alpha1.ReasonStillPlaced, then: v1alpha1.ReasonUnexplained, arrange: func(s *scene) func() {
		s.app.Preserve = true
		s.place(s.east)
		s.deploy(s.named("other"))
		s.must(hub.Healthy(s.ctx, s.set, 2, "other"))
		return func() { s.must(hub.Healthy(s.ctx, s.set, 1, "other")) }
	}},
	{name: "still placed, and the set has nothing there", want: v1alpha1.ReasonStillPlaced, arrange: func(s *scene) func() {
		s.place(s.east)
		s.must(hub.Healthy(s.ctx, s.set, 0))
		return nil
	}},
	{name: "retained for failover", want: v1alpha1.ReasonRetainedForFailover, firm: true, arrange: func(s *scene) func() {
		west := clusterv1beta1.ClusterDecision{ClusterName: s.west}
		s.ramen("Failover", west, clusterv1beta1.ClusterDecision{ClusterName: s.east, Reason: "RetainedForFailover"})
		return func() { s.must(hub.Decide(s.ctx, s.ns, "web", west)) }
	}},

	{name: "no decision", want: v1alpha1.ReasonPlacementUnknown, arrange: func(s *scene) func() {
		s.delete(stage.Decision(s.ns, "web", 1))
		return func() { s.place(s.west) }
	}},
	{name: "a decision without status", want: v1alpha1.ReasonPlacementUnknown, then: v1alpha1.ReasonUnexplained, arrange: func(s *scene) func() {
		s.app.Preserve = true
		s.delete(stage.Decision(s.ns, "web", 1))
		s.create(stage.Decision(s.ns, "web", 1))
		return func() { s.must(hub.Status(s.ctx, stage.Placement(s.ns, "web"), `{"numberOfSelectedClusters":0}`)) }
	}},
	{name: "slices that do not add up", want: v1alpha1.ReasonPlacementUnknown, arrange: func(s *scene) func() {
		s.must(hub.Status(s.ctx, stage.Placement(s.ns, "web"), `{"numberOfSelectedClusters":2}`))
		return func() { s.place(s.west) }
	}},
	{name: "a set in error", want: v1alpha1.ReasonPlacementUnknown, arrange: func(s *scene) func() {
		s.must(hub.Status(s.ctx, s.set, `{"conditions":[{"type":"ErrorOccurred","status":"True","reason":"x","message":"no Git"}]}`))
		return func() { s.must(hub.Healthy(s.ctx, s.set, 0)) }
	}},
	{name: "a decision that only overrides in a merge", want: v1alpha1.ReasonWouldCascade, arrange: func(s *scene) func() {
		const merge = `{"merge":{"mergeKeys":["name"],"generators":[%s,%s]}}`
		s.generators(fmt.Sprintf(merge, listGenerator, stage.DecisionGenerator("web")))
		return func() { s.generators(fmt.Sprintf(merge, stage.DecisionGenerator("web"), listGenerator)) }
	}},
	{name: "a malformed generator", want: v1alpha1.ReasonPlacementUnknown, arrange: func(s *scene) func() {
		s.generators(fmt.Sprintf(`{"matrix":{"generators":[%s,{"merge":{"generators":7}}]}}`, stage.DecisionGenerator("web")))
		return func() { s.generators(stage.DecisionGenerator("web")) }
	}},
	{name: "no generator ConfigMap", want: v1alpha1.ReasonPlacementUnknown, arrange: func(s *scene) func() {
		s.generators(`{"clusterDecisionResource":{"configMapRef":"missing","name":"web-decision-1"}}`)
		return nil
	}},
	{name: "Ramen's empty decision without a relocation", want: v1alpha1.ReasonPlacementUnknown, arrange: func(s *scene) func() {
		control := s.ramen("Failover")
		return func() { s.patch(control, `{"spec":{"action":"Relocate"}}`) }
	}},
	{name: "a DRPlacementControl being deleted", want: v1alpha1.ReasonDisasterRecovery, arrange: func(s *scene) func() {
		s.terminate(s.ramen("Relocate"))
		return nil
	}},

	{name: "successor missing, then not applied", want: v1alpha1.ReasonSuccessorNotReady, then: v1alpha1.ReasonSuperseded, arrange: func(s *scene) func() {
		app := s.app.Object()
		s.create(app)
		return func() {
			successor := s.app.Work(app.GetUID())
			s.create(successor)
			s.settles()
			s.stays(s.work)
			s.must(hub.MarkApplied(s.ctx, successor))
		}
	}},
	{name: "successor applied at an older generation", want: v1alpha1.ReasonSuccessorNotReady, arrange: badSuccessor(func(s *scene, w *workv1.ManifestWork) {
		s.patch(w, `{"spec":{"manifestConfigs":null}}`)
	})},
	{name: "successor deleting", want: v1alpha1.ReasonSuccessorNotReady, arrange: badSuccessor(func(s *scene, w *workv1.ManifestWork) { s.terminate(w) })},
	{name: "successor ReadOnly", want: v1alpha1.ReasonSuccessorNotReady, arrange: badSuccessor(func(s *scene, w *workv1.ManifestWork) {
		w.Spec.ManifestConfigs[0].UpdateStrategy = &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeReadOnly}
		s.must(hub.Client.Update(s.ctx, w))
		s.must(hub.MarkApplied(s.ctx, w))
	})},
	{name: "successor orphaning", want: v1alpha1.ReasonSuccessorNotReady, arrange: badSuccessor(func(s *scene, w *workv1.ManifestWork) {
		s.patch(w, `{"spec":{"deleteOption":{"propagationPolicy":"Orphan"}}}`)
		s.must(hub.MarkApplied(s.ctx, w))
	})},
	{name: "retargeted, with no work there", want: v1alpha1.ReasonSuccessorNotReady, then: v1alpha1.ReasonRetargeted, arrange: func(s *scene) func() {
		moved := s.app
		moved.Cluster = s.west
		app := moved.Object()
		s.create(app)
		return func() { s.must(hub.CreateWork(s.ctx, moved.Work(app.GetUID()))) }
	}},

	{name: "would cascade", want: v1alpha1.ReasonWouldCascade, arrange: func(s *scene) func() {
		s.app.Set = ""
		return nil
	}},
	{name: "the live Application has a finalizer that the payload lacks", want: v1alpha1.ReasonWouldDestroy, arrange: func(s *scene) func() {
		s.app.Preserve = true
		s.report(v1alpha1.DeletionImpact{Cascades: true}, metav1.ConditionTrue)
		return func() { s.report(v1alpha1.DeletionImpact{}, metav1.ConditionTrue) }
	}},
	{name: "the Update strategy without a report", want: v1alpha1.ReasonWouldDestroy, arrange: func(s *scene) func() {
		s.app.Preserve, s.app.Producer = true, stage.ACM213
		return func() { s.report(v1alpha1.DeletionImpact{}, metav1.ConditionTrue) }
	}},
	{name: "a shared Namespace without a guard", want: v1alpha1.ReasonWouldDestroy, arrange: func(s *scene) func() {
		shared := v1alpha1.DeletionImpact{Cascades: true, SharedNamespaces: []string{"shared"}}
		s.report(shared, metav1.ConditionFalse)
		return func() { s.report(shared, metav1.ConditionTrue) }
	}},
	{name: "a renamed Application", want: v1alpha1.ReasonWouldDestroy, arrange: func(s *scene) func() {
		twin := s.app
		twin.Name = "renamed"
		s.create(twin.Object())
		return func() { s.patch(twin.Object(), `{"spec":{"source":{"path":"elsewhere"}}}`) }
	}},
	{name: "a release that the cluster has not applied", want: v1alpha1.ReasonWouldDestroy, arrange: func(s *scene) func() {
		s.work = s.leftover(s.app, func(w *workv1.ManifestWork) {
			w.Spec.DeleteOption = &workv1.DeleteOption{PropagationPolicy: workv1.DeletePropagationPolicyTypeOrphan}
		})
		return func() { s.must(hub.MarkApplied(s.ctx, s.work)) }
	}},

	{name: "cluster not available", want: v1alpha1.ReasonClusterUnavailable, firm: true, arrange: func(s *scene) func() {
		s.must(hub.Available(s.ctx, managedCluster(s.east), clusterv1.ManagedClusterConditionAvailable, false))
		return func() {
			s.must(hub.Available(s.ctx, managedCluster(s.east), clusterv1.ManagedClusterConditionAvailable, true))
		}
	}},
	{name: "cluster tainted unreachable", want: v1alpha1.ReasonClusterUnavailable, firm: true, arrange: taint(clusterv1.ManagedClusterTaintUnreachable)},
	{name: "cluster tainted unavailable", want: v1alpha1.ReasonClusterUnavailable, firm: true, arrange: taint(clusterv1.ManagedClusterTaintUnavailable)},
	{name: "cluster being deleted", want: v1alpha1.ReasonClusterUnavailable, firm: true, arrange: func(s *scene) func() {
		s.terminate(managedCluster(s.east))
		return func() {
			s.finalize(managedCluster(s.east))
			s.must(hub.Cluster(s.ctx, s.east))
		}
	}},
	{name: "add-on not available", want: v1alpha1.ReasonAddonUnavailable, firm: true, arrange: func(s *scene) func() {
		s.create(stage.Addon(s.east))
		return s.enable
	}},
	{name: "namespace missing", want: v1alpha1.ReasonNamespaceGone, firm: true, arrange: func(s *scene) func() {
		s.app.Namespace += "-gone"
		return func() { s.must(hub.CreateNamespaces(s.ctx, s.app.Namespace)) }
	}},
	{name: "a Velero restore of the namespace", want: v1alpha1.ReasonRestoreRunning, firm: true, arrange: func(s *scene) func() {
		s.foreign("velero.io/v1", "Restore", "other", "spec: {includedNamespaces: [unrelated]}\nstatus: {phase: InProgress}")
		restore := s.foreign("velero.io/v1", "Restore", "ours", fmt.Sprintf("spec: {includedNamespaces: [%s]}\nstatus: {phase: InProgress}", s.ns))
		return func() { s.delete(restore) }
	}},
	{name: "a Velero restore settling", want: v1alpha1.ReasonRestoreSettling, then: v1alpha1.ReasonUnexplained, arrange: func(s *scene) func() {
		s.app.Set, s.app.Preserve = "", true
		ended := func(name string, ago time.Duration) string {
			return fmt.Sprintf("spec: {includedNamespaces: [%s]}\nstatus: {phase: Completed, completionTimestamp: %q}", name, time.Now().Add(-ago).Format(time.RFC3339))
		}
		restore := s.foreign("velero.io/v1", "Restore", "recent", ended(s.ns, time.Minute))
		return func() {
			// The hour of this one ends by itself.
			s.foreign("velero.io/v1", "Restore", "older", ended(s.ns, time.Hour-2*time.Second))
			s.delete(restore)
		}
	}},
}

func TestHolds(t *testing.T) {
	t.Parallel()
	for _, c := range localHolds {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.run(t)
		})
	}
}

func TestTerminatingNamespaceHolds(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.delete(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.ns}})
	s.enable()
	s.held(s.leftover(s.app), v1alpha1.ReasonNamespaceGone)
}

func hubRestore(body string) func(*scene) func() {
	return func(s *scene) func() {
		restore := s.foreign("cluster.open-cluster-management.io/v1beta1", "Restore", "restore", body)
		return func() { s.delete(restore) }
	}
}

// These hold every orphan of the hub, and so run one by one.
func TestHubWideHolds(t *testing.T) {
	for _, c := range []holdCase{
		{name: "Observe", want: v1alpha1.ReasonObserve, firm: true, arrange: func(s *scene) func() {
			s.policy("mode: Observe, " + noGrace)
			return func() { s.policy(noGrace) }
		}},
		{name: "a policy that allows the cascade", want: v1alpha1.ReasonWouldCascade, then: v1alpha1.ReasonUnexplained, arrange: func(s *scene) func() {
			s.app.Set = ""
			return func() { s.policy("allowCascade: true, " + noGrace) }
		}},
		{name: "an ACM restore", want: v1alpha1.ReasonRestoreRunning, firm: true, arrange: hubRestore("status: {phase: Running}")},
		{name: "a syncing hub", want: v1alpha1.ReasonHubPassive, firm: true, arrange: hubRestore("status: {phase: EnabledWithErrors}")},
		{name: "a hub restored without its clusters", want: v1alpha1.ReasonHubPassive, firm: true,
			arrange: hubRestore("spec: {veleroManagedClustersBackupName: skip}\nstatus: {phase: Finished}")},
		{name: "an ACM restore settling", want: v1alpha1.ReasonRestoreSettling, then: v1alpha1.ReasonUnexplained, arrange: func(s *scene) func() {
			s.app.Set, s.app.Preserve = "", true
			return hubRestore("status: {phase: FinishedWithErrors}")(s)
		}},
		{name: "the pull model switched off", want: v1alpha1.ReasonPullModelDisabled, firm: true, arrange: func(s *scene) func() {
			s.must(hub.CreateNamespaces(s.ctx, "open-cluster-management"))
			config := &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Namespace: "open-cluster-management", Name: "multicluster-integrations-config"},
				Data:       map[string]string{"config.yaml": "pullModel:\n  basic:\n    disabled: true\n"},
			}
			s.create(config)
			return func() { s.patch(config, `{"data":{"config.yaml":"pullModel: {basic: {}}"}}`) }
		}},
	} {
		t.Run(c.name, c.run)
	}
}
