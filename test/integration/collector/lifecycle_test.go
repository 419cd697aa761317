package collector_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	eventsv1 "k8s.io/api/events/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/stage"
)

func withAgent(w *workv1.ManifestWork) { w.Finalizers = []string{stage.WorkFinalizer} }

func TestIdleManagerAsksNothing(t *testing.T) {
	s := newScene(t)
	s.deploy(s.named("live"))
	s.held(s.leftover(s.app), v1alpha1.ReasonAddonUnavailable)
	lab.Eventually(t, "two seconds without a request", func() error {
		before := wire.requests.Load()
		time.Sleep(2 * time.Second)
		if made := wire.requests.Load() - before; made > 0 {
			return fmt.Errorf("%d requests", made)
		}
		return nil
	})
}

func TestSavedCopyBringsTheWorkBack(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.enable()
	work := s.leftover(s.app, withAgent)
	s.shows(work, v1alpha1.PhaseDeleting, v1alpha1.ReasonMoved)
	s.must(hub.Client.Get(s.ctx, client.ObjectKeyFromObject(work), work))
	require.Equal(t, []string{stage.WorkFinalizer}, work.Finalizers)
	s.finalize(work.DeepCopy())
	record := s.collected(work, v1alpha1.ReasonMoved)
	require.True(t, meta.IsStatusConditionTrue(record.Status.Conditions, v1alpha1.OrphanCollected))

	restored := &workv1.ManifestWork{}
	s.must(json.Unmarshal(record.Spec.Saved.Work.Raw, restored))
	require.Equal(t, work.Annotations, restored.Annotations)
	restored.Annotations[v1alpha1.KeepAnnotation] = "true"
	s.create(restored)
	require.Equal(t, work.Spec, restored.Spec)
	s.held(restored, v1alpha1.ReasonKeep)
	require.NotNil(t, s.shows(work, v1alpha1.PhaseCollected, v1alpha1.ReasonMoved).Spec.Saved, "the first record is still there")

	lab.Eventually(t, "an Event", func() error {
		var events eventsv1.EventList
		s.must(hub.Client.List(s.ctx, &events, client.InNamespace(s.east)))
		for _, event := range events.Items {
			if event.Regarding.Name == record.Name && event.Reason == string(v1alpha1.ReasonMoved) {
				return nil
			}
		}
		return errors.New("none")
	})
	metrics, err := lab.HTTPGet(s.ctx, manager.MetricsURL)
	s.must(err)
	require.Contains(t, metrics, `gitopsgc_deletions_total{reason="Moved"}`)
}

func TestOrdinaryDeletionLeavesNoRecord(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.enable()
	work := s.deploy(s.app)
	s.terminate(work)
	s.must(hub.Leak(s.ctx, s.app))
	s.settles()
	s.collected(s.leftover(s.named("later")), v1alpha1.ReasonMoved)
	record, err := s.record(work)
	s.must(err)
	require.Nil(t, record)
}

func TestRecordFollowsTheWork(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	back := s.deploy(s.app)
	s.must(hub.Annotate(s.ctx, s.app.Object(), "apps.open-cluster-management.io/ocm-managed-cluster", s.west))
	byHand := s.leftover(s.named("by-hand"))
	s.held(back, v1alpha1.ReasonSuccessorNotReady)
	s.held(byHand, v1alpha1.ReasonAddonUnavailable)

	s.must(hub.Annotate(s.ctx, s.app.Object(), "apps.open-cluster-management.io/ocm-managed-cluster", s.east))
	s.delete(byHand)
	s.unrecorded(back)
	s.shows(byHand, v1alpha1.PhaseCollected, v1alpha1.ReasonDeletedByOther)
}

func TestForgedRecordDeletesNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.enable()
	work := s.deploy(s.app)
	forged := &v1alpha1.Orphan{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.east, Name: "forged"},
		Spec:       v1alpha1.OrphanSpec{Work: v1alpha1.WorkReference{Name: work.Name, UID: work.UID}},
	}
	s.create(forged)
	s.must(client.IgnoreNotFound(hub.Status(s.ctx, forged, `{"phase":"Deleting","reason":"Moved","dueTime":"2020-01-01T00:00:00Z"}`)))
	s.unrecorded(work)
	s.stays(work)
}

