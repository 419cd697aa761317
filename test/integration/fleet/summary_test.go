package fleet

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/hub/teardown"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/stage"
)

func aboutTheSummary(r lab.Request) bool {
	return r.Verb != "list" && (r.Resource == "collectionpolicies" || r.Resource == "clusterreports")
}

func TestTheStatusFollowsTheFleet(t *testing.T) {
	cluster.NeedAdmissionPolicies(t)
	s := newScene(t, "east", "west", "north")
	s.report("east", stale("shop", 2), unowned)
	s.report("west", stale("cart", 40))
	s.report("north")
	held := s.leftover(stage.App{Namespace: "argocd", Name: "gone", Cluster: "east"})
	waved := stage.App{Namespace: "argocd", Name: "waved", Cluster: "west", Annotations: map[string]string{"argocd.argoproj.io/sync-wave": "1"}}
	work, err := hub.Deploy(s.ctx, waved)
	s.must(err)
	s.must(hub.Client.Delete(s.ctx, waved.Object()))
	s.must(hub.Policy(s.ctx, `{"budget":{"stuckAfter":"1s"}}`))
	s.start("--leader-elect")

	got := s.until(agents(3, 0), is(teardown.ConditionType, yes, "Enforcing"),
		is(v1alpha1.FleetNoOrphansHeld, no, "WouldCascade"), is(v1alpha1.FleetTeardownsProgressing, no, "WorkNotDeleted"))
	require.Equal(t, v1alpha1.ClusterTotals{Total: 3, Enabled: 3, Available: 3, Reporting: 3, Guarded: 3}, got.Clusters)
	require.EqualValues(t, 2, got.Works.Total)
	require.Equal(t, v1alpha1.TeardownTotals{Waiting: 1, Overdue: 1}, got.Teardowns)
	require.Equal(t, v1alpha1.ApplicationTotals{Total: 51, States: map[v1alpha1.ApplicationState]int64{"Fresh": 9, "Stale": 42}}, got.Applications)
	require.Equal(t, "WouldCascade: 1 (east/"+held.Name+").", message(got, v1alpha1.FleetNoOrphansHeld))
	require.Equal(t, "Stale: 42 on 2 clusters (argocd/cart on west, argocd/shop on east).", message(got, v1alpha1.FleetApplicationsFresh))
	require.Equal(t, "No replica claims it. Restart it.", got.Findings[0].Examples[0].Message)

	lease := &coordinationv1.Lease{}
	s.must(hub.Client.Get(s.ctx, client.ObjectKey{Namespace: got.Manager.Lease.Namespace, Name: got.Manager.Lease.Name}, lease))
	require.NotEmpty(t, lease.Spec.HolderIdentity)

	s.report("east")
	s.report("west")
	s.must(hub.Annotate(s.ctx, held, v1alpha1.KeepAnnotation, "true"))
	s.must(hub.Client.Delete(s.ctx, work))
	got = s.until(healthy(v1alpha1.FleetApplicationsFresh), healthy(v1alpha1.FleetShardsHealthy),
		healthy(v1alpha1.FleetNoOrphansHeld), healthy(v1alpha1.FleetTeardownsProgressing))
	require.Empty(t, got.Findings)
	require.EqualValues(t, 1, got.Orphans.Held, "a kept orphan is counted, and is no problem")
	lab.Eventually(t, "the release", func() error {
		return hub.Client.Patch(s.ctx, waved.Object(), client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
	})
}

func TestWritesFollowChangesAndNothingElse(t *testing.T) {
	s := newScene(t, "east")
	s.report("east")
	s.start()
	require.Nil(t, s.until(agents(1, 0)).Manager.Lease)

	began := time.Now()
	const changes = 40
	for n := range int32(changes) {
		s.report("east", stale("shop", n+1))
		time.Sleep(25 * time.Millisecond)
	}
	s.until(func(got *status) error {
		if n := got.Applications.States[v1alpha1.StateStale]; n != changes {
			return fmt.Errorf("%d are Stale", n)
		}
		return nil
	})
	writes := s.requests(began, func(r lab.Request) bool { return aboutTheSummary(r) && r.IsWrite() && r.Code == http.StatusOK })
	require.LessOrEqual(t, len(writes), int(time.Since(began).Seconds())+1, "at most one write a second")

	s.beat("east", stale("shop", changes))
	lab.Quiet(t, 2500*time.Millisecond, nil, func(since time.Time) error {
		if requests := s.requests(since, aboutTheSummary); len(requests) > 0 {
			return fmt.Errorf("it asked %v", requests)
		}
		return nil
	})
}

func TestThePolicyIsCreatedOnlyWhenAsked(t *testing.T) {
	s := newScene(t)
	policy := &v1alpha1.CollectionPolicy{Name: v1alpha1.PolicyName}
	began := time.Now()
	s.start("--create-policy=false")
	s.scrape("gitopsgc_works")
	lab.Consistently(t, "no policy", time.Second, func() error { return hub.Gone(s.ctx, policy) })
	require.Empty(t, s.requests(began, aboutTheSummary))

	s.must(hub.Policy(s.ctx, `{"mode":"Observe"}`))
	s.until(is(v1alpha1.FleetApplicationsFresh, unknown, v1alpha1.ReasonNoAgents))

	s.start()
	s.scrape("gitopsgc_works")
	s.must(hub.Client.Get(s.ctx, client.ObjectKeyFromObject(policy), policy))
	require.Equal(t, v1alpha1.ModeObserve, policy.Spec.Mode, "an existing policy is left alone")
	s.must(hub.Client.Delete(s.ctx, policy))
	s.until(healthy(v1alpha1.FleetHubReadable))
}

func TestMissingRightsAreNamedAndNeverLookHealthy(t *testing.T) {
	s := newScene(t, "east")
	s.report("east")
	allowReads, allowWrites := s.revoke("watch", "clusterreports"), s.revoke("update", "collectionpolicies/status")
	s.start()
	lab.Eventually(t, "the failed write to be counted", func() error {
		for _, series := range s.scrape("gitopsgc_unread")["gitopsgc_status_write_failures_total"].GetMetric() {
			if series.GetCounter().GetValue() > 0 {
				return nil
			}
		}
		return fmt.Errorf("none is")
	})

	allowWrites()
	got := s.until(is(v1alpha1.FleetHubReadable, no, "Forbidden"),
		is(v1alpha1.FleetAgentsReporting, unknown, "Forbidden"), is(v1alpha1.FleetApplicationsFresh, unknown, "Forbidden"))
	require.Len(t, got.Unread, 1)
	require.Equal(t, "clusterreports."+v1alpha1.Group, got.Unread[0].Resource)

	allowReads()
	s.until(healthy(v1alpha1.FleetHubReadable), healthy(v1alpha1.FleetApplicationsFresh))
}
