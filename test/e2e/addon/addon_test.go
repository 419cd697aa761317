// Package addon_test follows one release from helm install to helm uninstall. The manager and the agents
// run from the Deployments that the chart and the add-on deliver, under the rights that those grant.
package addon_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/hub/addon"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/fleet"
)

// sharedNamespace holds west's agent beside a workload.
const sharedNamespace = "platform"

type story struct {
	*fleet.Fleet
	addons     *fleet.Addons
	east, west *fleet.Spoke
	eastAgent  *lab.Service
	leaked     *workv1.ManifestWork
}

func TestTheLifeOfARelease(t *testing.T) {
	f, err := fleet.Start(t.Context(), lab.For(t), fleet.Options{
		Clusters: []string{"east", "west"},
		Hub:      lab.ClusterOptions{Audit: true, Controllers: fleet.AddonControllers},
	})
	require.NoError(t, err)
	s := &story{Fleet: f, east: f.Spoke("east"), west: f.Spoke("west")}
	s.addons, err = f.StartAddons(t.Context())
	require.NoError(t, err)

	_ = t.Run("installing deletes nothing", s.install) &&
		t.Run("enabling delivers the agent and starts collection", s.enable) &&
		t.Run("a configuration moves the agent", s.configure) &&
		t.Run("the agent takes up a renewed certificate", s.rotate) &&
		t.Run("disabling removes the agent and stops collection", s.disable) &&
		t.Run("an upgrade adds the hub's own agent", s.upgrade) &&
		t.Run("uninstalling leaves only the workloads and the records", s.uninstall)
}

// leak deploys a set on east and moves it west, which leaves east's work behind.
func (s *story) leak(t *testing.T, name string) *workv1.ManifestWork {
	work, err := s.Deploy(t.Context(), s.NewPreservingSet(name), s.east.Name)
	require.NoError(t, err)
	require.NoError(t, s.Place(t.Context(), name, s.west.Name))
	_, err = s.WaitDeployed(t.Context(), name+"-west")
	require.NoError(t, err)
	return work
}

func (s *story) requireHeld(t *testing.T, work *workv1.ManifestWork) {
	held := func() error {
		return errors.Join(s.OrphanIs(t.Context(), work, v1alpha1.PhaseHeld, v1alpha1.ReasonAddonUnavailable), s.Stays(t.Context(), work))
	}
	lab.Eventually(t, "the hold", held)
	lab.Consistently(t, "the hold", 2*time.Second, held)
}

func (s *story) install(t *testing.T) {
	require.NoError(t, s.Hub.InstallChart(t.Context()))
	policy := &v1alpha1.CollectionPolicy{}
	lab.Eventually(t, "the manager to create its policy", func() error {
		_, err := s.addons.Kubelets[s.Hub.Name].Service(lab.ManagerNamespace, lab.ManagerBinary)
		return errors.Join(err, s.Hub.Client.Get(t.Context(), client.ObjectKey{Name: v1alpha1.PolicyName}, policy))
	})
	// Without a grace, only a hold keeps an orphan.
	hasty := policy.DeepCopy()
	hasty.Spec.MovedGracePeriod = &metav1.Duration{}
	require.NoError(t, s.Hub.Client.Patch(t.Context(), hasty, client.MergeFrom(policy)))

	s.leaked = s.leak(t, "shop")
	s.requireHeld(t, s.leaked)
}

func (s *story) waitReported(t *testing.T, cluster string, conditions ...string) {
	lab.Eventually(t, "the report of "+cluster, func() error {
		report := &v1alpha1.ClusterReport{}
		err := s.Hub.Client.Get(t.Context(), client.ObjectKey{Namespace: cluster, Name: v1alpha1.ReportName}, report)
		for _, condition := range conditions {
			if !meta.IsStatusConditionTrue(report.Status.Conditions, condition) {
				return errors.Join(err, fmt.Errorf("%s is not true in %v", condition, report.Status.Conditions))
			}
		}
		return err
	})
}

