package collector_test

import (
	"cmp"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab/stage"
)

const listGenerator = `{"list":{"elements":[{"a":"b"}]}}`

func TestOrphansAreCollected(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		arrange func(s *scene)
		want    v1alpha1.Reason
	}{
		"moved, by a decision's name": {want: v1alpha1.ReasonMoved, arrange: func(s *scene) {
			s.generators(`{"clusterDecisionResource":{"configMapRef":"acm-placement","name":"web-decision-1"}}`)
		}},
		"moved, in a matrix within a merge": {want: v1alpha1.ReasonMoved, arrange: func(s *scene) {
			s.generators(fmt.Sprintf(`{"merge":{"mergeKeys":["a"],"generators":[{"matrix":{"generators":[%s,%s]}},%[1]s]}}`, listGenerator, stage.DecisionGenerator("web")))
		}},
		"moved, over two slices":   {want: v1alpha1.ReasonMoved, arrange: func(s *scene) { s.place(others(150)...) }},
		"moved, with no Placement": {want: v1alpha1.ReasonMoved, arrange: func(s *scene) { s.delete(stage.Placement(s.ns, "web")) }},
		"moved, with the set outside Argo CD's namespace": {want: v1alpha1.ReasonMoved, arrange: func(s *scene) {
			s.app.Namespace, s.app.Set = s.ns+"-team", s.ns
			s.must(hub.CreateNamespaces(s.ctx, s.app.Namespace))
			s.must(hub.Place(s.ctx, s.ns, s.ns, s.west))
			// A decision beside the set is not the one that Argo CD reads.
			s.must(hub.Place(s.ctx, s.app.Namespace, s.ns, s.east))
			s.create(stage.Set(s.app.Namespace, s.ns, stage.DecisionGenerator(s.ns)))
		}},
		"moved, by Ramen's relocation": {want: v1alpha1.ReasonMoved, arrange: func(s *scene) { s.ramen("Relocate") }},
		"moved, preserving":            {want: v1alpha1.ReasonMoved, arrange: func(s *scene) { s.app.Preserve = true }},
		"superseded":                   {want: v1alpha1.ReasonSuperseded, arrange: func(s *scene) { s.deploy(s.app) }},
		"retargeted": {want: v1alpha1.ReasonRetargeted, arrange: func(s *scene) {
			moved := s.app
			moved.Cluster = s.west
			s.work = s.app.Work(s.deployUID(moved))
			s.create(s.work)
		}},
		"unexplained, standing alone": {want: v1alpha1.ReasonUnexplained, arrange: func(s *scene) { s.app.Set, s.app.Preserve = "", true }},
		"unexplained, set gone": {want: v1alpha1.ReasonUnexplained, arrange: func(s *scene) {
			s.app.Preserve = true
			s.delete(s.set)
		}},
		"unexplained, other generators": {want: v1alpha1.ReasonUnexplained, arrange: func(s *scene) {
			s.app.Preserve = true
			s.generators(stage.DecisionGenerator("web") + "," + listGenerator)
		}},
		"unexplained, empty decision": {want: v1alpha1.ReasonUnexplained, arrange: func(s *scene) {
			s.app.Preserve = true
			s.place()
		}},
		"unexplained, dropped by a healthy set": {want: v1alpha1.ReasonUnexplained, arrange: func(s *scene) {
			s.app.Preserve = true
			s.place(s.east)
			s.deploy(s.named("other"))
			s.must(hub.Healthy(s.ctx, s.set, 1, "other"))
		}},
	}
	for _, producer := range []stage.Producer{stage.ACM28, stage.ACM213, stage.ACM214, stage.ACM215, stage.PullIntegration} {
		c := cases["superseded"]
		c.want, c.arrange = v1alpha1.ReasonMoved, func(s *scene) { s.app.Producer = producer }
		cases["moved, made by "+string(cmp.Or(producer, "ACM 2.15"))] = c
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			if c.arrange(s); s.work == nil {
				s.work = s.leftover(s.app)
			}
			// The add-on is the switch.
			s.held(s.work, v1alpha1.ReasonAddonUnavailable)
			s.enable()
			s.collected(s.work, c.want)
		})
	}
}

func TestLookalikesAreNoOrphans(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(s *scene) *workv1.ManifestWork{
		"its Application outlives the decision": func(s *scene) *workv1.ManifestWork { return s.deploy(s.app) },
		"its Application lost the pull label": func(s *scene) *workv1.ManifestWork {
			defer s.patch(s.app.Object(), `{"metadata":{"labels":null}}`)
			return s.deploy(s.app)
		},
		"its Application is terminating": func(s *scene) *workv1.ManifestWork {
			defer s.delete(s.app.Object())
			return s.deploy(s.app)
		},
		"it names no Application": func(s *scene) *workv1.ManifestWork {
			return s.leftover(s.app, func(w *workv1.ManifestWork) { w.Annotations = nil })
		},
		"its annotation is no name": func(s *scene) *workv1.ManifestWork {
			return s.leftover(s.app, func(w *workv1.ManifestWork) {
				metav1.SetMetaDataAnnotation(&w.ObjectMeta, "apps.open-cluster-management.io/hub-application-name", "../x")
			})
		},
		"it is ReadOnly": func(s *scene) *workv1.ManifestWork {
			return s.leftover(s.app, func(w *workv1.ManifestWork) {
				w.Spec.ManifestConfigs[0].UpdateStrategy = &workv1.UpdateStrategy{Type: workv1.UpdateStrategyTypeReadOnly}
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			s.enable()
			work := arrange(s)
			s.approve(work)
			s.settles()
			s.stays(work)
			s.unrecorded(work)
		})
	}
}

func others(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint("elsewhere", i)
	}
	return names
}
