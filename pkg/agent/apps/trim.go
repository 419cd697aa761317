package apps

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/argoproj/argo-cd/v3/common"
	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"

	"open-cluster-management.io/gitops-gc/pkg/clip"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

const maxMessage = 300

// deliveryMarks are annotations that only the producer's payload or the work agent adds.
var deliveryMarks = []string{
	propagation.HostingSetAnnotation,
	workv1.ManifestConfigSpecHashAnnotationKey,
}

var (
	namespaceKind = schema.GroupKind{Kind: "Namespace"}
	claimKind     = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	volumeKind    = schema.GroupKind{Kind: "PersistentVolume"}
	crdKind       = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
)

// Trim summarises an Application.
func Trim(in *argov1.Application) *App {
	app := &App{
		Namespace:           in.Namespace,
		Name:                in.Name,
		UID:                 in.UID,
		Created:             in.CreationTimestamp.Time,
		Finalizers:          in.Finalizers,
		Cascades:            in.CascadedDeletion(),
		Project:             in.Spec.GetProject(),
		Destination:         in.Spec.Destination,
		ControllerNamespace: in.Status.ControllerNamespace,
		OwnedByWork:         slices.ContainsFunc(in.OwnerReferences, isAppliedWork),
		OperationRequested:  in.Operation != nil,
		Namespaces:          namespaceUses(&in.Status),
	}
	// As in Argo CD and the producer, a value that is not a boolean counts as false.
	app.Paused, _ = strconv.ParseBool(in.Annotations[common.AnnotationKeyAppSkipReconcile])
	app.Pulled, _ = strconv.ParseBool(in.Labels[propagation.PullLabel])
	_, app.RefreshRequested = in.IsRefreshRequested()
	for _, mark := range deliveryMarks {
		if app.DeliveryMark == "" && !app.Pulled && in.Annotations[mark] != "" {
			app.DeliveryMark = mark
		}
	}
	if in.DeletionTimestamp != nil {
		app.Deleted = in.DeletionTimestamp.Time
		app.DeletionConfirmed = in.IsDeletionConfirmed(app.Deleted)
		app.Remaining = in.Status.Resources
	}
	trimStatus(app, &in.Status)
	return app
}

func trimStatus(app *App, status *argov1.ApplicationStatus) {
	if status.ReconciledAt != nil {
		app.ReconciledAt = status.ReconciledAt.Time
	}
	if op := status.OperationState; op != nil && !op.Phase.Completed() {
		app.Operation = &Operation{Started: op.StartedAt.Time, Message: clip.Text(op.Message, maxMessage)}
	}
	app.Compared = status.Sync.Status == argov1.SyncStatusCodeSynced || status.Sync.Status == argov1.SyncStatusCodeOutOfSync
	for _, condition := range status.Conditions {
		if condition.IsError() && app.Error(condition.Type) == nil {
			condition.Message = clip.Text(condition.Message, maxMessage)
			app.Errors = append(app.Errors, condition)
		}
	}
	for _, resource := range status.Resources {
		if !Deletable(resource) {
			continue
		}
		app.Resources++
		if kind := resource.GroupVersionKind().GroupKind(); kind == claimKind || kind == volumeKind {
			app.Volumes++
		}
	}
}

// Deletable is false for what Argo CD leaves behind in every cascade.
func Deletable(resource argov1.ResourceStatus) bool {
	return resource.GroupVersionKind().GroupKind() != crdKind
}

func isAppliedWork(owner metav1.OwnerReference) bool {
	return owner.Kind == "AppliedManifestWork" && strings.HasPrefix(owner.APIVersion, workv1.GroupName+"/")
}

func namespaceUses(status *argov1.ApplicationStatus) []NamespaceUse {
	var uses []NamespaceUse
	index := map[string]int{}
	use := func(name string) *NamespaceUse {
		if _, known := index[name]; !known {
			index[name] = len(uses)
			uses = append(uses, NamespaceUse{Name: name})
		}
		return &uses[index[name]]
	}
	for _, r := range status.Resources {
		switch isNamespace := r.GroupVersionKind().GroupKind() == namespaceKind; {
		case isNamespace && r.RequiresPruning:
			use(r.Name).Pruning = true
		case isNamespace:
			use(r.Name).Declared = true
		case r.Namespace != "" && !r.RequiresPruning:
			use(r.Namespace).Occupied = true
		case r.Namespace != "" && !r.Hook:
			use(r.Namespace).Extra = true
		}
	}
	if op := status.OperationState; op != nil && op.SyncResult != nil {
		for _, r := range op.SyncResult.Resources {
			switch {
			case r == nil || r.Status != "Synced":
			case r.GroupVersionKind().GroupKind() == namespaceKind:
				use(r.Name).Synced = true
			case r.Namespace != "":
				use(r.Namespace).Synced = true
			}
		}
	}
	slices.SortFunc(uses, func(a, b NamespaceUse) int { return cmp.Compare(a.Name, b.Name) })
	return uses
}
