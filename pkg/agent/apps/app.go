// Package apps is the agent's cache of Argo CD Applications. It keeps a summary of each, whose size
// does not grow with the Application's resources.
package apps

import (
	"time"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v3/pkg/client/clientset/versioned"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/agent/mirror"
)

// Cache holds every Application of the cluster.
type Cache = mirror.Mirror[*App]

// Snapshot is the content of a Cache at one moment.
type Snapshot = mirror.Snapshot[*App]

// NewCache returns a Cache that fills once it is started.
func NewCache(client versioned.Interface) *Cache {
	return mirror.New("applications.argoproj.io", client.ArgoprojV1alpha1().Applications(metav1.NamespaceAll), "", Trim)
}

// App is what the agent knows of one Application. It is never changed once made.
type App struct {
	Namespace string
	Name      string
	UID       types.UID
	Created   time.Time
	// Deleted is zero unless the Application is terminating.
	Deleted    time.Time
	Finalizers []string
	// Cascades is true when one of Finalizers makes Argo CD delete the resources.
	Cascades bool

	Project     string
	Destination argov1.ApplicationDestination
	// ControllerNamespace names the instance that last reconciled it.
	ControllerNamespace string

	// Paused is true under the skip-reconcile annotation.
	Paused bool
	// Pulled is true for a hub Application that a work carries to another cluster.
	Pulled bool
	// OwnedByWork is true when an AppliedManifestWork owns it.
	OwnedByWork bool
	// DeliveryMark is the annotation, if any, which shows that a work once delivered it.
	DeliveryMark string

	ReconciledAt     time.Time
	RefreshRequested bool
	// OperationRequested is true from the request of a sync until its end.
	OperationRequested bool
	// Operation is set while a sync is running or terminating.
	Operation *Operation
	// Errors are its error conditions.
	Errors []argov1.ApplicationCondition

	// Resources and Volumes count what a cascade would delete, by status.resources.
	Resources int32
	Volumes   int32
	// Namespaces are those that it declares or has resources in, sorted by name.
	Namespaces []NamespaceUse
	// Compared is true when Argo CD could compare it with its manifests.
	Compared bool

	// Remaining is status.resources. It is kept only while the Application is terminating.
	Remaining []argov1.ResourceStatus
	// DeletionConfirmed is true once a person has approved this deletion for Delete=confirm.
	DeletionConfirmed bool
}

// Operation is a sync that has not ended.
type Operation struct {
	Started time.Time
	Message string
}

// NamespaceUse is how an Application relates to one Namespace of its destination.
type NamespaceUse struct {
	Name string
	// Declared: status.resources lists the Namespace itself, without requiresPruning.
	Declared bool
	// Pruning: status.resources lists the Namespace itself, with requiresPruning.
	Pruning bool
	// Occupied: status.resources lists something in it, without requiresPruning.
	Occupied bool
	// Extra: status.resources lists something in it that requires pruning and is no hook.
	Extra bool
	// Synced: the last sync applied the Namespace or something in it. Unlike status.resources,
	// that record survives a failing repository.
	Synced bool
}

// Key is namespace/name.
func (a *App) Key() string { return a.Namespace + "/" + a.Name }

// Terminating is true once the Application's deletion was asked for.
func (a *App) Terminating() bool { return !a.Deleted.IsZero() }

// Delivered is true when a work brought the Application here.
func (a *App) Delivered() bool { return a.OwnedByWork || a.DeliveryMark != "" }

// InCluster is true when the Application deploys to the cluster that it is on.
func (a *App) InCluster() bool {
	return a.Destination.Server == argov1.KubernetesInternalAPIServerAddr ||
		a.Destination.Server == "" && a.Destination.Name == argov1.KubernetesInClusterName
}

// Error returns the first of its error conditions that has the given type, or nil.
func (a *App) Error(conditionType string) *argov1.ApplicationCondition {
	for i := range a.Errors {
		if a.Errors[i].Type == conditionType {
			return &a.Errors[i]
		}
	}
	return nil
}
