package addon_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/hub/addon"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/standin"
)

func report(cluster string) *v1alpha1.ClusterReport {
	return &v1alpha1.ClusterReport{ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: v1alpha1.ReportName}}
}

func binding(cluster string) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: addon.ReporterRole}}
}

func writeReport(t *testing.T, as client.Client, cluster string) error {
	return as.Status().Patch(t.Context(), report(cluster), client.RawPatch(types.MergePatchType, []byte(`{"status":{"totals":{"applications":3}}}`)))
}

// register gets a certificate as a cluster's registration agent does, and returns a client that uses it.
func register(t *testing.T, cluster string) client.Client {
	t.Helper()
	delivered(t, hub, cluster, nil)
	requester, err := standin.RegistrationIdentity(hub, cluster)
	require.NoError(t, err)
	csr, key, err := standin.NewAddonRequest(cluster, v1alpha1.AddonName, addon.Subject(cluster))
	require.NoError(t, err)
	require.NoError(t, requester.Client.Create(t.Context(), csr))

	config := rest.AnonymousClientConfig(hub.Config)
	config.KeyData = key
	config.CertData, err = hub.WaitIssued(t.Context(), csr)
	require.NoError(t, err)
	agent, err := client.New(config, client.Options{Scheme: lab.Scheme})
	require.NoError(t, err)
	lab.Eventually(t, "the agent's right to its report", func() error { return writeReport(t, agent, cluster) })
	return agent
}

func TestAnAgentWritesItsOwnReportAndNothingElse(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	enable(t, hub, "cluster1")
	enable(t, hub, "cluster10")
	agents := map[string]client.Client{"cluster1": register(t, "cluster1"), "cluster10": register(t, "cluster10")}

	for own, other := range map[string]string{"cluster1": "cluster10", "cluster10": "cluster1"} {
		agent := agents[own]
		for what, err := range map[string]error{
			"write the other's report":  writeReport(t, agent, other),
			"create the other's report": agent.Create(ctx, report(other)),
			"read the other's report":   agent.Get(ctx, client.ObjectKeyFromObject(report(other)), report(other)),
			"list every report":         agent.List(ctx, &v1alpha1.ClusterReportList{}),
			"delete its own report":     agent.Delete(ctx, report(own)),
			"list its works":            agent.List(ctx, &workv1.ManifestWorkList{}, client.InNamespace(own)),
			"list its Orphans":          agent.List(ctx, &v1alpha1.OrphanList{}, client.InNamespace(own)),
			"list its Secrets":          agent.List(ctx, &corev1.SecretList{}, client.InNamespace(own)),
		} {
			require.True(t, apierrors.IsForbidden(err), "%s may %s: %v", own, what, err)
		}
		second := report(own)
		second.Name = "second"
		require.Error(t, agent.Create(ctx, second))
	}

	t.Run("a renewal is approved", func(t *testing.T) { register(t, "cluster1") })

	t.Run("cluster10 cannot ask for cluster1's certificate", func(t *testing.T) {
		requester, err := standin.RegistrationIdentity(hub, "cluster10")
		require.NoError(t, err)
		csr, _, err := standin.NewAddonRequest("cluster1", v1alpha1.AddonName, addon.Subject("cluster1"))
		require.NoError(t, err)
		require.NoError(t, requester.Client.Create(ctx, csr))
		lab.Eventually(t, "the refusal", func() error { return logged(manager, csr.Name) })
		require.NoError(t, hub.Client.Get(ctx, client.ObjectKeyFromObject(csr), csr))
		require.Empty(t, csr.Status.Conditions)
	})
}

func logged(service *lab.Service, text string) error {
	if !strings.Contains(service.Log(), text) {
		return errors.Join(fmt.Errorf("the log does not say %q", text), service.Alive())
	}
	return nil
}

func TestDisablingRevokesOneCluster(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	leaving := enable(t, hub, "leaving")
	enable(t, hub, "staying")
	left, stays := register(t, "leaving"), register(t, "staying")

	require.NoError(t, hub.Client.Delete(ctx, leaving))
	lab.Eventually(t, "the add-on's objects to go", func() error {
		if err := left.Create(ctx, report("leaving"), client.DryRunAll); !apierrors.IsForbidden(err) {
			return errors.New("the agent still has its right")
		}
		return errors.Join(hub.Gone(ctx, agentWork("leaving")), hub.Gone(ctx, binding("leaving")), hub.Gone(ctx, report("leaving")))
	})
	require.NoError(t, writeReport(t, stays, "staying"))
	delivered(t, hub, "staying", nil)
}

func TestTheBindingIsRestored(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	enable(t, hub, "restored")
	delivered(t, hub, "restored", nil)
	onlyTheAgent := func() error {
		live := binding("restored")
		if err := hub.Client.Get(ctx, client.ObjectKeyFromObject(live), live); err != nil {
			return err
		}
		if len(live.Subjects) != 1 || live.Subjects[0].Name != addon.Subject("restored").User {
			return fmt.Errorf("it binds %v", live.Subjects)
		}
		return nil
	}
	require.NoError(t, hub.Client.Patch(ctx, binding("restored"), client.RawPatch(types.MergePatchType, []byte(`{"subjects":[{"kind":"Group","name":"others"}]}`))))
	lab.Eventually(t, "the edit to be undone", onlyTheAgent)
	require.NoError(t, hub.Client.Delete(ctx, binding("restored")))
	lab.Eventually(t, "the binding to return", onlyTheAgent)
}

// This test is not parallel, so nothing else changes the hub meanwhile.
func TestAnEventThatChangesNothingMakesNoRequest(t *testing.T) {
	ctx := t.Context()
	enabled := enable(t, hub, "idle")
	delivered(t, hub, "idle", nil)
	noise := func(since time.Time) error {
		requests, err := hub.Requests(manager.Identity.Username, since)
		for _, request := range requests {
			// The collector and the fleet summary have tests of their own.
			if request.Verb != "watch" && request.Resource != "leases" && request.Resource != "collectionpolicies" {
				return fmt.Errorf("the manager asked %s", request)
			}
		}
		return err
	}
	lab.Quiet(t, 2*time.Second, func() {
		note := time.Now().String()
		require.NoError(t, hub.Annotate(ctx, enabled, "example.com/note", note))
		require.NoError(t, hub.Annotate(ctx, binding("idle"), "example.com/note", note))
	}, noise)
}