func TestGrace(t *testing.T) {
	s := newScene(t)
	s.policy("movedGracePeriod: 1h, gracePeriod: 2h")
	s.enable()
	s.app.Preserve = true
	work := s.leftover(s.app)
	due := func(reason v1alpha1.Reason, grace time.Duration, notBefore time.Time) {
		t.Helper()
		lab.Eventually(t, "a full grace period", func() error {
			if at := s.shows(work, v1alpha1.PhaseWaiting, reason).Status.DueTime; at.Time.Before(notBefore.Truncate(time.Second).Add(grace)) {
				return fmt.Errorf("due at %s", at)
			}
			return nil
		})
		s.stays(work)
	}
	due(v1alpha1.ReasonMoved, time.Hour, work.CreationTimestamp.Time)

	// A hold that lifts, another cause, and a restart on an edited record each start it again.
	s.place(s.east)
	s.held(work, v1alpha1.ReasonStillPlaced)
	mark := time.Now()
	s.place(s.west)
	due(v1alpha1.ReasonMoved, time.Hour, mark)
	mark = time.Now()
	s.delete(s.set)
	due(v1alpha1.ReasonUnexplained, 2*time.Hour, mark)
	manager.Kill()
	record, err := s.record(work)
	s.must(err)
	s.must(hub.Status(s.ctx, record, `{"since":"2020-01-01T00:00:00Z","dueTime":"2020-01-01T00:00:00Z"}`))
	mark = time.Now()
	s.must(manager.Restart())
	due(v1alpha1.ReasonUnexplained, 2*time.Hour, mark)

	s.policy("gracePeriod: 3s")
	require.False(t, s.collected(work, v1alpha1.ReasonUnexplained).Spec.Saved.Time.Time.Before(mark.Add(3*time.Second)))
}

func TestRetention(t *testing.T) {
	s := newScene(t)
	s.enable()
	gone, held := s.leftover(s.app), s.leftover(s.named("odd"), func(w *workv1.ManifestWork) { w.Name = "odd" })
	s.collected(gone, v1alpha1.ReasonMoved)
	s.policy("retention: 1s")
	s.unrecorded(gone)
	s.held(held, v1alpha1.ReasonUnrecognized)
}

func TestBreaker(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		live, lost int
		open       bool
	}{
		"five are tolerated":                 {live: 1, lost: 5},
		"six of seven are not":               {live: 1, lost: 6, open: true},
		"six of sixty are":                   {live: 54, lost: 6},
		"the last one is tolerated":          {lost: 1},
		"two with no Application left isn't": {lost: 2, open: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			s.app.Set, s.app.Preserve = "", true
			for i := range c.live {
				s.deploy(s.named(fmt.Sprint("live", i)))
			}
			var lost []*workv1.ManifestWork
			for i := range c.lost {
				lost = append(lost, s.leftover(s.named(fmt.Sprint("lost", i))))
			}
			if !c.open {
				s.enable()
				for _, work := range lost {
					s.collected(work, v1alpha1.ReasonUnexplained)
				}
				return
			}
			s.held(lost[0], v1alpha1.ReasonBreakerOpen)
			s.enable()
			// A move goes on through an open breaker, and a collected orphan still counts.
			s.settles()
			s.approve(lost[0])
			s.collected(lost[0], v1alpha1.ReasonApproved)
			s.settles()
			for _, work := range lost[1:] {
				s.held(work, v1alpha1.ReasonBreakerOpen)
			}
		})
	}
}

func TestWaveOrder(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	inWave := func(name, parent string, wave int, edits ...func(*workv1.ManifestWork)) *workv1.ManifestWork {
		app := s.named(name)
		app.Annotations = map[string]string{
			"argocd.argoproj.io/sync-wave":   strconv.Itoa(wave),
			"argocd.argoproj.io/tracking-id": parent + ":argoproj.io/Application:argocd/" + name,
		}
		return s.leftover(app, append(edits, withAgent)...)
	}
	operator, tenant := inWave("operator", "stack", -1), inWave("tenant", "stack", 1)
	ordinary := inWave("ordinary", "stack", 2)
	s.delete(ordinary)
	inWave("kept", "other", 9, func(w *workv1.ManifestWork) { w.Annotations[v1alpha1.KeepAnnotation] = "true" })
	s.approve(operator)
	s.held(tenant, v1alpha1.ReasonAddonUnavailable)
	s.enable()

	require.Contains(t, s.shows(tenant, v1alpha1.PhaseWaiting, v1alpha1.ReasonWaveOrder).Status.Message, ordinary.Name)
	s.finalize(ordinary)
	s.shows(tenant, v1alpha1.PhaseDeleting, v1alpha1.ReasonMoved)
	s.settles()
	s.shows(operator, v1alpha1.PhaseWaiting, v1alpha1.ReasonWaveOrder)
	s.stays(operator)
	s.finalize(tenant)
	s.shows(operator, v1alpha1.PhaseDeleting, v1alpha1.ReasonApproved)
}

func TestBudget(t *testing.T) {
	s := newScene(t)
	s.policy("budget: {perCluster: 1}, " + noGrace)
	a, b, c := s.leftover(s.named("a"), withAgent), s.leftover(s.named("b"), withAgent), s.leftover(s.named("c"), withAgent)
	s.held(c, v1alpha1.ReasonAddonUnavailable)
	s.enable()
	s.shows(a, v1alpha1.PhaseDeleting, v1alpha1.ReasonMoved)
	s.shows(b, v1alpha1.PhaseWaiting, v1alpha1.ReasonBudget)
	s.stays(b)
	s.finalize(a)
	s.shows(b, v1alpha1.PhaseDeleting, v1alpha1.ReasonMoved)
	s.stays(c)
	// b never finishes, and frees its slot by being stuck.
	s.policy("budget: {perCluster: 1, stuckAfter: 2s}, " + noGrace)
	s.shows(c, v1alpha1.PhaseDeleting, v1alpha1.ReasonMoved)
}

