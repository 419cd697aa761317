package lab

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/hub/addon"
)

// Release names the lab's Helm release. Nothing pulls Image.
const (
	Release = "gitops-gc"
	Image   = "registry.example.com/gitops-gc"
)

func (c *Cluster) helmChart(ctx context.Context, command, values []string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	args := slices.Concat(command, []string{Release, filepath.Join(root, "charts", "gitops-gc"), "--namespace", ManagerNamespace, "--set", "image.repository=" + Image})
	for _, value := range values {
		args = append(args, "--set", value)
	}
	return c.Helm(ctx, args...)
}

// InstallChart installs or upgrades the chart, with values in the form of --set. It starts no process.
func (c *Cluster) InstallChart(ctx context.Context, values ...string) error {
	// The lab may have made the CRDs and the roles already.
	_, err := c.helmChart(ctx, []string{"upgrade", "--install", "--create-namespace", "--take-ownership"}, values)
	return err
}

// RenderChart returns the chart's objects, with values in the form of --set.
func (c *Cluster) RenderChart(ctx context.Context, values ...string) ([]*unstructured.Unstructured, error) {
	text, err := c.helmChart(ctx, []string{"template", "--kube-version", "1.37.0"}, values)
	if err != nil {
		return nil, err
	}
	return Decode(text)
}

// ChartAccount applies the chart's roles and bindings, and nothing else of it, and returns one of its
// ServiceAccounts: ManagerBinary, or AgentBinary with the value hubAgent.enabled=true.
func (c *Cluster) ChartAccount(ctx context.Context, name string, values ...string) (*Identity, error) {
	objects, err := c.RenderChart(ctx, values...)
	if err != nil {
		return nil, err
	}
	return c.accountWith(ctx, ManagerNamespace, name, objects)
}

// AgentAccount applies the roles and bindings that the add-on delivers with these settings, and returns
// the agent's ServiceAccount.
func (c *Cluster) AgentAccount(ctx context.Context, namespace string, settings ...addonv1alpha1.CustomizedVariable) (*Identity, error) {
	manifests, err := addon.Manifests(&clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: c.Name}}, Image,
		addonv1alpha1.AddOnDeploymentConfigSpec{AgentInstallNamespace: namespace, CustomizedVariables: settings})
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, manifest := range manifests {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(manifest)
		if err != nil {
			return nil, err
		}
		objects = append(objects, &unstructured.Unstructured{Object: content})
	}
	return c.accountWith(ctx, namespace, AgentBinary, objects)
}

// ReporterAccount returns the identity and the rights that the add-on gives a cluster's agent on this hub.
func (c *Cluster) ReporterAccount(ctx context.Context, cluster string) (*Identity, error) {
	if _, err := c.ChartAccount(ctx, ManagerBinary); err != nil {
		return nil, err
	}
	subject := addon.Subject(cluster)
	identity, err := c.User(subject.User, subject.Groups...)
	if err != nil {
		return nil, err
	}
	if err := client.IgnoreAlreadyExists(c.Client.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: addon.ReporterRole},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: addon.ReporterRole},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: subject.User}},
	})); err != nil {
		return nil, err
	}
	return identity, identity.waitForRight(ctx, authorizationv1.ResourceAttributes{
		Namespace: cluster, Verb: "create", Group: "gitopsgc.open-cluster-management.io", Resource: "clusterreports",
	})
}

func (c *Cluster) accountWith(ctx context.Context, namespace, name string, objects []*unstructured.Unstructured) (*Identity, error) {
	identity, err := c.ServiceAccount(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	for _, object := range slices.DeleteFunc(objects, func(o *unstructured.Unstructured) bool { return o.GroupVersionKind().Group != rbacv1.GroupName }) {
		if err := c.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("lab"), client.ForceOwnership); err != nil {
			return nil, fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return identity, identity.waitForRight(ctx, authorizationv1.ResourceAttributes{Verb: "list", Group: "argoproj.io", Resource: "applications"})
}

// waitForRight waits until the API server's authorizer has seen a binding.
func (i *Identity) waitForRight(ctx context.Context, right authorizationv1.ResourceAttributes) error {
	return Wait(ctx, "the rights of "+i.Username, func() error {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}}
		if err := i.Client.Create(ctx, review); err != nil || review.Status.Allowed {
			return err
		}
		return fmt.Errorf("it may not %s %s", right.Verb, right.Resource)
	})
}
