package sim

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/soak/proxy"
)

// Restart is the Story of the steps that restart the API server.
const Restart = "restart the API server"

// faultKind is one kind of bad luck. Most end by themselves while the plan goes on; those that take
// the API away from the stories too hold the plan up.
type faultKind struct {
	name string
	// weight is how many of a round of 50 faults are of this kind.
	weight int
	plan   func(*story) (what string, do action)
}

func faultCards() (cards []faultKind) {
	for _, kind := range []faultKind{
		{"delay watches", 10, delayWatches},
		{"drop watches", 4, dropWatches(false)},
		{"expire watches", 4, dropWatches(true)},
		{"answer 429", 4, answer(http.StatusTooManyRequests)},
		{"answer 500", 4, answer(http.StatusInternalServerError)},
		{"answer 403", 4, answer(http.StatusForbidden)},
		{"lose answers", 3, loseAnswers},
		{"slow requests", 3, slowRequests},
		{"kill the manager", 5, killManager},
		{"change the leader", 2, changeLeader},
		{"take a cluster offline", 4, takeOffline},
		{Restart, 1, restartAPIServer},
		{"stop serving Applications", 1, unserveApplications},
		{"restore the hub", 1, func(s *story) (string, action) { return s.tenant, alone(s.restoreTenant()) }},
	} {
		cards = append(cards, slices.Repeat([]faultKind{kind}, kind.weight)...)
	}
	return cards
}

// someResource favours the resources that change most.
func (s *story) someResource() (resource, description string) {
	resource = pick(s.planner, proxy.Everything, proxy.Everything, "applications", "applications", "applications", "manifestworks", "manifestworks",
		"placementdecisions", "placementdecisions", "placements", "applicationsets", "managedclusters", "managedclusteraddons",
		"drplacementcontrols", "restores", "orphans", "orphans", "clusterreports", "collectionpolicies", "configmaps", "namespaces")
	return resource, cmp.Or(resource, "everything")
}

func (s *story) aWhile() time.Duration { return s.between(300*time.Millisecond, 2500*time.Millisecond) }

func delayWatches(s *story) (string, action) {
	resource, name := s.someResource()
	period := s.aWhile()
	return fmt.Sprint(name, " for ", period), func(_ context.Context, h *Hub) error {
		h.Proxy.DelayWatches(resource, period)
		return nil
	}
}

// dropWatches first holds events back, so that the client has missed some.
func dropWatches(expire bool) func(*story) (string, action) {
	return func(s *story) (string, action) {
		resource, name := s.someResource()
		period := s.aWhile() / 3
		return fmt.Sprint(name, " after ", period), func(_ context.Context, h *Hub) error {
			h.Proxy.DelayWatches(resource, period+50*time.Millisecond)
			time.AfterFunc(period, func() { h.Proxy.DropWatches(resource, expire) })
			return nil
		}
	}
}

func (h *Hub) refuse(period time.Duration, code int, applies func(*proxy.Request) bool) {
	time.AfterFunc(period, h.Proxy.Before(func(r *proxy.Request) int {
		if applies(r) {
			return code
		}
		return 0
	}))
}

func answer(code int) func(*story) (string, action) {
	return func(s *story) (string, action) {
		resource, name := s.someResource()
		period, every, drop := s.aWhile(), pick[int64](s.planner, 1, 1, 2, 7), s.chance(25)
		return fmt.Sprintf("%s, one request in %d, for %s, dropping watches: %t", name, every, period, drop), func(_ context.Context, h *Hub) error {
			var count atomic.Int64
			h.refuse(period, code, func(r *proxy.Request) bool { return proxy.Covers(resource, r.Resource) && count.Add(1)%every == 0 })
			if drop {
				h.Proxy.DropWatches(resource, false)
			}
			return nil
		}
	}
}

// loseAnswers lets writes take effect, and tells the manager that they failed.
func loseAnswers(s *story) (string, action) {
	resource, period := pick(s.planner, "manifestworks", "orphans"), s.aWhile()
	return fmt.Sprint("to writes of ", resource, " for ", period), func(_ context.Context, h *Hub) error {
		time.AfterFunc(period, h.Proxy.After(func(r *proxy.Request) int {
			if r.Resource == resource && !reads(r) && r.Verb != "watch" {
				return http.StatusInternalServerError
			}
			return 0
		}))
		return nil
	}
}