// A due work keeps its last verdict while it is read again, and has no payload meanwhile.
func TestDueWorkIsJudgedAgainWhenItNamesAnotherSet(t *testing.T) {
	s := newScene(t)
	s.policy("budget: {perCluster: 1}, " + noGrace)
	s.enable()
	first := s.leftover(s.named("first"), withAgent)
	s.shows(first, v1alpha1.PhaseDeleting, v1alpha1.ReasonMoved)
	work := s.leftover(s.app)
	s.shows(work, v1alpha1.PhaseWaiting, v1alpha1.ReasonBudget)

	set := work.Annotations[propagation.HostingSetAnnotation]
	s.must(hub.Annotate(s.ctx, work, propagation.HostingSetAnnotation, set+"-gone"))
	s.held(work, v1alpha1.ReasonWouldCascade)
	s.finalize(first)
	s.settles()
	s.stays(work)

	s.must(hub.Annotate(s.ctx, work, propagation.HostingSetAnnotation, set))
	s.collected(work, v1alpha1.ReasonMoved)
}

func TestInvalidPolicyIsRefused(t *testing.T) {
	t.Parallel()
	for spec, field := range map[string]string{
		"{mode: Delete}":                     "spec.mode",
		"{gracePeriod: -1s}":                 "spec.gracePeriod",
		"{movedGracePeriod: 7d}":             "spec.movedGracePeriod",
		"{retention: 999999h999999h999999h}": "spec.retention",
		"{breaker: {percent: 101}}":          "spec.breaker.percent",
		"{breaker: {minOrphans: 51}}":        "spec.breaker.minOrphans",
		"{budget: {perCluster: 0}}":          "spec.budget.perCluster",
		"{pullModelNamespace: a/b}":          "spec.pullModelNamespace",
	} {
		require.ErrorContains(t, hub.Policy(t.Context(), spec), field, spec)
	}
	other := &v1alpha1.CollectionPolicy{ObjectMeta: metav1.ObjectMeta{Name: "other"}}
	require.ErrorContains(t, hub.Client.Create(t.Context(), other), "metadata.name must be default")
}

func TestDefaultsAreTheCRDs(t *testing.T) {
	s := newScene(t)
	s.policy("")
	policy := &v1alpha1.CollectionPolicy{}
	s.must(hub.Client.Get(s.ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, policy))
	require.NotNil(t, policy.Spec.Breaker.Window, "the API server fills in nested defaults")
	require.Equal(t, orphan.SettingsOf(v1alpha1.CollectionPolicySpec{}), orphan.SettingsOf(policy.Spec))
}

// Deleting the CRD takes every Application of the hub with it, so this test has a hub of its own.
// It also runs the manager with leader election.
func TestArgoCDIsUninstalled(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	own, err := lab.For(t).StartCluster(ctx, lab.ClusterOptions{Name: "bare", CRDs: lab.HubCRDs, ChartRights: true})
	require.NoError(t, err)
	h := stage.Hub{Identity: own.Identity}
	require.NoError(t, errors.Join(
		h.Policy(ctx, "{"+noGrace+"}"), h.ArgoCD(ctx, "argocd"), h.Cluster(ctx, "east"), h.Enable(ctx, "east"),
		h.Place(ctx, "argocd", "web", "west"), h.Client.Create(ctx, stage.Set("argocd", "web", stage.DecisionGenerator("web"))),
	))
	work, err := h.Deploy(ctx, stage.App{Namespace: "argocd", Name: "web-east", Cluster: "east", Set: "web", Preserve: true})
	require.NoError(t, err)
	service, err := own.StartManager(ctx, lab.ServiceOptions{Args: []string{"--leader-elect"}})
	require.NoError(t, err)
	require.NoError(t, service.WaitReady(ctx))

	require.NoError(t, h.Client.Delete(ctx, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: string(orphan.Applications)}}))
	lab.Eventually(t, "the hold", func() error {
		var records v1alpha1.OrphanList
		require.NoError(t, h.Client.List(ctx, &records))
		require.Error(t, h.Gone(ctx, work))
		if len(records.Items) != 1 || records.Items[0].Status.Reason != v1alpha1.ReasonArgoCDMissing {
			return fmt.Errorf("records: %v", records.Items)
		}
		return h.Gone(ctx, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: string(orphan.Applications)}})
	})
	require.NoError(t, own.InstallCRDs(ctx, lab.ArgoCDCRDs))
	lab.Eventually(t, "collection to resume", func() error { return h.Gone(ctx, work) })
	require.NoError(t, service.Stop())
	require.True(t, service.State().Success(), "a clean shutdown: %s", service.Log())
	require.Equal(t, 1, strings.Count(service.Log(), "Deleted an orphaned work"))
}
