package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/stage"
)

// realPolicyEnv names a folder with upstream's governance-policy-propagator and
// config-policy-controller, and their CRDs under policy-crds/.
const realPolicyEnv = "GITOPS_GC_LAB_REAL_POLICY"

const policyAPI = "policy.open-cluster-management.io/v1"

type policy struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		HubTemplateOptions struct{ ServiceAccountName string }
		Templates          []struct{ ObjectDefinition *unstructured.Unstructured } `json:"policy-templates"`
	}
}

func (s *scene) apply(to *lab.Cluster, object *unstructured.Unstructured) error {
	return to.Client.Apply(s.ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("lab"), client.ForceOwnership)
}

func (s *scene) get(from *lab.Identity, apiVersion, kind, namespace, name string) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(apiVersion)
	object.SetKind(kind)
	return object, from.Client.Get(s.ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)
}

// standInJudge resolves a Policy's hub templates as the propagator does, with the rights of its
// account, and takes any object that is then asked for as missing.
func (s *scene) standInJudge(chart []*unstructured.Unstructured) judge {
	for _, object := range chart {
		if object.GetName() == "gitops-gc-policies" {
			s.must(s.apply(cluster, object))
		}
	}
	reader, err := cluster.ServiceAccount(s.ctx, lab.ManagerNamespace, "gitops-gc-policies")
	s.must(err)
	lookup := func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		object, err := s.get(reader, apiVersion, kind, namespace, name)
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		return object.Object, nil
	}
	return func(name, clusterName string) (string, error) {
		var root policy
		find(s.T, chart, "Policy", name, &root)
		if root.Spec.HubTemplateOptions.ServiceAccountName != "gitops-gc-policies" {
			return "", errors.New("its templates have no account")
		}
		source, err := yaml.Marshal(root.Spec.Templates[0].ObjectDefinition)
		s.must(err)
		parsed, err := template.New(name).Delims("{{hub", "hub}}").Funcs(sprig.FuncMap()).Funcs(template.FuncMap{"lookup": lookup}).Parse(string(source))
		s.must(err)
		var text strings.Builder
		if err := parsed.Execute(&text, map[string]any{"ManagedClusterName": clusterName, "PolicyMetadata": map[string]string{"namespace": root.Namespace}}); err != nil {
			return "", err
		}
		var resolved struct {
			Spec struct {
				CustomMessage struct{ Compliant, Noncompliant string }
				Raw           string `json:"object-templates-raw"`
			}
		}
		s.must(yaml.Unmarshal([]byte(text.String()), &resolved))
		var wanted []json.RawMessage
		s.must(yaml.Unmarshal([]byte(resolved.Spec.Raw), &wanted))
		if len(wanted) > 0 {
			return "NonCompliant; " + resolved.Spec.CustomMessage.Noncompliant, nil
		}
		return "Compliant; " + resolved.Spec.CustomMessage.Compliant, nil
	}
}

