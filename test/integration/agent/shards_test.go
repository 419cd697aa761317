package agent

import (
	"fmt"
	"testing"
	"time"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/agent/shards"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/agentlab"
)

func remoteApplication(namespace, cluster string) *argov1.Application {
	app := agentlab.NewApplication(namespace, cluster, 0)
	app.Spec.Destination.Server = "https://" + cluster + ".example.com"
	return app
}

func TestClaimsAloneFindAnUnownedDestination(t *testing.T) {
	t.Parallel()
	const ns = "sharded"
	east, west, paused := remoteApplication(ns, "east"), remoteApplication(ns, "west"), remoteApplication(ns, "paused")
	paused.Annotations = map[string]string{"argocd.argoproj.io/skip-reconcile": "true"}
	replicas := start(t, shared, agentlab.Controller{Namespace: ns, Replicas: 2})
	replicas[0].Claim(east)
	replicas[1].Claim(east)
	create(t, shared, east, west, paused)
	findings := agentlab.Findings(await(t, report, agentlab.Faults(ns, v1alpha1.ShardUnowned, v1alpha1.ShardDoublyOwned)), ns)
	assert.Equal(t, west.Spec.Destination.Server, findings[0].Destination)
	assert.Contains(t, findings[0].Remedy, "kubectl -n sharded rollout restart statefulset/argocd-application-controller")

	replicas[1].Claim(west)
	await(t, report, agentlab.Faults(ns))

	requests, err := shared.Requests("system:serviceaccount:"+lab.AgentNamespace+":"+lab.AgentBinary, time.Time{})
	require.NoError(t, err)
	require.NotEmpty(t, requests)
	for _, request := range requests {
		assert.False(t, request.Namespace == ns && (request.Resource == "secrets" || request.IsWrite()), "%s without being asked to", request)
	}
}

func TestDynamicDistribution(t *testing.T) {
	t.Parallel()
	const ns = "dynamic"
	replicas := start(t, shared, agentlab.Controller{Namespace: ns, Replicas: 3, Dynamic: true})
	row := func(shard int, pod string, age time.Duration) string {
		return fmt.Sprintf(`{"ShardNumber":%d,"ControllerName":%q,"HeartbeatTime":%q}`, shard, pod, time.Now().Add(-age).UTC().Format(time.RFC3339))
	}
	// The live heartbeat is ahead, so that it outlasts a slow test. A free slot's is null.
	table := "[" + row(0, replicas[2].Pod.Name, -time.Hour) + "," + row(1, replicas[0].Pod.Name, time.Minute) + `,{"ShardNumber":2,"ControllerName":"","HeartbeatTime":null}]`
	create(t, shared, &corev1.ConfigMap{Namespace: ns, Name: "argocd-app-controller-shard-cm", Data: map[string]string{"shardControllerMapping": table}})
	findings := agentlab.Findings(await(t, report, agentlab.Faults(ns, v1alpha1.ShardHeartbeatDead, v1alpha1.ShardDown)), ns)
	assert.Contains(t, findings[0].Remedy, "delete pod "+replicas[0].Pod.Name)
	assert.EqualValues(t, 2, *findings[1].Shard)
}

// The second agent has the optional rights in one namespace only, as docs/agent.md lists them.
func TestExpectedShardAndRepair(t *testing.T) {
	t.Parallel()
	const ns = "repaired"
	ctx := t.Context()
	replicas := start(t, shared, agentlab.Controller{Namespace: ns, Replicas: 2})
	secret := func(cluster string, annotations map[string]string) *corev1.Secret {
		return &corev1.Secret{
			Namespace: ns, Name: cluster, Labels: map[string]string{"argocd.argoproj.io/secret-type": "cluster"}, Annotations: annotations,
			StringData: map[string]string{"name": cluster, "server": "https://" + cluster + ".example.com", "shard": "1"},
		}
	}
	west := remoteApplication(ns, "west")
	create(t, shared, west, secret("west", nil), remoteApplication(ns, "unregistered"),
		remoteApplication(ns, "resting"), secret("resting", map[string]string{"argocd.argoproj.io/skip-reconcile": "true"}))

	identity, err := shared.ServiceAccount(ctx, ns, "agent")
	require.NoError(t, err)
	require.NoError(t, shared.Grant(ctx, identity, lab.AgentBinary))
	create(t, shared,
		&rbacv1.Role{Namespace: ns, Name: "optional", Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"list", "watch"}},
			{APIGroups: []string{"argoproj.io"}, Resources: []string{"applications"}, Verbs: []string{"create"}},
			{APIGroups: []string{"argoproj.io"}, Resources: []string{"applications"}, Verbs: []string{"delete"}, ResourceNames: []string{shards.PlaceholderName}},
		}},
		&rbacv1.RoleBinding{
			Namespace: ns, Name: "optional", RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "optional"},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: identity.Username}},
		})
	placeholders, err := shared.Client.Watch(ctx, &argov1.ApplicationList{}, client.InNamespace(ns), client.MatchingFields{"metadata.name": shards.PlaceholderName})
	require.NoError(t, err)
	defer placeholders.Stop()
	reporter, err := reporterOf(ctx, ns)
	require.NoError(t, err)
	agent, err := shared.StartAgent(ctx, lab.AgentOptions{
		Identity: identity, Namespace: ns, HubKubeconfig: reporter.Kubeconfig, ClusterName: ns,
		Args: []string{"--shard-interval=1500ms", "--read-cluster-secrets", "--repair-shards"},
	})
	require.NoError(t, err)
	defer agent.Kill()

	report := agentlab.Report{Hub: shared, Cluster: ns}
	status := await(t, report, agentlab.Faults(ns, v1alpha1.ShardUnowned), agentlab.State(ns, "resting", v1alpha1.StatePaused))
	assert.EqualValues(t, 1, *agentlab.Findings(status, ns)[0].Shard)
	select {
	case <-placeholders.ResultChan():
		replicas[1].Claim(west)
	case <-time.After(lab.Timeout):
		t.Fatal("no placeholder was created")
	}
	await(t, report, agentlab.Faults(ns))
	lab.Eventually(t, "the end of the repair", func() error {
		var events eventsv1.EventList
		require.NoError(t, shared.Client.List(ctx, &events, client.InNamespace(ns)))
		for _, event := range events.Items {
			if event.Reason == shards.ReasonRepaired && event.Regarding.Kind == "StatefulSet" {
				return shared.Gone(ctx, &argov1.Application{Namespace: ns, Name: shards.PlaceholderName})
			}
		}
		return fmt.Errorf("the Events are %v", events.Items)
	})
}