func slowRequests(s *story) (string, action) {
	resource, name := s.someResource()
	period, delay := s.aWhile(), s.between(20*time.Millisecond, 300*time.Millisecond)
	return fmt.Sprint(name, " by ", delay, " for ", period), func(_ context.Context, h *Hub) error {
		time.AfterFunc(period, h.Proxy.After(func(r *proxy.Request) int {
			if proxy.Covers(resource, r.Resource) {
				time.Sleep(delay)
			}
			return 0
		}))
		return nil
	}
}

// awaitManager keeps a slow machine from killing each manager before it has begun, which would test nothing.
var awaitManager = await(func(h *Hub) bool { return h.Proxy.Watching("manifestworks") })

// killManager kills it just before or just after one step of a collection, or in two seconds if none comes.
func killManager(s *story) (string, action) {
	type moment struct {
		name string
		is   func(*proxy.Request) bool
	}
	at := pick(s.planner,
		moment{"saving a copy", saves},
		moment{"a live read", func(r *proxy.Request) bool { return r.Verb == "get" && r.Resource == "applications" }},
		moment{"a DELETE", func(r *proxy.Request) bool { return r.Verb == "delete" && r.Resource == "manifestworks" }},
		moment{"recording a status", func(r *proxy.Request) bool { return r.Resource == "orphans" && r.Subresource == "status" }},
	)
	side := pick(s.planner, "before", "after")
	return side + " " + at.name, inOrder(awaitManager, func(_ context.Context, h *Hub) error {
		hook := h.Proxy.Before
		if side == "after" {
			hook = h.Proxy.After
		}
		kill := sync.OnceFunc(h.Managers.kill)
		var done atomic.Bool
		remove := hook(func(r *proxy.Request) int {
			if !at.is(r) || done.Swap(true) {
				return 0
			}
			h.Managers.KilledAtStep.Add(1)
			kill()
			return http.StatusBadGateway
		})
		time.AfterFunc(2*time.Second, func() { remove(); kill() })
		return nil
	})
}

func changeLeader(s *story) (string, action) {
	how := pick(s.planner, handOver, handOver, handOver, freeze, freeze, freeze, crash)
	return string(how), inOrder(awaitManager, func(ctx context.Context, h *Hub) error { return h.Managers.changeLeader(ctx, how) })
}

func takeOffline(s *story) (string, action) {
	cluster, period := pick(s.planner, clusters...), 2*s.aWhile()
	s.steps = append(s.steps, Step{At: s.at + period, Class: Cue, Story: s.name, What: cluster + " is back", do: setOnline(cluster, true)})
	return fmt.Sprint(cluster, " for ", period), setOnline(cluster, false)
}

func restartAPIServer(*story) (string, action) {
	return "with SIGKILL", alone(inOrder(func(ctx context.Context, h *Hub) error { return h.RestartAPIServer(ctx) }, awaitApplications))
}

// unserveApplications makes every Application answer 404, although none has been deleted.
func unserveApplications(s *story) (string, action) {
	period := s.aWhile()
	serve := func(served bool) action {
		return func(ctx context.Context, h *Hub) error {
			crd := ref{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "applications.argoproj.io"}
			edit := client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op":"replace","path":"/spec/versions/0/served","value":%t}]`, served))
			// The CRD is so large that a busy API server can time out on it.
			return lab.Wait(ctx, "the CRD to change", func() error { return h.Client.Patch(ctx, crd.object(), edit) })
		}
	}
	return fmt.Sprint("for ", period), alone(func(ctx context.Context, h *Hub) error {
		// A run that ends meanwhile must leave Applications served for the next.
		return inOrder(serve(false), sleep(period), serve(true), awaitApplications)(context.WithoutCancel(ctx), h)
	})
}

func awaitApplications(ctx context.Context, h *Hub) error {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(app{}.ref().object().GroupVersionKind())
	return lab.Wait(ctx, "Applications to be served", func() error { return h.Client.List(ctx, list, client.Limit(1)) })
}
