package collector_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/stage"
)

func (s *scene) saves(r *http.Request) bool {
	return (r.Method == http.MethodPost || r.Method == http.MethodPatch) && asks(r, string(orphan.Records)) && strings.Contains(r.URL.Path, "/"+s.east+"/")
}

// Each change comes after the verdict, while the copy is being saved, and the manager's watches
// never show it. Only the live reads and the preconditions stand between it and a deletion.
func TestChangeBetweenVerdictAndDelete(t *testing.T) {
	for name, change := range map[string]func(s *scene){
		"the Application returns":  func(s *scene) { s.create(s.app.Object()) },
		"the placement flips back": func(s *scene) { s.place(s.east) },
		"the cluster goes offline": func(s *scene) {
			s.must(hub.Available(s.ctx, managedCluster(s.east), clusterv1.ManagedClusterConditionAvailable, false))
		},
		"the add-on is disabled":      func(s *scene) { s.delete(stage.Addon(s.east)) },
		"the work is annotated keep":  func(s *scene) { s.must(hub.Annotate(s.ctx, s.work, v1alpha1.KeepAnnotation, "true")) },
		"a restore starts":            func(s *scene) { hubRestore("status: {phase: Started}")(s) },
		"the policy turns to Observe": func(s *scene) { s.policy("mode: Observe") },
		"a twin is deployed": func(s *scene) {
			twin := s.app
			twin.Name = "renamed"
			s.deploy(twin)
		},
		"nothing changes": nil,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.enable()
			var attempts atomic.Int32
			saving, changed := make(chan struct{}), make(chan struct{})
			first := sync.OnceFunc(func() { close(saving) })
			wire.intercept(t, func(r *http.Request) *apierrors.StatusError {
				if s.saves(r) {
					first()
					<-changed
					attempts.Add(1)
				}
				return nil
			})
			s.work = s.leftover(s.app)
			<-saving
			thaw := wire.freeze(t)
			if change == nil {
				close(changed)
				lab.Eventually(t, "the work to go", func() error { return hub.Gone(s.ctx, s.work) })
				return
			}
			change(s)
			close(changed)
			lab.Eventually(t, "another attempt", func() error {
				s.stays(s.work)
				if attempts.Load() < 3 {
					return errors.New("none yet")
				}
				return nil
			})
			s.must(hub.Annotate(s.ctx, s.work, v1alpha1.KeepAnnotation, "true"))
			thaw()
		})
	}
}

func forbidden(resource orphan.Resource) *apierrors.StatusError {
	return apierrors.NewForbidden(schema.ParseGroupResource(string(resource)), "", errors.New("no such right"))
}

// One orphan needs every kind of read. Each fails in turn, and each holds it with its name.
func TestEveryFailedRequestHolds(t *testing.T) {
	type fault struct {
		method   string
		resource orphan.Resource
	}
	faults := []fault{{http.MethodPatch, orphan.Records}, {http.MethodDelete, orphan.Works}}
	for _, resource := range []orphan.Resource{
		orphan.Works, orphan.Applications, orphan.Sets, orphan.Placements, orphan.Decisions, orphan.Recoveries, orphan.Clusters, orphan.Addons,
		orphan.Reports, orphan.HubRestores, orphan.VeleroRestores, orphan.ConfigMaps, orphan.Namespaces, orphan.CRDs, orphan.Policies,
	} {
		faults = append(faults, fault{http.MethodGet, resource})
	}
	for i, f := range faults {
		t.Run(f.method+" "+string(f.resource), func(t *testing.T) {
			s := newScene(t)
			s.ramen("Failover", clusterv1beta1.ClusterDecision{ClusterName: s.west})
			if f.resource == orphan.Applications {
				// Its first read succeeds, so that the one before the DELETE is the one to fail.
				s.work = s.leftover(s.app)
				s.held(s.work, v1alpha1.ReasonAddonUnavailable)
			}
			refusal, want := forbidden(f.resource), v1alpha1.ReasonForbidden
			if i%2 == 1 {
				refusal, want = apierrors.NewInternalError(errors.New("etcd is down")), v1alpha1.ReasonUnreadable
			}
			repair := wire.intercept(t, func(r *http.Request) *apierrors.StatusError {
				saves := f.resource == orphan.Records && s.saves(r) && r.ContentLength > 1000
				if saves || r.Method == f.method && !isWatch(r) && asks(r, string(f.resource)) {
					return refusal
				}
				return nil
			})
			if s.enable(); s.work == nil {
				s.work = s.leftover(s.app)
			}
			require.Contains(t, s.held(s.work, want).Status.Message, string(f.resource))
			repair()
			lab.Eventually(t, "the work to go", func() error { return hub.Gone(s.ctx, s.work) })
		})
	}
}

