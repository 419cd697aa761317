package collector

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

const (
	workKind        = "ManifestWork.work.open-cluster-management.io"
	applicationKind = "Application.argoproj.io"
)

// trueWork is a work as the API server has it. The store lags behind until show.
type trueWork struct {
	app, set           string
	wave               int
	version            int64
	approved, gone     bool
	deleting, inFlight bool
}

// game plays the watches, the inspectors and the deleters around one planner, in any order. A work
// is due exactly when it is approved: no set or successor explains any of them.
type game struct {
	*testing.T
	*planner
	random      *rand.Rand
	works       map[types.UID]*trueWork
	inspections []*inspectRequest
	claims      []*deletion
}

func newGame(t *testing.T, seed uint64) *game {
	g := &game{T: t, random: rand.New(rand.NewPCG(seed, 1)), works: map[types.UID]*trueWork{}}
	g.planner = newPlanner(evidence.NewStore(), newLedger(), func(types.NamespacedName) {})
	for _, kind := range []string{
		workKind, applicationKind, "ApplicationSet.argoproj.io", "Restore.velero.io", "Restore.cluster.open-cluster-management.io",
		"ConfigMap", "ClusterReport." + v1alpha1.Group, "Orphan." + v1alpha1.Group,
	} {
		g.store.IngestNone(schema.ParseGroupKind(kind))
	}
	const available = `,"status":{"conditions":[{"type":"Available","status":"True"},{"type":"ManagedClusterConditionAvailable","status":"True"}]}`
	g.ingest("CustomResourceDefinition.apiextensions.k8s.io", metav1.ObjectMeta{Name: string(orphan.Applications)}, "")
	g.ingest("Namespace", metav1.ObjectMeta{Name: "argocd"}, "")
	g.ingest("ManagedCluster.cluster.open-cluster-management.io", metav1.ObjectMeta{Name: "east"}, available)
	g.ingest("ManagedClusterAddOn.addon.open-cluster-management.io", metav1.ObjectMeta{Namespace: "east", Name: v1alpha1.AddonName}, available)
	g.ingest("CollectionPolicy."+v1alpha1.Group, metav1.ObjectMeta{Name: v1alpha1.PolicyName}, `,"spec":{"budget":{"perCluster":2}}`)
	for i := range 5 {
		w := &trueWork{app: fmt.Sprint("app", i), set: "set", wave: i / 2, version: 1, approved: true}
		g.works[types.UID(w.app)] = w
		g.show(w)
	}
	g.subscribe()
	return g
}

func (g *game) ingest(kind string, meta metav1.ObjectMeta, rest string) {
	raw, err := json.Marshal(meta)
	require.NoError(g, err)
	require.NoError(g, g.store.Ingest(schema.ParseGroupKind(kind), fmt.Appendf(nil, `{"metadata":%s%s}`, raw, rest)))
}

// show lets the watch catch up. The store drops a work that has no annotations.
func (g *game) show(w *trueWork) {
	meta := metav1.ObjectMeta{Namespace: "east", Name: w.app + "-11111", UID: types.UID(w.app), Generation: w.version, ResourceVersion: fmt.Sprint(w.version)}
	if !w.gone {
		meta.Annotations = map[string]string{
			propagation.HubApplicationNamespaceAnnotation: "argocd", propagation.HubApplicationNameAnnotation: w.app,
			propagation.HostingSetAnnotation: "argocd/" + w.set,
		}
		if w.approved {
			meta.Annotations[v1alpha1.ApprovedAnnotation] = w.app
		}
		if w.deleting {
			meta.DeletionTimestamp = new(metav1.Unix(946684800, 0))
		}
	}
	g.ingest(workKind, meta, "")
}

// recreate gives a work's Application a UID, of which the work serves 11111.
func (g *game) recreate(w *trueWork, uid types.UID) {
	g.ingest(applicationKind, metav1.ObjectMeta{Namespace: "argocd", Name: w.app, UID: uid, Annotations: map[string]string{propagation.ClusterAnnotation: "east"}}, "")
}