// realJudge runs the real propagator, and the real config-policy-controller on the hub and on a second
// cluster. The test stands in for the scheduler, and for the add-on that copies templates to a cluster.
func (s *scene) realJudge(folder string, chart []*unstructured.Unstructured) judge {
	l := lab.For(s.T)
	spoke, err := l.StartCluster(s.ctx, lab.ClusterOptions{Name: "east"})
	s.must(err)
	s.must(hub.Cluster(s.ctx, "local-cluster"))
	clusters := map[string]*lab.Cluster{"east": spoke, "local-cluster": cluster}
	quiet := []string{"--leader-elect=false", "--metrics-bind-address=0", "--health-probe-bind-address=0"}
	for name, c := range clusters {
		_, err := envtest.InstallCRDs(c.Config, envtest.CRDInstallOptions{Paths: []string{filepath.Join(folder, "policy-crds")}, ErrorIfPathMissing: true, MaxTime: lab.Timeout})
		s.must(err)
		s.must(c.CreateNamespaces(s.ctx, name))
		_, err = l.Start(lab.Command{
			Path: filepath.Join(folder, "config-policy-controller"), Args: append([]string{"controller", "--cluster-name=" + name}, quiet...),
			Env: []string{"WATCH_NAMESPACE=" + name, "OSDK_FORCE_RUN_MODE=local"}, Kubeconfig: c.Kubeconfig,
		})
		s.must(err)
	}
	_, err = l.Start(lab.Command{
		Path: filepath.Join(folder, "governance-policy-propagator"), Args: append([]string{"--enable-webhooks=false"}, quiet...),
		Env: []string{"WATCH_NAMESPACE="}, Kubeconfig: cluster.Kubeconfig,
	})
	s.must(err)

	example, err := lab.Decode(read(s.T, "manifests/policies/examples/enable-addon.yaml"))
	s.must(err)
	for _, object := range slices.Concat(chart, example) {
		if object.GetName() == "gitops-gc-policies" || slices.Contains([]string{"Policy", "Placement", "PlacementBinding", "ManagedClusterSetBinding"}, object.GetKind()) {
			s.must(s.apply(cluster, object))
		}
	}
	for placement, on := range map[string]string{"gitops-gc-clusters": "east", "gitops-gc-hub": "local-cluster", "gitops-gc-enable": "local-cluster"} {
		s.must(hub.Place(s.ctx, lab.ManagerNamespace, placement, on))
	}

	verdict := func(name, clusterName string) (string, error) {
		replica, err := s.get(hub.Identity, policyAPI, "Policy", clusterName, lab.ManagerNamespace+"."+name)
		if err != nil {
			return "", err
		}
		var resolved policy
		find(s.T, []*unstructured.Unstructured{replica}, "Policy", replica.GetName(), &resolved)
		definition := resolved.Spec.Templates[0].ObjectDefinition
		if failure := definition.GetAnnotations()["policy.open-cluster-management.io/hub-templates-error"]; failure != "" {
			return "", errors.New(failure)
		}
		definition.SetNamespace(clusterName)
		if err := s.apply(clusters[clusterName], definition); err != nil {
			return "", err
		}
		var judged struct {
			Status struct {
				LastEvaluatedGeneration int64
				History                 []struct{ Message string }
			}
		}
		find(s.T, []*unstructured.Unstructured{definition}, "ConfigurationPolicy", definition.GetName(), &judged)
		if judged.Status.LastEvaluatedGeneration != definition.GetGeneration() || len(judged.Status.History) == 0 {
			return "", fmt.Errorf("%s is not evaluated yet", name)
		}
		return judged.Status.History[0].Message, nil
	}
	s.enablesByPolicy(verdict)
	return verdict
}

// enablesByPolicy tries the example, which only the real controller can enforce.
func (s *scene) enablesByPolicy(verdict judge) {
	s.must(hub.Cluster(s.ctx, "labelled"))
	label := func(value string) {
		s.must(hub.Client.Patch(s.ctx, &clusterv1.ManagedCluster{Name: "labelled"},
			client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{"gitops-gc":%s}}}`, value))))
	}
	lab.Eventually(s, "the example to run", func() error {
		text, err := verdict("gitops-gc-enable", "local-cluster")
		if err == nil && !strings.HasPrefix(text, "Compliant") {
			err = errors.New(text)
		}
		return err
	})
	addon := stage.Addon("labelled")
	s.must(hub.Gone(s.ctx, addon))
	label(`"enabled"`)
	lab.Eventually(s, "the add-on", func() error { return hub.Client.Get(s.ctx, client.ObjectKeyFromObject(addon), addon) })
	label("null")
	lab.Eventually(s, "the add-on to go", func() error { return hub.Gone(s.ctx, addon) })
	s.must(hub.Client.Get(s.ctx, client.ObjectKeyFromObject(stage.Addon("east")), addon))
}
