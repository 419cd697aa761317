package collector_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/stage"
)

var scenes atomic.Int32

// scene is a hub namespace and two clusters of one test's own. Set "web" follows Placement "web",
// which has moved from east to west. The add-on is not yet enabled.
type scene struct {
	*testing.T
	ctx            context.Context
	ns, east, west string
	// app is the Application that east had. It is not created.
	app stage.App
	set *unstructured.Unstructured
	// work is the one under test.
	work *workv1.ManifestWork
}

func newScene(t *testing.T) *scene {
	id := scenes.Add(1)
	s := &scene{T: t, ctx: context.WithoutCancel(t.Context()), ns: fmt.Sprint("argocd", id), east: fmt.Sprint("east", id), west: fmt.Sprint("west", id)}
	s.app = stage.App{Namespace: s.ns, Name: "web-east", Cluster: s.east, Set: "web"}
	s.set = stage.Set(s.ns, "web", stage.DecisionGenerator("web"))
	s.must(hub.ArgoCD(s.ctx, s.ns))
	s.must(hub.Cluster(s.ctx, s.east))
	s.must(hub.CreateNamespaces(s.ctx, s.west))
	s.create(s.set)
	s.place(s.west)
	return s
}

func (s *scene) must(err error) {
	s.Helper()
	require.NoError(s, err)
}

func (s *scene) create(object client.Object) { s.Helper(); s.must(hub.Client.Create(s.ctx, object)) }
func (s *scene) delete(object client.Object) { s.Helper(); s.must(hub.Client.Delete(s.ctx, object)) }
func (s *scene) enable()                     { s.Helper(); s.must(hub.Enable(s.ctx, s.east)) }

