package foreign

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds of this package.
var (
	ApplicationKind        = schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Application"}
	ApplicationSetKind     = schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "ApplicationSet"}
	PlacementKind          = schema.GroupVersionKind{Group: "cluster.open-cluster-management.io", Version: "v1beta1", Kind: "Placement"}
	DRPlacementControlKind = schema.GroupVersionKind{Group: "ramendr.openshift.io", Version: "v1alpha1", Kind: "DRPlacementControl"}
	HubRestoreKind         = schema.GroupVersionKind{Group: "cluster.open-cluster-management.io", Version: "v1beta1", Kind: "Restore"}
	VeleroRestoreKind      = schema.GroupVersionKind{Group: "velero.io", Version: "v1", Kind: "Restore"}
)

// AddToScheme registers the kinds. It cannot share a scheme with OCM's own Placement.
func AddToScheme(scheme *runtime.Scheme) error {
	register[Application](scheme, ApplicationKind)
	register[ApplicationSet](scheme, ApplicationSetKind)
	register[Placement](scheme, PlacementKind)
	register[DRPlacementControl](scheme, DRPlacementControlKind)
	register[HubRestore](scheme, HubRestoreKind)
	register[VeleroRestore](scheme, VeleroRestoreKind)
	return nil
}

// object is a pointer to one of this package's kinds.
// +kubebuilder:object:generate=false
type object[T any] interface {
	*T
	runtime.Object
	DeepCopyInto(*T)
}

func register[T any, P object[T]](scheme *runtime.Scheme, kind schema.GroupVersionKind) {
	scheme.AddKnownTypeWithName(kind, P(new(T)))
	scheme.AddKnownTypeWithName(kind.GroupVersion().WithKind(kind.Kind+"List"), &list[T, P]{})
	metav1.AddToGroupVersion(scheme, kind.GroupVersion())
}

// +kubebuilder:object:generate=false
type list[T any, P object[T]] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []T `json:"items"`
}

func (l *list[T, P]) DeepCopyObject() runtime.Object {
	out := &list[T, P]{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: make([]T, len(l.Items))}
	for i := range l.Items {
		P(&l.Items[i]).DeepCopyInto(&out.Items[i])
	}
	return out
}
