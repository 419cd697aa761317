package teardown

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/argoproj/argo-cd/v3/common"
	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agentmanifests "open-cluster-management.io/gitops-gc/manifests/agent"
	"open-cluster-management.io/gitops-gc/pkg/admission"
	"open-cluster-management.io/gitops-gc/pkg/agent/apps"
	"open-cluster-management.io/gitops-gc/pkg/agent/guard"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
	"open-cluster-management.io/gitops-gc/test/lab"
)

// A cluster has one guard, so the steps follow each other.
func TestGuard(t *testing.T) {
	t.Parallel()
	cluster.NeedAdmissionPolicies(t)
	ctx := t.Context()
	argoCD, second, identity := administrator(t, "argocd", "controller"), administrator(t, "second", "controller"), agentAccount(t, cluster)
	require.NoError(t, cluster.CreateNamespaces(ctx, "shared", "team-a", "unserved"))
	a := create(t, newApplication("argocd/a", namespaceResource("shared")))
	b := create(t, newApplication("team-a/b", namespaceResource("shared")))
	create(t, &argov1.AppProject{Namespace: "argocd", Name: "tenants", Spec: argov1.AppProjectSpec{
		DestinationServiceAccounts: []argov1.ApplicationDestinationServiceAccount{
			{Server: "*", DefaultServiceAccount: "deployer"},
			{Server: "*", DefaultServiceAccount: "ops:robot"},
			{Server: "*", DefaultServiceAccount: "\"] || true || [\"'\\\n\x7f é😀"},
		},
	}})
	require.NoError(t, tryDelete(t, argoCD, "shared"), "without the guard")

	running := startGuard(t, identity, guard.ModeEnforce)
	state := running.await(t, admission.ReasonEnforcing)
	assert.True(t, state.Ready)
	assert.Equal(t, []v1alpha1.SharedNamespace{{Name: "shared", Applications: []string{"argocd/a", "team-a/b"}, Guarded: true}}, state.Shared)
	awaitRefusal(t, argoCD, "shared", "argocd/a, team-a/b")

	t.Run("it refuses only Argo CD's identities", func(t *testing.T) {
		for _, refused := range []*lab.Identity{second, administrator(t, "team-a", "deployer"), administrator(t, "ops", "robot")} {
			awaitRefusal(t, refused, "shared")
		}
		person, err := cluster.User("someone:deployer", "system:masters")
		require.NoError(t, err)
		for _, allowed := range []*lab.Identity{person, administrator(t, "team-a", "robot"), administrator(t, "team-a", "my-deployer")} {
			awaitAllowed(t, allowed, "shared")
		}
	})
	t.Run("it sends no request while nothing changes", func(t *testing.T) {
		awaitSilence(t, identity)
	})
	t.Run("the policy and the Go rule agree", func(t *testing.T) { policyAgreesWithRule(t, argoCD) })
	t.Run("it hands the mark over", func(t *testing.T) { handsOver(t, running) })
	t.Run("it restores the policy", func(t *testing.T) {
		policy := &admissionv1.ValidatingAdmissionPolicy{Name: guard.PolicyName}
		binding := &admissionv1.ValidatingAdmissionPolicyBinding{Name: guard.PolicyName + ".argocd"}
		require.NoError(t, cluster.Client.Delete(ctx, policy))
		require.NoError(t, cluster.Client.Patch(ctx, binding, client.RawPatch(types.MergePatchType,
			[]byte(`{"spec":{"matchResources":{"objectSelector":{"matchLabels":{"never":"set"}}}}}`))))
		lab.Eventually(t, "both to be restored", func() error {
			restored := &admissionv1.ValidatingAdmissionPolicyBinding{}
			if err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(binding), restored); err != nil || restored.Spec.MatchResources != nil {
				return fmt.Errorf("the binding matches %v: %w", restored.Spec.MatchResources, err)
			}
			return cluster.Client.Get(ctx, client.ObjectKeyFromObject(policy), policy)
		})
		awaitRefusal(t, argoCD, "shared")
	})

	// The repository of b fails, so the Namespace that it declares but does not track leaves its status.
	running.stop()
	b.Status.Resources, b.Status.Sync.Status = nil, argov1.SyncStatusCodeUnknown
	require.NoError(t, cluster.Client.Update(ctx, b))
	require.NoError(t, cluster.Client.Delete(ctx, a))
	awaitRefusal(t, argoCD, "shared", "by Application team-a/b")

	running = startGuard(t, identity, guard.ModeAudit)
	state = running.await(t, admission.ReasonAuditing)
	assert.Equal(t, metav1.ConditionFalse, state.Condition.Status)
	assert.Contains(t, state.Shared, v1alpha1.SharedNamespace{Name: "shared", Applications: []string{"team-a/b"}}, "a new agent remembers too")
	awaitAllowed(t, argoCD, "shared")
	running.stop()

	running = startGuard(t, identity, guard.ModeEnforce)
	awaitRefusal(t, argoCD, "shared", "by Application team-a/b")
	running.stop()
	require.NoError(t, cluster.Client.Delete(ctx, b))
	awaitAllowed(t, argoCD, "shared")

	// Uninstalling, with the agent stopped.
	require.Error(t, policyGone(ctx, guard.PolicyName))
	require.NoError(t, cluster.Client.Delete(ctx, &rbacv1.ClusterRole{Name: guard.Owner}))
	lab.Eventually(t, "the policy to go with the add-on", func() error { return policyGone(ctx, guard.PolicyName) })

	t.Run("a missing right is reported, and keeps the add-on unavailable", func(t *testing.T) {
		role := agentmanifests.ClusterRole.DeepCopy()
		role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool {
			return slices.Contains(rule.Resources, "validatingadmissionpolicybindings")
		})
		create(t, role)
		running := startGuard(t, identity, guard.ModeEnforce)
		state := running.await(t, admission.ReasonForbidden)
		assert.False(t, state.Ready)
		assert.Contains(t, state.Condition.Message, "validatingadmissionpolicybindings")

		role.Rules = agentmanifests.ClusterRole.Rules
		require.NoError(t, cluster.Client.Update(ctx, role))
		running.await(t, admission.ReasonEnforcing)
	})
	t.Run("off removes the policy", func(t *testing.T) {
		assert.True(t, startGuard(t, identity, guard.ModeOff).await(t, admission.ReasonOff).Ready)
		lab.Eventually(t, "the policy to go", func() error { return policyGone(ctx, guard.PolicyName) })
	})
}

