// Package v1alpha1 holds the gitops-gc API: its three kinds, its annotations and its reasons.
//
// +kubebuilder:object:generate=true
// +groupName=gitopsgc.open-cluster-management.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Group is the API group, and the prefix of every annotation and label that gitops-gc defines.
const Group = "gitopsgc.open-cluster-management.io"

// Fixed object names.
const (
	// AddonName names the ClusterManagementAddOn and each ManagedClusterAddOn.
	AddonName = "gitops-gc"
	// PolicyName names the only CollectionPolicy.
	PolicyName = "default"
	// ReportName names the ClusterReport in each cluster's namespace.
	ReportName = "gitops-gc"
)

// Annotations and labels that people set.
const (
	// KeepAnnotation on a work, or on its payload Application, forbids collection.
	KeepAnnotation = Group + "/keep"
	// ApprovedAnnotation on a work, set to that work's UID, asks for collection despite a hold.
	ApprovedAnnotation = Group + "/approved"
	// ReleasedAnnotation on a terminating hub Application lets it go.
	ReleasedAnnotation = Group + "/released"
	// WaitForTeardownLabel, set to "true", makes a hub Application without a sync wave wait for its work.
	WaitForTeardownLabel = Group + "/wait-for-teardown"
	// UnguardedLabel, set to "true" on a Namespace, lets Argo CD delete it while Applications use it.
	UnguardedLabel = Group + "/unguarded"
)

// Field managers. The API server stamps each one's writes with its own clock.
const (
	ManagerFieldOwner = "gitops-gc-manager"
	AgentFieldOwner   = "gitops-gc-agent"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: Group, Version: "v1alpha1"}

// AddToScheme registers the API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&CollectionPolicy{}, &CollectionPolicyList{},
		&Orphan{}, &OrphanList{},
		&ClusterReport{}, &ClusterReportList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
