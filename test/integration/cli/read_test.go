package cli_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/stage"
)

func readOnly(work *workv1.ManifestWork) {
	work.Spec.ManifestConfigs[0].UpdateStrategy = &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeReadOnly}
}

func testAudit(s *scene) {
	assert.Contains(s, s.ok("check -n %s", s.argo).log, "Clean")
	moved := s.moved()
	s.orphan(stage.App{Name: "alone"}, func(w *workv1.ManifestWork) { w.Labels["team"] = "a" })
	s.orphan(stage.App{Name: "frozen"}, readOnly)

	var list v1alpha1.OrphanList
	s.must(json.Unmarshal([]byte(s.ok("orphans -n %s -o json", s.argo).out), &list))
	require.Len(s, list.Items, 2)
	assert.Equal(s, v1alpha1.ReasonWouldCascade, list.Items[0].Status.Reason)
	assert.Equal(s, moved.UID, list.Items[1].Spec.Work.UID)
	assert.Equal(s, v1alpha1.ReasonMoved, list.Items[1].Status.Cause)
	assert.Equal(s, v1alpha1.ReasonAddonUnavailable, list.Items[1].Status.Reason)
	assert.Equal(s, "alone-abcde", s.ok("orphans --cluster %s -l team=a -o jsonpath={..work.name}", s.east).out)

	assert.Regexp(s, `(?s)Held orphans +AddonUnavailable +1 .*not installed.*4 \(2 orphans, 1 read-only\)`, s.ok("status -n %s", s.argo).out)
	assert.Equal(s, 1, s.run("check --cluster %s", s.east).code)
	assert.Regexp(s, `(?s)orphan \(Moved\).*Placement argo\d+/shop: selects 1 cluster.*gone from the hub.*Holds +Add-on`, s.ok("explain shop-%s", s.east).out)
	assert.False(s, slices.ContainsFunc(s.requests(), lab.Request.IsWrite), "an audit wrote")
}

func testMissingRights(s *scene) {
	work := s.moved()
	s.restrict("manifestworks")
	for _, command := range []string{"orphans", "status", "check", "approve --all --yes"} {
		s.fails(`cannot list resource "applications"`, "%s", command)
	}
	r := s.run("explain %s", name(work))
	assert.Equal(s, 2, r.code)
	assert.Contains(s, r.out, "could not be judged: Forbidden")
	s.fails("Forbidden", "release %s --yes", name(work))

	s.restrict("manifestworks", "applications")
	r = s.run("orphans --cluster %s", s.east)
	assert.Equal(s, 2, r.code)
	assert.Regexp(s, work.Name+` .* Held +Forbidden`, r.out)
	assert.Equal(s, 2, s.run("check --cluster %s", s.west).code)
	s.fails("forbidden", "approve --cluster %s --dry-run", s.east)
	assert.Contains(s, s.ok("keep --cluster %s --dry-run", s.east).log, "warning:")

	s.restrict("*")
	r = s.run("keep %s --yes", name(work))
	assert.Equal(s, 2, r.code)
	assert.Contains(s, r.log, `cannot patch resource "manifestworks"`)
	s.untouched(work)
}

func testMissingCRDs(s *scene) {
	for _, command := range []string{"apps", "shards -w", "pause", "restore --all"} {
		s.fails(`the CRD \w+.gitopsgc.* is not installed`, "%s", command)
	}
}

func testNames(s *scene) {
	// A retargeted Application has works of one name on two clusters.
	live := s.deploy(stage.App{Name: "cart-" + s.argo, Cluster: s.west})
	old := s.orphan(stage.App{Name: "cart-" + s.argo}, func(w *workv1.ManifestWork) { w.Name = live.Name })
	for _, target := range []string{live.Name, "cart-" + s.argo, s.argo + "/cart-" + s.argo} {
		assert.Equal(s, s.east+" "+s.west, s.ok("explain %s -o jsonpath={..cluster}", target).out)
	}
	s.ok("keep cart-%s --yes", s.argo)
	assert.Equal(s, "true", s.current(old).Annotations[v1alpha1.KeepAnnotation])
	s.untouched(live)

	s.orphan(stage.App{Name: "cart-" + s.argo})
	s.fails("could be .*"+old.Name, "approve cart-%s --yes", s.argo)
	foreign := s.orphan(stage.App{Name: "foreign"}, func(w *workv1.ManifestWork) { w.Annotations = nil })
	s.fails("names no hub Application", "explain %s", name(foreign))
	s.fails("no work or Application is named", "explain nothing")

	assert.Contains(s, s.ok("__complete approve eas").out, s.east+"/\n")
	assert.Contains(s, s.ok("__complete approve %s/c", s.east).out, name(old)+"\n")
}