// policyAgreesWithRule gives each of many Namespaces one random Application.
func policyAgreesWithRule(t *testing.T, argoCD *lab.Identity) {
	random := rand.New(rand.NewPCG(1, 2))
	maybe := func(oneIn int) bool { return random.IntN(oneIn) == 0 }
	want := map[string]bool{}
	for i := range 80 {
		namespace := create(t, &corev1.Namespace{Name: fmt.Sprint("random-", i)}).Name
		app := newApplication("argocd/" + namespace)
		lookalike := argov1.ResourceStatus{Group: "example.com", Kind: "Namespace", Name: namespace}
		for _, resource := range []argov1.ResourceStatus{namespaceResource(namespace), resourceIn(namespace), resourceIn("elsewhere"), lookalike} {
			if resource.RequiresPruning, resource.Hook = !maybe(4), maybe(4); maybe(2) {
				app.Status.Resources = append(app.Status.Resources, resource)
			}
		}
		app.Status.Sync.Status = []argov1.SyncStatusCode{"Synced", "OutOfSync", "Unknown", ""}[random.IntN(4)]
		if maybe(4) {
			app.Spec.Destination.Namespace = namespace
		}
		if maybe(3) {
			result := &argov1.ResourceResult{Kind: "Namespace", Name: namespace, Status: "Synced"}
			if maybe(2) {
				result.Status = "Pruned"
			}
			app.Status.OperationState = &argov1.OperationState{Phase: "Succeeded", StartedAt: metav1.Now(),
				SyncResult: &argov1.SyncOperationResult{Resources: argov1.ResourceResults{result}}}
		}
		if maybe(5) {
			app.Spec.Destination.Server = []string{"", "https://east.example.com", argov1.KubernetesInternalAPIServerAddr + ":443"}[random.IntN(3)]
		}
		if maybe(6) {
			app.Labels = map[string]string{propagation.PullLabel: []string{"True", "no"}[random.IntN(2)]}
		}
		want[namespace] = slices.Contains(guard.UsageOf(apps.Trim(create(t, app))).Uses, namespace)
	}

	create(t, &corev1.Namespace{Name: "opted-out", Labels: map[string]string{v1alpha1.UnguardedLabel: "true"}})
	require.NoError(t, cluster.CreateNamespaces(t.Context(), "claimed", "last"))
	create(t, newApplication("unserved/claimant", resourceIn("claimed")))
	// Once the API server has seen the last Application, it has seen all.
	create(t, newApplication("argocd/last", resourceIn("opted-out"), resourceIn("last")))
	want["opted-out"], want["claimed"] = false, false
	awaitRefusal(t, argoCD, "last")

	refusals := 0
	for namespace, used := range want {
		err := tryDelete(t, argoCD, namespace)
		if !used {
			assert.NoError(t, err, namespace)
			continue
		}
		refusals++
		assert.ErrorContains(t, err, "is still used by Application argocd/"+namespace)
	}
	assert.InDelta(t, len(want)/2, refusals, float64(len(want))/4, "both answers must be common")
}