// Many deletions at once read their set by a list, and one alone by a GET.
func TestAFailedListOfSetsHoldsAMassMove(t *testing.T) {
	s := newScene(t)
	s.policy("budget: {perCluster: 50}, " + noGrace)
	var works []*workv1.ManifestWork
	for i := range 20 {
		works = append(works, s.leftover(s.named(fmt.Sprint("moved", i))))
	}
	for _, work := range works {
		s.held(work, v1alpha1.ReasonAddonUnavailable)
	}
	var listed atomic.Bool
	repair := wire.intercept(t, func(r *http.Request) *apierrors.StatusError {
		if !asks(r, string(orphan.Sets)) || isWatch(r) {
			return nil
		}
		listed.CompareAndSwap(false, r.URL.Query().Has("fieldSelector"))
		return forbidden(orphan.Sets)
	})
	s.enable()
	for _, work := range works {
		s.held(work, v1alpha1.ReasonForbidden)
	}
	require.True(t, listed.Load())
	repair()
	for _, work := range works {
		s.collected(work, v1alpha1.ReasonMoved)
	}
}

// A stalled watch lacks new Applications, so only the API server can start a grace period. A 404 that
// does not name the Application is about the API, and must not read as "it is gone".
func TestAnUnreadApplicationStartsNoGrace(t *testing.T) {
	for want, answer := range map[v1alpha1.Reason]*apierrors.StatusError{
		v1alpha1.ReasonForbidden:     forbidden(orphan.Applications),
		v1alpha1.ReasonArgoCDMissing: {ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: http.StatusNotFound, Reason: metav1.StatusReasonNotFound}},
	} {
		t.Run(string(want), func(t *testing.T) {
			s := newScene(t)
			s.policy("movedGracePeriod: 1h")
			repair := wire.intercept(t, func(r *http.Request) *apierrors.StatusError {
				if asks(r, string(orphan.Applications)) && !isWatch(r) {
					return answer
				}
				return nil
			})
			s.enable()
			s.work = s.leftover(s.app)
			s.held(s.work, want)
			repaired := time.Now().Truncate(time.Second)
			repair()
			require.False(t, s.shows(s.work, v1alpha1.PhaseWaiting, v1alpha1.ReasonMoved).Status.DueTime.Time.Before(repaired.Add(time.Hour)))
			s.policy(noGrace)
			s.collected(s.work, v1alpha1.ReasonMoved)
		})
	}
}

// The right is missing from the start, so that the watch itself fails.
func TestMissingRightToWatch(t *testing.T) {
	s := newScene(t)
	live := s.deploy(s.named("live"))
	s.work = s.leftover(s.app)
	s.held(s.work, v1alpha1.ReasonAddonUnavailable)
	grant := wire.intercept(t, func(r *http.Request) *apierrors.StatusError {
		if asks(r, string(orphan.Applications)) {
			return forbidden(orphan.Applications)
		}
		return nil
	})
	s.must(manager.Restart())
	s.enable()
	s.held(s.work, v1alpha1.ReasonForbidden)
	s.unrecorded(live)
	s.must(manager.WaitReady(s.ctx))
	grant()
	s.collected(s.work, v1alpha1.ReasonMoved)
	s.stays(live)
}

func TestStaleCacheMakesNoOrphan(t *testing.T) {
	s := newScene(t)
	s.enable()
	blind := wire.intercept(t, func(r *http.Request) *apierrors.StatusError {
		if asks(r, string(orphan.Applications)) && isWatch(r) {
			return apierrors.NewTooManyRequests("later", 0)
		}
		return nil
	})
	wire.server.CloseClientConnections()
	work := s.deploy(s.app)
	s.settles()
	s.stays(work)
	s.unrecorded(work)
	blind()
	s.must(manager.Restart())
	s.must(manager.WaitReady(s.ctx))
	require.NotContains(t, manager.Log(), fmt.Sprintf("%q", work.Name))
}
