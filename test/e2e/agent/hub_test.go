package agent

import (
	"fmt"
	"os"
	"testing"
	"time"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	eventsv1 "k8s.io/api/events/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/agent/shards"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/agentlab"
)

const hubName = "local-cluster"

func hubReport() agentlab.Report { return agentlab.Report{Hub: f.Hub, Cluster: hubName} }

// startHubAgent runs an agent for the hub's own Argo CD, with the rights of the settings that it names.
func startHubAgent(t *testing.T, args []string, settings ...addonv1alpha1.CustomizedVariable) *lab.Service {
	ctx := t.Context()
	require.NoError(t, f.Hub.CreateNamespaces(ctx, hubName))
	reporter, err := f.Hub.ReporterAccount(ctx, hubName)
	require.NoError(t, err)
	identity, err := f.Hub.AgentAccount(ctx, lab.AgentNamespace, settings...)
	require.NoError(t, err)
	agent, err := f.Hub.StartAgent(ctx, lab.AgentOptions{Identity: identity, Args: args, HubKubeconfig: reporter.Kubeconfig, ClusterName: hubName})
	require.NoError(t, err)
	t.Cleanup(agent.Kill)
	return agent
}

// A cluster Secret that starts out malformed loses its shard before Argo CD 3.6, and not since.
func TestTheHubsOwnArgoCDAfterAMalformedClusterSecret(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	// The faulty controller meets the agent's real rhythm, to show how long the hub takes to know.
	faulty, args := os.Getenv(faultyControllerEnv) != "", quickAgent
	if faulty {
		args = []string{"--stale-margin=10s"}
	}
	agent := startHubAgent(t, args)
	require.NoError(t, f.Hub.Client.Create(ctx, f.NewApplication("pulled", "east-not-placed")))
	await(t, hubReport(), agentlab.Healthy, agentlab.State(ns, "pulled", v1alpha1.StatePaused))

	secret, app := onShardOne(t, f.ArgoCD, "direct")
	config := secret.Data["config"]
	secret.Data["config"] = []byte("{")
	require.NoError(t, f.Hub.Client.Create(ctx, secret))
	// Nothing shows when the replicas have seen each version of the Secret.
	time.Sleep(2 * time.Second)
	secret.Data["config"] = config
	require.NoError(t, f.Hub.Client.Update(ctx, secret))
	time.Sleep(2 * time.Second)
	secret.Labels["touched"] = "true"
	require.NoError(t, f.Hub.Client.Update(ctx, secret))
	time.Sleep(2 * time.Second)
	require.NoError(t, f.Hub.Client.Create(ctx, app))

	if faulty {
		created := time.Now()
		finding := await(t, hubReport(), agentlab.Faults(ns, v1alpha1.ShardUnowned)).Shards[0]
		t.Logf("after %s the hub has: %+v", time.Since(created).Round(time.Second), finding)
		assert.Equal(t, app.Spec.Destination.Server, finding.Destination)
		t.Log(agentlab.Application(await(t, hubReport(), agentlab.Condition(v1alpha1.ReportApplicationsFresh, "False", "argocd/direct")), ns, "direct"))
		require.NoError(t, agent.Stop())
		repair(t)
	}
	lab.Eventually(t, "direct to be green", func() error { return f.ArgoCD.Green(ctx, "direct") })
	await(t, hubReport(), agentlab.Healthy, agentlab.State(ns, "direct", v1alpha1.StateFresh))
}

func repair(t *testing.T) {
	startHubAgent(t, []string{"--stale-margin=10s", "--repair-shards", "--read-cluster-secrets"},
		addonv1alpha1.CustomizedVariable{Name: "repairShards", Value: "true"}, addonv1alpha1.CustomizedVariable{Name: "readClusterSecrets", Value: "true"})
	lab.Eventually(t, "the repair", func() error {
		var events eventsv1.EventList
		require.NoError(t, f.Hub.Client.List(t.Context(), &events, client.InNamespace(ns), client.MatchingFields{"reason": shards.ReasonRepaired}))
		if len(events.Items) == 0 {
			return fmt.Errorf("there is no Event %s", shards.ReasonRepaired)
		}
		return f.Hub.Gone(t.Context(), &argov1.Application{Namespace: ns, Name: shards.PlaceholderName})
	})
}