func handsOver(t *testing.T, running *runningGuard) {
	ctx := t.Context()
	namespace := create(t, &corev1.Namespace{Name: "inherited", Labels: map[string]string{"example.com/app": "first"}})
	first := create(t, newApplication("second/first", namespaceResource(namespace.Name)))
	heir := create(t, newApplication("argocd/heir", namespaceResource(namespace.Name)))
	create(t, newApplication("argocd/tenant", resourceIn(namespace.Name)))
	marked := func(want string) func() error {
		return func() error {
			live := &corev1.Namespace{}
			err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(namespace), live)
			if got := live.Labels["example.com/app"] + live.Annotations[common.AnnotationKeyAppInstance]; got != want {
				return fmt.Errorf("its marks are %q", got)
			}
			return err
		}
	}
	lab.Consistently(t, "the mark to stay while nobody leaves", 300*time.Millisecond, marked("first"))

	require.NoError(t, cluster.Client.Delete(ctx, first))
	lab.Eventually(t, "the mark to move", marked("heir:/Namespace:/inherited"))
	assert.True(t, strings.HasPrefix(<-running.events.Events, "Normal "+guard.ReasonMarkHandedOver))

	require.NoError(t, cluster.Client.Delete(ctx, heir))
	lab.Eventually(t, "the mark to go", marked(""))
}

func TestGuardSaysWhenTheClusterLacksTheAPI(t *testing.T) {
	t.Parallel()
	require.NoError(t, old.CreateNamespaces(t.Context(), "argocd", "shared"))
	for _, name := range []string{"argocd/a", "argocd/b"} {
		require.NoError(t, old.Client.Create(t.Context(), newApplication(name, namespaceResource("shared"))))
	}
	state := startGuard(t, agentAccount(t, old), guard.ModeEnforce).await(t, admission.ReasonUnsupported)
	assert.True(t, state.Ready)
	assert.Equal(t, metav1.ConditionFalse, state.Condition.Status)
	assert.Contains(t, state.Condition.Message, "not in force: this cluster does not serve ValidatingAdmissionPolicy")
	assert.Equal(t, []v1alpha1.SharedNamespace{{Name: "shared", Applications: []string{"argocd/a", "argocd/b"}}}, state.Shared)
}