func (s *story) enable(t *testing.T) {
	var err error
	s.eastAgent, err = s.addons.Enable(t.Context(), fleet.Addon(s.east.Name))
	require.NoError(t, err)
	require.Error(t, noPolicy(t, s.east.Cluster), "the guard is installed before the add-on is available")
	s.waitReported(t, s.east.Name, v1alpha1.ReportAgentReporting, v1alpha1.ReportGuardInForce, v1alpha1.ReportNoLeftovers)
	lab.Eventually(t, "the collection", func() error {
		return s.OrphanIs(t.Context(), s.leaked, v1alpha1.PhaseCollected, v1alpha1.ReasonMoved)
	})
	require.NoError(t, s.Hub.Gone(t.Context(), s.leaked))
	require.NotContains(t, s.eastAgent.Log(), "is forbidden")
}

func (s *story) configure(t *testing.T) {
	ctx := t.Context()
	require.NoError(t, s.west.CreateNamespaces(ctx, sharedNamespace))
	require.NoError(t, s.west.Client.Create(ctx, fleet.Workload(sharedNamespace)))

	// Every setting is given, so that the real agent must accept each flag.
	config := &addonv1alpha1.AddOnDeploymentConfig{ObjectMeta: metav1.ObjectMeta{Namespace: s.west.Name, Name: "own"}}
	config.Spec.AgentInstallNamespace = sharedNamespace
	for name, value := range map[string]string{
		"guard": "enforce", "readClusterSecrets": "true", "repairShards": "true", "argoCDNamespaces": fleet.Namespace, "logLevel": "debug",
		"staleMargin": "2m", "operationStuckAfter": "1h", "teardownStuckAfter": "5m", "shardInterval": "2s", "scrapeTimeout": "20s",
	} {
		config.Spec.CustomizedVariables = append(config.Spec.CustomizedVariables, addonv1alpha1.CustomizedVariable{Name: name, Value: value})
	}
	require.NoError(t, s.Hub.Client.Create(ctx, config))
	enabled := fleet.Addon(s.west.Name)
	enabled.Spec.Configs = []addonv1alpha1.AddOnConfig{{
		ConfigGroupResource: addonv1alpha1.ConfigGroupResource{Group: addonv1alpha1.GroupName, Resource: "addondeploymentconfigs"},
		ConfigReferent:      addonv1alpha1.ConfigReferent{Namespace: config.Namespace, Name: config.Name},
	}}
	agent, err := s.addons.Enable(ctx, enabled)
	require.NoError(t, err)
	require.Equal(t, "system:serviceaccount:platform:gitops-gc-agent", agent.Identity.Username)
	s.waitReported(t, s.west.Name, v1alpha1.ReportGuardInForce, v1alpha1.ReportApplicationsFresh, v1alpha1.ReportShardsHealthy)
	require.NoError(t, agent.Identity.Client.List(ctx, &corev1.SecretList{}, client.InNamespace(fleet.Namespace)))
	require.ErrorContains(t, agent.Identity.Client.List(ctx, &corev1.SecretList{}), "forbidden")
}

func (s *story) rotate(t *testing.T) {
	ctx := t.Context()
	key := client.ObjectKey{Namespace: lab.AgentNamespace, Name: "gitops-gc-hub-kubeconfig"}
	old, renewed := &corev1.Secret{}, &corev1.Secret{}
	require.NoError(t, s.east.Client.Get(ctx, key, old))
	require.NoError(t, s.east.Client.Delete(ctx, old))
	lab.Eventually(t, "a new certificate", func() error {
		if err := s.east.Client.Get(ctx, key, renewed); err != nil {
			return err
		}
		if certificate := renewed.Data[corev1.TLSCertKey]; len(certificate) == 0 || bytes.Equal(certificate, old.Data[corev1.TLSCertKey]) {
			return errors.New("the Secret has none")
		}
		return nil
	})
	block, _ := pem.Decode(renewed.Data[corev1.TLSCertKey])
	credential := fmt.Sprintf("X509SHA256=%x", sha256.Sum256(block.Bytes))

	// client-go drops a connection with an old certificate within five minutes. A restart is quicker.
	// The pause lets the kubelet stand-in write the files first.
	lab.Consistently(t, "the agent", 2*time.Second, s.eastAgent.Alive)
	require.NoError(t, s.Hub.RestartAPIServer(ctx))
	require.NoError(t, s.east.Client.Create(ctx, s.east.ArgoCD.NewApplication("news", fleet.WorkloadFolder)))
	lab.Eventually(t, "a report written with it", func() error {
		requests, err := s.Hub.Requests(addon.Subject(s.east.Name).User, time.Time{})
		if !slices.ContainsFunc(requests, func(r lab.Request) bool { return r.Credential == credential && r.IsWrite() && r.Code == 200 }) {
			return errors.Join(err, errors.New("the audit log has none"))
		}
		return nil
	})
	require.NoError(t, s.eastAgent.Alive(), "the same process must have done it")
}

