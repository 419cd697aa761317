package agent

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/agentlab"
)

func awaitLease(t *testing.T, cluster *lab.Cluster, namespace string) {
	t.Helper()
	lab.Eventually(t, "the add-on's lease", func() error {
		return cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: v1alpha1.AddonName}, &coordinationv1.Lease{})
	})
}

func TestFromNoArgoCDToBadReplies(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	agent, report, err := startAgent(ctx, bare, "bare", "--scrape-timeout=500ms", "--guard=off")
	require.NoError(t, err)
	await(t, report,
		agentlab.Condition(v1alpha1.ReportAgentReporting, "True", ""),
		agentlab.Condition(v1alpha1.ReportApplicationsFresh, "Unknown", "NoArgoCD: The cluster does not serve"),
		agentlab.Condition(v1alpha1.ReportShardsHealthy, "Unknown", "NoArgoCD"))
	awaitLease(t, bare, lab.AgentNamespace)

	t.Log("Argo CD is installed later.")
	require.NoError(t, bare.InstallCRDs(ctx, lab.ArgoCDCRDs))
	replica := start(t, bare, agentlab.Controller{Namespace: "argocd", Replicas: 1})[0]
	app := agentlab.NewApplication("argocd", "shop", time.Minute)
	replica.Claim(app)
	create(t, bare, app)
	await(t, report, agentlab.State("argocd", "shop", v1alpha1.StateFresh), agentlab.Healthy)

	t.Log("A healthy reconcile is no change.")
	reporter, err := reporterOf(ctx, "bare")
	require.NoError(t, err)
	lab.Quiet(t, 2*time.Second, func() {
		app.Status.ReconciledAt = new(metav1.Now())
		require.NoError(t, bare.Client.Update(ctx, app))
	}, func(since time.Time) error {
		toHub, hubErr := shared.Requests(reporter.Username, since)
		toSpoke, spokeErr := bare.Requests(agent.Identity.Username, since)
		for _, request := range append(toHub, toSpoke...) {
			// This cluster does not serve AppliedManifestWorks, so they are asked for again, with a back-off.
			if request.Verb != "watch" && request.Resource != "leases" && request.Resource != "appliedmanifestworks" {
				return fmt.Errorf("the agent asked %s", request)
			}
		}
		return errors.Join(hubErr, spokeErr)
	})

	t.Log("A bad reply gives Unknown with the cause, and no finding.")
	for cause, handler := range map[string]http.HandlerFunc{
		"garbled":           func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>\n") },
		"no complete reply": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		replica.Answer(handler)
		await(t, report, agentlab.Condition(v1alpha1.ReportShardsHealthy, "Unknown", cause), agentlab.Faults("argocd"))
	}
	metrics, err := lab.HTTPGet(ctx, agent.MetricsURL)
	require.NoError(t, err)
	assert.Contains(t, metrics, `gitopsgc_agent_applications{state="Fresh"} 1`)
	assert.Contains(t, metrics, `gitopsgc_agent_condition{status="Unknown",type="ShardsHealthy"} 1`)
	assert.NoError(t, agent.Stop(), "a clean shutdown")
}

func TestWithoutItsRightsItIsNeitherReadyNorAvailable(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	const name = "rightless"
	reporter, err := reporterOf(ctx, name)
	require.NoError(t, err)
	identity, err := shared.ServiceAccount(ctx, name, "agent")
	require.NoError(t, err)
	create(t, shared, &rbacv1.ClusterRole{Name: name, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"", "apps", "coordination.k8s.io", "work.open-cluster-management.io"}, Resources: []string{"*"}, Verbs: []string{"*"}},
	}})
	require.NoError(t, shared.Grant(ctx, identity, name))
	agent, err := shared.StartAgent(ctx, lab.AgentOptions{Identity: identity, Namespace: name, HubKubeconfig: reporter.Kubeconfig, ClusterName: name})
	require.NoError(t, err)
	defer agent.Kill()

	await(t, agentlab.Report{Hub: shared, Cluster: name},
		agentlab.Condition(v1alpha1.ReportAgentReporting, "Unknown", `cannot list resource "applications"`),
		agentlab.Condition(v1alpha1.ReportApplicationsFresh, "Unknown", "Unreadable"),
		agentlab.Condition(v1alpha1.ReportGuardInForce, "Unknown", "Unreadable"))
	_, err = lab.HTTPGet(ctx, agent.ProbeURL+"/readyz")
	require.Error(t, err)
	_, err = lab.HTTPGet(ctx, agent.ProbeURL+"/healthz")
	require.NoError(t, err)
	assert.NoError(t, shared.Gone(ctx, &coordinationv1.Lease{Namespace: name, Name: v1alpha1.AddonName}))
}

func TestTheLeaseFollowsTheGuard(t *testing.T) {
	t.Parallel()
	shared.NeedAdmissionPolicies(t)
	start(t, shared, agentlab.Controller{Namespace: "guarded", Replicas: 1})
	await(t, report, agentlab.Condition(v1alpha1.ReportGuardInForce, "True", ""))
	awaitLease(t, shared, lab.AgentNamespace)
}

func TestBadFlags(t *testing.T) {
	t.Parallel()
	path, err := lab.Binary(lab.AgentBinary)
	require.NoError(t, err)
	empty := filepath.Join(t.TempDir(), "empty")
	require.NoError(t, os.WriteFile(empty, nil, 0o600))
	for args, want := range map[string]string{
		"--namespace=a":                              "--cluster-name is required",
		"--cluster-name=a/b":                         `--cluster-name "a/b"`,
		"--cluster-name=a --heartbeat=1h":            "--heartbeat must be at most",
		"--cluster-name=a --hub-kubeconfig=" + empty: "reading --hub-kubeconfig",
	} {
		_, err := shared.Lab.Run(t.Context(), lab.Command{Path: path, Args: append(strings.Fields(args), "--kubeconfig="+shared.Kubeconfig)})
		assert.ErrorContains(t, err, want)
	}
	out, err := shared.Lab.Run(t.Context(), lab.Command{Path: path, Args: []string{"--version"}})
	require.NoError(t, err)
	assert.Regexp(t, `^gitops-gc-agent \S+\n$`, out)
}
