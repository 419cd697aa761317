package addon

import (
	"context"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metav1apply "k8s.io/client-go/applyconfigurations/meta/v1"
	rbacv1apply "k8s.io/client-go/applyconfigurations/rbac/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// ReporterRole names the chart's ClusterRole for agents, and its binding in each cluster's namespace.
const ReporterRole = "gitops-gc-reporter"

// reporter is the one identity that may write a cluster's report. It is computed, never read from
// the add-on's status, which the cluster can write.
func reporter(addon *addonv1alpha1.ManagedClusterAddOn) rbacv1.Subject {
	if addon.Status.KubeClientDriver == "token" {
		return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: addon.Namespace, Name: v1alpha1.AddonName + "-agent"}
	}
	return rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: Subject(addon.Namespace).User}
}

// grant lets a cluster's agent write its report. The add-on owns both the right and the report, so
// disabling it revokes the one and removes the other, which would otherwise read as a silent agent.
func (h *hub) grant(ctx context.Context, cluster *clusterv1.ManagedCluster, addon *addonv1alpha1.ManagedClusterAddOn) error {
	if cluster.DeletionTimestamp != nil || addon.DeletionTimestamp != nil {
		return nil
	}
	who := reporter(addon)
	binding, err := h.kube.Rbac().V1().RoleBindings().Lister().RoleBindings(cluster.Name).Get(ReporterRole)
	if err == nil && slices.Equal(binding.Subjects, []rbacv1.Subject{who}) &&
		slices.ContainsFunc(binding.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == addon.UID }) {
		return nil
	}

	// The binding comes last, because it is what marks both as done.
	owner := metav1.OwnerReference{APIVersion: addonv1alpha1.GroupVersion.String(), Kind: "ManagedClusterAddOn", Name: addon.Name, UID: addon.UID}
	options := metav1.ApplyOptions{FieldManager: "gitops-gc-addon", Force: true}
	report := &unstructured.Unstructured{}
	report.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("ClusterReport"))
	report.SetName(v1alpha1.ReportName)
	report.SetOwnerReferences([]metav1.OwnerReference{owner})
	reports := h.dynamicClient.Resource(v1alpha1.GroupVersion.WithResource("clusterreports")).Namespace(cluster.Name)
	if _, err := reports.Apply(ctx, v1alpha1.ReportName, report, options); err != nil {
		return fmt.Errorf("applying the ClusterReport: %w", err)
	}
	if _, err := h.kubeClient.RbacV1().RoleBindings(cluster.Name).Apply(ctx, rbacv1apply.RoleBinding(ReporterRole, cluster.Name).
		WithOwnerReferences(metav1apply.OwnerReference().WithAPIVersion(owner.APIVersion).WithKind(owner.Kind).WithName(owner.Name).WithUID(owner.UID)).
		WithRoleRef(rbacv1apply.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("ClusterRole").WithName(ReporterRole)).
		WithSubjects(rbacv1apply.Subject().WithAPIGroup(who.APIGroup).WithKind(who.Kind).WithNamespace(who.Namespace).WithName(who.Name)),
		options); err != nil {
		return fmt.Errorf("applying RoleBinding %s: %w", ReporterRole, err)
	}
	return nil
}