func (s *story) disable(t *testing.T) {
	require.NoError(t, s.Hub.Client.Delete(t.Context(), fleet.Addon(s.east.Name)))
	lab.Eventually(t, "east's agent to go", func() error { return s.agentGone(t, s.east, lab.AgentNamespace) })
	s.leaked = s.leak(t, "blog")
	s.requireHeld(t, s.leaked)
}

func (s *story) upgrade(t *testing.T) {
	require.NoError(t, s.Hub.InstallChart(t.Context(), "hubAgent.enabled=true"))
	s.waitReported(t, lab.ManagerNamespace, v1alpha1.ReportAgentReporting)
	require.Error(t, noPolicy(t, s.Hub), "the hub has its teardown policy")
}

func (s *story) uninstall(t *testing.T) {
	ctx := t.Context()
	_, err := s.Hub.Helm(ctx, "uninstall", lab.Release, "--namespace", lab.ManagerNamespace)
	require.NoError(t, err)
	lab.Eventually(t, "everything to go", func() error { return errors.Join(s.agentGone(t, s.west, sharedNamespace), noPolicy(t, s.Hub)) })

	namespace := &corev1.Namespace{}
	require.NoError(t, s.west.Client.Get(ctx, client.ObjectKey{Name: sharedNamespace}, namespace))
	require.Nil(t, namespace.DeletionTimestamp)
	require.NoError(t, errors.Join(
		s.west.Runs(ctx, sharedNamespace), s.west.Runs(ctx, "shop"), s.west.Runs(ctx, "blog"), s.east.Runs(ctx, "blog"), s.Stays(ctx, s.leaked)))

	records := &v1alpha1.OrphanList{}
	require.NoError(t, s.Hub.Client.List(ctx, records))
	require.True(t, slices.ContainsFunc(records.Items, func(o v1alpha1.Orphan) bool { return o.Spec.Saved != nil }), "the saved copy stays")
	for _, record := range records.Items {
		require.Empty(t, record.Finalizers)
	}
}

func (s *story) agentGone(t *testing.T, spoke *fleet.Spoke, namespace string) error {
	ctx := t.Context()
	onHub := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: spoke.Name, Name: name} }
	return errors.Join(
		s.Hub.Gone(ctx, fleet.Addon(spoke.Name)),
		s.Hub.Gone(ctx, &workv1.ManifestWork{ObjectMeta: onHub("addon-gitops-gc-deploy-0")}),
		s.Hub.Gone(ctx, &rbacv1.RoleBinding{ObjectMeta: onHub(addon.ReporterRole)}),
		s.Hub.Gone(ctx, &v1alpha1.ClusterReport{ObjectMeta: onHub(v1alpha1.ReportName)}),
		spoke.Gone(ctx, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: lab.AgentBinary}}),
		spoke.Gone(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: lab.AgentBinary}}),
		noPolicy(t, spoke.Cluster),
	)
}

func noPolicy(t *testing.T, cluster *lab.Cluster) error {
	policies, bindings := &admissionv1.ValidatingAdmissionPolicyList{}, &admissionv1.ValidatingAdmissionPolicyBindingList{}
	require.NoError(t, errors.Join(cluster.Client.List(t.Context(), policies), cluster.Client.List(t.Context(), bindings)))
	if len(policies.Items)+len(bindings.Items) > 0 {
		return fmt.Errorf("%s has %d admission policies and %d bindings", cluster.Name, len(policies.Items), len(bindings.Items))
	}
	return nil
}