func (g *game) plan() {
	for _, news := range g.inbox.take(math.MaxInt) {
		news()
	}
	g.round(g.Context(), time.Now())
	g.inspections = slices.Concat(g.inspections, g.urgent.take(math.MaxInt), g.routine.take(math.MaxInt))
	for _, d := range g.deletions.take(math.MaxInt) {
		w, s := g.works[d.work.UID], g.suspects["east"][d.work.UID]
		require.True(g, d.work.Approved && d.work.Deleting.IsZero(), "%s is not due", w.app)
		require.False(g, d.work.Serves(g.store.Applications.Peek(d.work.Application)), "%s is in use", w.app)
		require.True(g, s.payload() != nil && s.inspection.settled() && s.inspection.basis.generation == d.work.Generation, "%s is unread", w.app)
		require.False(g, w.inFlight, "%s is claimed twice", w.app)
		w.inFlight, g.claims = true, append(g.claims, d)
	}
}

func pick[T any](random *rand.Rand, from *[]T) (item T, ok bool) {
	if len(*from) == 0 {
		return item, false
	}
	i := random.IntN(len(*from))
	item, *from = (*from)[i], slices.Delete(slices.Clone(*from), i, i+1)
	return item, true
}

func (g *game) answerInspection(err, applicationErr error) {
	request, ok := pick(g.random, &g.inspections)
	if !ok || request.taken.Swap(true) {
		return
	}
	result := &inspection{basis: request.basis, err: err, applicationErr: applicationErr}
	if w := g.works[request.work.UID]; err == nil {
		if result.leaving = w.gone || w.deleting; !w.gone {
			result.payload = &propagation.Payload{Wave: &w.wave, Cascades: true}
		}
	}
	request.done(result)
}

func (g *game) answerClaim(err error) {
	d, ok := pick(g.random, &g.claims)
	if !ok {
		return
	}
	w, result := g.works[d.work.UID], outcome{}
	if w.inFlight = false; err != nil {
		result = failure("delete", orphan.Works, err)
	} else if g.ledger.stillDue(d.work) != nil && !w.gone && w.version == d.work.Generation {
		w.deleting, result.deleted = true, &d.verdict
	}
	d.done(result)
}

func (g *game) move() {
	w := g.works[types.UID(fmt.Sprint("app", g.random.IntN(len(g.works))))]
	moves := []func(){
		g.plan, g.plan, g.plan,
		func() { g.show(w) },
		func() { g.show(w) },
		func() { g.answerInspection(nil, nil) },
		func() { g.answerInspection(nil, nil) },
		func() { g.answerInspection(errors.New("timeout"), nil) },
		func() { g.answerInspection(nil, errors.New("timeout")) },
		func() { g.answerClaim(nil) },
		func() { g.answerClaim(errors.New("timeout")) },
		func() { time.Sleep(time.Second) },
		func() { w.version++ },
		func() { w.version, w.approved = w.version+1, !w.approved },
		func() { w.version, w.set = w.version+1, w.set+"x" },
		func() { g.recreate(w, []types.UID{"11111", "22222"}[g.random.IntN(2)]) },
		func() { w.gone, w.deleting = w.gone || w.deleting, w.deleting || g.random.IntN(4) == 0 },
	}
	moves[g.random.IntN(len(moves))]()
}

// finish makes every work due, and answers truly from now on.
func (g *game) finish() {
	for range 30 {
		for i := range len(g.works) {
			w := g.works[types.UID(fmt.Sprint("app", i))]
			w.approved, w.gone = true, w.gone || w.deleting
			g.recreate(w, "22222")
			g.show(w)
		}
		time.Sleep(time.Minute)
		g.plan()
		if len(g.suspects)+len(g.inspections)+len(g.claims) == 0 {
			return
		}
		for len(g.inspections)+len(g.claims) > 0 {
			g.answerInspection(nil, nil)
			g.answerClaim(nil)
		}
	}
}

func TestPlannerClaimsOnlyWhatIsDueAndEndsClean(t *testing.T) {
	for seed := range uint64(400) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := newGame(t, seed)
				for range 200 {
					g.move()
				}
				g.finish()
				for _, w := range g.works {
					require.True(t, w.gone, "%s is left", w.app)
				}
				require.Empty(t, g.suspects)
				require.Empty(t, g.byOwner)
				require.Empty(t, g.ledger.standings)
				require.Empty(t, g.breakers.unexplained)
				require.Zero(t, g.awaited)
			})
		})
	}
}