func testWatch(s *scene) {
	s.moved()
	process, prints := s.start("orphans --watch --cluster %s", s.east)
	prints(`CLUSTER.*\n.*shop-east`)
	app := stage.App{Namespace: s.argo, Name: "late", Cluster: s.east}
	work := s.deploy(app)
	s.must(hub.Leak(s.Context(), app))
	prints(work.Name + ` +Unexplained +Held`)
	s.must(hub.Client.Delete(s.Context(), work))
	prints(work.Name + ` +Unexplained +Resolved`)
	process.Signal(syscall.SIGINT)
	s.must(process.Wait())
	assert.Equal(s, 1, strings.Count(process.Log(), "shop-east"), "an unchanged row came twice")
}

// testFewRequests stands for the speed on a large hub: with a manager, nothing is read that grows with it.
func testFewRequests(s *scene) {
	work := s.moved()
	s.shows(`Held orphans +AddonUnavailable(.|\n)*Manager: +Running`, "status")
	lab.Eventually(s, "its record", s.hasRecord)
	for _, target := range []string{name(work), work.Name, "shop-" + s.east, "shop-" + s.west} {
		s.ok("explain %s", target)
	}
	for _, r := range s.requests() {
		if r.Verb == "list" && r.Namespace == "" && r.Name == "" {
			assert.Contains(s, []string{"orphans", "restores"}, r.Resource)
		}
	}
}

func (s *scene) hasRecord() error {
	var records v1alpha1.OrphanList
	if err := hub.Client.List(s.Context(), &records, client.InNamespace(s.east)); err != nil || len(records.Items) == 0 {
		return fmt.Errorf("there is none: %w", err)
	}
	return nil
}

func testBreaker(s *scene) {
	first := s.orphan(stage.App{Name: "lost", Preserve: true})
	s.shows("Passes Breaker: The manager reports", "explain %s", name(first))
	for i := range 5 {
		s.orphan(stage.App{Name: fmt.Sprint("lost", i), Preserve: true})
	}
	s.shows("Held: BreakerOpen", "explain %s", name(first))
	for _, status := range []string{"status -o wide", "status -o wide --audit"} {
		assert.Contains(s, s.ok("%s", status).out, s.argo+": 6 of 7 works are Unexplained")
	}
}

func testReports(s *scene) {
	ctx := s.Context()
	s.must(hub.Enable(ctx, s.east))
	r := s.run("apps --cluster %s", s.east)
	assert.Equal(s, 2, r.code, "a cluster without a report")

	report := &v1alpha1.ClusterReport{ObjectMeta: metav1.ObjectMeta{Namespace: s.east, Name: v1alpha1.ReportName}}
	s.must(hub.Client.Create(ctx, report))
	write := func(state v1alpha1.ApplicationState) {
		report.Status = v1alpha1.ClusterReportStatus{
			Totals:       v1alpha1.ReportTotals{Applications: 1, States: map[v1alpha1.ApplicationState]int32{state: 1}},
			Applications: []v1alpha1.ApplicationReport{{Namespace: "argocd", Name: "shop", State: state, Message: "Look\x1b[2J"}},
		}
		for _, kind := range []string{v1alpha1.ReportAgentReporting, v1alpha1.ReportApplicationsFresh, v1alpha1.ReportShardsHealthy} {
			report.Status.Conditions = append(report.Status.Conditions, metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: "Healthy", LastTransitionTime: metav1.Now()})
		}
		s.must(hub.Client.Status().Update(ctx, report))
	}
	write(v1alpha1.StateStale)
	assert.Regexp(s, `argocd/shop +Stale.*\n  Look\\u001b`, s.ok("apps --cluster %s", s.east).out)
	assert.Contains(s, s.ok("shards -n %s", s.east).log, "No shard is at fault on 1 cluster")
	s.shows(`Problem +Applications +Stale +1 +`+s.east, "status")

	_, prints := s.start("apps --watch --cluster %s", s.east)
	prints(`argocd/shop +Stale`)
	write(v1alpha1.StateFresh)
	prints(`argocd/shop +Resolved`)
}

func testDeadManager(s *scene, manager *lab.Service) {
	_, prints := s.start("status --watch")
	prints("Manager: +Running")
	manager.Kill()
	// Its Lease would run out by itself, a little later.
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: lab.ManagerNamespace, Name: v1alpha1.ManagerFieldOwner}}
	s.must(hub.Client.Patch(s.Context(), lease, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"leaseDurationSeconds":1}}`))))
	work := s.orphan(stage.App{Name: "unseen"}, func(w *workv1.ManifestWork) { w.Name = "odd" })
	s.shows(`Problem +Manager +ManagerDown(.|\n)*Held orphans +Unrecognized +1 +`+s.east, "status")
	prints("ManagerDown")
	assert.Equal(s, 1, s.run("check --cluster %s", s.west).code)
	assert.Contains(s, s.ok("approve %s --dry-run", name(work)).log, "No manager holds Lease")
}