func (s *scene) patch(object client.Object, format string, args ...any) {
	s.Helper()
	s.must(hub.Client.Patch(s.ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
}

// terminate starts an object's deletion, and keeps it from ending.
func (s *scene) terminate(object client.Object) {
	s.patch(object, `{"metadata":{"finalizers":["example.com/slow"]}}`)
	s.delete(object)
}

func (s *scene) finalize(object client.Object) { s.patch(object, `{"metadata":{"finalizers":null}}`) }

func (s *scene) place(clusters ...string) {
	s.Helper()
	s.must(hub.Place(s.ctx, s.ns, "web", clusters...))
}

func (s *scene) generators(list string) { s.patch(s.set, `{"spec":{"generators":[%s]}}`, list) }

// policy changes the CollectionPolicy until the test ends. The test must not be parallel.
func (s *scene) policy(spec string) {
	s.must(hub.Policy(s.ctx, "{"+spec+"}"))
	s.Cleanup(func() { s.must(hub.Policy(s.ctx, "{"+noGrace+"}")) })
}

// leftover creates the work of an Application that does not exist.
func (s *scene) leftover(app stage.App, edits ...func(*workv1.ManifestWork)) *workv1.ManifestWork {
	s.Helper()
	work := app.Work(uuid.NewUUID())
	for _, edit := range edits {
		edit(work)
	}
	s.create(work)
	return work
}

func (s *scene) deploy(app stage.App) *workv1.ManifestWork {
	s.Helper()
	work, err := hub.Deploy(s.ctx, app)
	s.must(err)
	return work
}

// named is the scene's Application under another name, with a source of its own.
func (s *scene) named(name string) stage.App {
	app := s.app
	app.Name, app.Path = name, name
	return app
}

// ramen hands the Placement to a DRPlacementControl, and writes the decision as Ramen does.
func (s *scene) ramen(action string, entries ...clusterv1beta1.ClusterDecision) *unstructured.Unstructured {
	control := s.foreign("ramendr.openshift.io/v1alpha1", "DRPlacementControl", "web", fmt.Sprintf("spec: {action: %q}", action))
	s.patch(stage.Placement(s.ns, "web"), `{"metadata":{"annotations":{%q:"true",
		"drplacementcontrol.ramendr.openshift.io/drpc-name":"web","drplacementcontrol.ramendr.openshift.io/drpc-namespace":%q}}}`,
		clusterv1beta1.PlacementDisableAnnotation, s.ns)
	s.must(hub.Decide(s.ctx, s.ns, "web", entries...))
	return control
}

// foreign creates an object of a kind that has no Go type here, until the test ends.
func (s *scene) foreign(apiVersion, kind, name, body string) *unstructured.Unstructured {
	objects, err := lab.Decode(fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {namespace: %s, name: %s}\n%s\n", apiVersion, kind, s.ns, name, body))
	s.must(err)
	status := objects[0].Object["status"]
	s.create(objects[0])
	if status != nil && objects[0].Object["status"] == nil {
		objects[0].Object["status"] = status
		s.must(hub.Client.Status().Update(s.ctx, objects[0]))
	}
	s.Cleanup(func() { s.must(client.IgnoreNotFound(hub.Client.Delete(s.ctx, objects[0]))) })
	return objects[0]
}

// report writes east's ClusterReport as a live agent would, with one entry for the scene's Application.
func (s *scene) report(deletion v1alpha1.DeletionImpact, guard metav1.ConditionStatus) {
	report := &v1alpha1.ClusterReport{ObjectMeta: metav1.ObjectMeta{Namespace: s.east, Name: v1alpha1.ReportName}}
	s.must(client.IgnoreAlreadyExists(hub.Client.Create(s.ctx, report)))
	s.must(hub.Client.Get(s.ctx, client.ObjectKeyFromObject(report), report))
	report.Status = v1alpha1.ClusterReportStatus{
		Conditions: []metav1.Condition{
			{Type: v1alpha1.ReportAgentReporting, Status: metav1.ConditionTrue, Reason: "Staged", LastTransitionTime: metav1.Now()},
			{Type: v1alpha1.ReportGuardInForce, Status: guard, Reason: "Staged", LastTransitionTime: metav1.Now()},
		},
		Totals:       v1alpha1.ReportTotals{Applications: 1},
		Applications: []v1alpha1.ApplicationReport{{Namespace: s.ns, Name: s.app.Name, State: v1alpha1.StateFresh, Deletion: &deletion}},
	}
	if deletion.Cascades {
		report.Status.Totals.Cascading = 1
	}
	s.must(hub.Client.Status().Update(s.ctx, report))
}

func (s *scene) approve(work *workv1.ManifestWork) {
	s.must(hub.Annotate(s.ctx, work, v1alpha1.ApprovedAnnotation, string(work.UID)))
}

func (s *scene) record(work *workv1.ManifestWork) (*v1alpha1.Orphan, error) {
	var records v1alpha1.OrphanList
	if err := hub.Client.List(s.ctx, &records, client.InNamespace(work.Namespace)); err != nil {
		return nil, err
	}
	for _, record := range records.Items {
		if record.Spec.Work.UID == work.UID {
			return &record, nil
		}
	}
	return nil, nil
}

// shows waits until the work's record has this phase and reason.
func (s *scene) shows(work *workv1.ManifestWork, phase v1alpha1.Phase, reason v1alpha1.Reason) (record *v1alpha1.Orphan) {
	s.Helper()
	lab.Eventually(s, fmt.Sprintf("%s to be %s as %s", work.Name, phase, reason), func() (err error) {
		switch record, err = s.record(work); {
		case err != nil:
			return err
		case record == nil:
			return fmt.Errorf("it has no record")
		case record.Status.Phase == phase && record.Status.Reason == reason:
			return nil
		}
		require.NotEqual(s, v1alpha1.PhaseCollected, record.Status.Phase, "collected as %s, want %s as %s", record.Status.Reason, phase, reason)
		return fmt.Errorf("it is %s as %s: %s", record.Status.Phase, record.Status.Reason, record.Status.Message)
	})
	return record
}

func (s *scene) stays(work *workv1.ManifestWork) {
	s.Helper()
	live := &workv1.ManifestWork{}
	s.must(hub.Client.Get(s.ctx, client.ObjectKeyFromObject(work), live))
	require.Nil(s, live.DeletionTimestamp, "%s is being deleted", work.Name)
}

// settles makes sure that the manager has acted on all that came before, by having it collect a
// decoy on the same cluster. Only then does it mean anything that a work is still there.
func (s *scene) settles() {
	s.Helper()
	set := "decoy-" + string(uuid.NewUUID())[:8]
	s.must(hub.Place(s.ctx, s.ns, set, s.west))
	s.create(stage.Set(s.ns, set, stage.DecisionGenerator(set)))
	decoy := s.leftover(stage.App{Namespace: s.ns, Name: set, Cluster: s.east, Set: set})
	lab.Eventually(s, "the decoy to go", func() error { return hub.Gone(s.ctx, decoy) })
}

func (s *scene) held(work *workv1.ManifestWork, reason v1alpha1.Reason) *v1alpha1.Orphan {
	s.Helper()
	record := s.shows(work, v1alpha1.PhaseHeld, reason)
	s.stays(work)
	return record
}

func (s *scene) collected(work *workv1.ManifestWork, reason v1alpha1.Reason) *v1alpha1.Orphan {
	s.Helper()
	record := s.shows(work, v1alpha1.PhaseCollected, reason)
	s.must(hub.Gone(s.ctx, work))
	require.NotNil(s, record.Spec.Saved, "no saved copy")
	return record
}

func (s *scene) unrecorded(work *workv1.ManifestWork) {
	s.Helper()
	lab.Eventually(s, "no record of "+work.Name, func() error {
		record, err := s.record(work)
		if record != nil {
			return fmt.Errorf("it is %s as %s", record.Status.Phase, record.Status.Reason)
		}
		return err
	})
}

// deployUID deploys an Application, and returns its UID.
func (s *scene) deployUID(app stage.App) types.UID {
	s.deploy(app)
	object := app.Object()
	s.must(hub.Client.Get(s.ctx, client.ObjectKeyFromObject(object), object))
	return object.GetUID()
}
