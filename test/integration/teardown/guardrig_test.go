package teardown

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v3/pkg/client/clientset/versioned"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agentmanifests "open-cluster-management.io/gitops-gc/manifests/agent"
	"open-cluster-management.io/gitops-gc/pkg/agent"
	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
	"open-cluster-management.io/gitops-gc/pkg/agent/discovery"
	"open-cluster-management.io/gitops-gc/pkg/agent/guard"
	"open-cluster-management.io/gitops-gc/test/lab"
)

// instances stand in for discovery.
var instances = discovery.Instances{
	{Namespace: "argocd", ServiceAccount: "controller", TrackingMethod: argov1.TrackingMethodAnnotation, ApplicationNamespaces: []string{"team-*"}},
	{Namespace: "second", ServiceAccount: "controller", TrackingMethod: argov1.TrackingMethodLabel, LabelKey: "example.com/app"},
}

// runningGuard is a guard, observed as the agent does it.
type runningGuard struct {
	state  atomic.Pointer[agent.GuardState]
	events *events.FakeRecorder
	stop   func()
}

func agentAccount(t *testing.T, c *lab.Cluster) *lab.Identity {
	identity := account(t, c, lab.AgentNamespace, "gitops-gc-agent")
	require.NoError(t, client.IgnoreAlreadyExists(c.Client.Create(t.Context(), agentmanifests.ClusterRole.DeepCopy())))
	require.NoError(t, client.IgnoreAlreadyExists(c.Grant(t.Context(), identity, guard.Owner)))
	return identity
}

func account(t *testing.T, c *lab.Cluster, namespace, name string) *lab.Identity {
	identity, err := c.ServiceAccount(t.Context(), namespace, name)
	require.NoError(t, err)
	return identity
}

func administrator(t *testing.T, namespace, name string) *lab.Identity {
	identity, err := cluster.Administrator(t.Context(), namespace, name)
	require.NoError(t, err)
	return identity
}

func startGuard(t *testing.T, identity *lab.Identity, mode guard.Mode) *runningGuard {
	running := &runningGuard{events: events.NewFakeRecorder(1000)}
	running.state.Store(&agent.GuardState{})
	g, err := guard.New(identity.Config, mode, running.events)
	require.NoError(t, err)
	cache := apps.NewCache(versioned.NewForConfigOrDie(identity.Config))
	running.stop = background(t, cache.Run,
		func(ctx context.Context) { assert.NoError(t, g.Start(ctx)) },
		func(ctx context.Context) {
			wait.UntilWithContext(ctx, func(context.Context) {
				if snapshot := cache.Snapshot(); snapshot.Err == nil {
					running.state.Store(new(g.Observe(instances, snapshot)))
				}
			}, 50*time.Millisecond)
		})
	return running
}

// await returns the guard's state once its condition has that reason.
func (g *runningGuard) await(t *testing.T, reason string) (state *agent.GuardState) {
	t.Helper()
	lab.Eventually(t, "the guard to be "+reason, func() error {
		if state = g.state.Load(); state.Condition.Reason != reason {
			return fmt.Errorf("it is %+v", state.Condition)
		}
		return nil
	})
	return state
}

func namespaceResource(name string) argov1.ResourceStatus {
	return argov1.ResourceStatus{Kind: "Namespace", Name: name}
}

func resourceIn(namespace string) argov1.ResourceStatus {
	return argov1.ResourceStatus{Kind: "ConfigMap", Namespace: namespace, Name: "settings"}
}

// newApplication returns a synced, cascading Application, given as namespace/name.
func newApplication(key string, resources ...argov1.ResourceStatus) *argov1.Application {
	namespace, name, _ := strings.Cut(key, "/")
	return &argov1.Application{
		Namespace: namespace, Name: name, Finalizers: []string{argov1.ResourcesFinalizerName},
		Spec:   argov1.ApplicationSpec{Project: "default", Destination: argov1.ApplicationDestination{Server: argov1.KubernetesInternalAPIServerAddr}},
		Status: argov1.ApplicationStatus{Resources: resources, Sync: argov1.SyncStatus{Status: argov1.SyncStatusCodeSynced}},
	}
}

func create[T client.Object](t *testing.T, object T) T {
	t.Helper()
	require.NoError(t, cluster.Client.Create(t.Context(), object))
	return object
}

// tryDelete goes through admission, and deletes nothing.
func tryDelete(t *testing.T, as *lab.Identity, namespace string) error {
	return as.Client.Delete(t.Context(), &corev1.Namespace{Name: namespace}, client.DryRunAll)
}

// awaitRefusal waits until the deletion is refused with all these words.
func awaitRefusal(t *testing.T, as *lab.Identity, namespace string, words ...string) {
	t.Helper()
	lab.Eventually(t, "the deletion of "+namespace+" to be refused", func() error {
		err := tryDelete(t, as, namespace)
		if problem := refusal(err); problem != nil {
			return problem
		}
		for _, word := range append(words, "is still used by Application") {
			if !strings.Contains(err.Error(), word) {
				return fmt.Errorf("%q is not in: %w", word, err)
			}
		}
		return nil
	})
}

func awaitAllowed(t *testing.T, as *lab.Identity, namespace string) {
	t.Helper()
	lab.Eventually(t, "the deletion of "+namespace+" to be allowed", func() error { return tryDelete(t, as, namespace) })
}
