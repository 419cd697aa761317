package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/soak/oracle"
	"open-cluster-management.io/gitops-gc/test/soak/proxy"
)

// Hub is what a plan acts on. Its own writes go straight to the API server, past the proxy.
type Hub struct {
	*lab.Cluster
	Proxy    *proxy.Proxy
	Managers *Managers
	Oracle   *oracle.Oracle
	// Patience is how long a step waits for the manager.
	Patience time.Duration
	// Ambushes counts the changes that were made between a manager's verdict and its last look.
	Ambushes atomic.Int64

	// api is shared by the steps under way, and held alone by a fault that takes the API away from them.
	api sync.RWMutex

	mu   sync.Mutex
	uids map[ref]types.UID
}

// uid returns the UID that an object was last created with.
func (h *Hub) uid(r ref) types.UID {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.uids[r]
}

type action func(context.Context, *Hub) error

// Prepare creates the clusters and the policy.
func (h *Hub) Prepare(ctx context.Context) error {
	h.uids = map[ref]types.UID{}
	setup := []action{
		create(policy, fmt.Sprintf(`{"spec":{"movedGracePeriod":%q,"gracePeriod":%q,"restoreSettlePeriod":%q}}`, movedGrace, grace, settle)),
		create(namespace(pullModelConfig.namespace), `{}`), create(pullModelConfig, `{}`), create(namespace(backupNamespace), `{}`),
	}
	for _, name := range clusters {
		setup = append(setup, join(name))
	}
	return inOrder(setup...)(ctx, h)
}

// RunWorkAgents lets deleted works go, a little later and only where the cluster is online, until ctx ends.
func (h *Hub) RunWorkAgents(ctx context.Context) error {
	for sleep(400*time.Millisecond)(ctx, h) == nil {
		for _, work := range h.Oracle.Deleting() {
			// What fails is still deleting in the next round.
			_ = h.Client.Patch(ctx, work, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"uid":%q,"finalizers":null}}`, work.UID)))
		}
	}
	return ctx.Err()
}

// ref names an object.
type ref struct{ apiVersion, kind, namespace, name string }

func (r ref) object() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	r.identify(object)
	return object
}

func (r ref) identify(object *unstructured.Unstructured) {
	object.SetAPIVersion(r.apiVersion)
	object.SetKind(r.kind)
	object.SetNamespace(r.namespace)
	object.SetName(r.name)
}

func create(r ref, content string) action {
	return func(ctx context.Context, h *Hub) error {
		object := &unstructured.Unstructured{}
		if err := json.Unmarshal([]byte(content), &object.Object); err != nil {
			return fmt.Errorf("%s: %w", content, err)
		}
		r.identify(object)
		if err := h.Client.Create(ctx, object); err != nil {
			return client.IgnoreAlreadyExists(err)
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		h.uids[r] = object.GetUID()
		return nil
	}
}

// patch, patchStatus and remove accept that the object is gone: the manager or another story may have been first.
func patch(r ref, content string) action {
	return func(ctx context.Context, h *Hub) error {
		return client.IgnoreNotFound(h.Client.Patch(ctx, r.object(), rawPatch(content)))
	}
}

func patchStatus(r ref, status string) action {
	return func(ctx context.Context, h *Hub) error {
		return client.IgnoreNotFound(h.Client.Status().Patch(ctx, r.object(), rawPatch(`{"status":`+status+`}`)))
	}
}

// rawPatch puts the time of the write in place of $now.
func rawPatch(content string) client.Patch {
	content = strings.ReplaceAll(content, "$now", time.Now().UTC().Format(time.RFC3339))
	return client.RawPatch(types.MergePatchType, []byte(content))
}

func remove(r ref) action {
	return func(ctx context.Context, h *Hub) error {
		return client.IgnoreNotFound(h.Client.Delete(ctx, r.object()))
	}
}

// terminate leaves an object in deletion for good.
func terminate(r ref) action {
	return inOrder(patch(r, `{"metadata":{"finalizers":["example.com/slow"]}}`), remove(r))
}

func inOrder(actions ...action) action {
	return func(ctx context.Context, h *Hub) error {
		for _, do := range actions {
			if err := do(ctx, h); err != nil {
				return err
			}
		}
		return nil
	}
}

func sleep(period time.Duration) action {
	return func(ctx context.Context, _ *Hub) error {
		select {
		case <-ctx.Done():
		case <-time.After(period):
		}
		return ctx.Err()
	}
}

// condition renders one entry of status.conditions.
func condition(kind string, holds bool) string {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	return fmt.Sprintf(`{"type":%q,"status":%q,"reason":"Soak","message":"","lastTransitionTime":"$now"}`, kind, status)
}

// asJSON renders values that are known to have a JSON form.
func asJSON[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
