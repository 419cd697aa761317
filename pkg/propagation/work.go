package propagation

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

const (
	replicaSetLabel = "work.open-cluster-management.io/manifestworkreplicaset"
	addonLabel      = "open-cluster-management.io/addon-name"
)

// Work is what the metadata of a ManifestWork tells. Its namespace is its cluster.
type Work struct {
	types.NamespacedName
	UID             types.UID
	ResourceVersion string
	Generation      int64
	// Application is the hub Application that it was made for.
	Application types.NamespacedName
	// Set is the ApplicationSet that made the Application; its name is empty when there was none.
	Set types.NamespacedName
	// Oddity says how the metadata differs from what a producer writes, if it does.
	Oddity string
	// Deleting is when its deletion was asked for, or zero.
	Deleting time.Time
	Keep     bool
	Approved bool
}

// WorkOf reads a work's metadata. It returns nil for a work that names no hub Application.
func WorkOf(meta *metav1.ObjectMeta) *Work {
	app := types.NamespacedName{
		Namespace: meta.Annotations[HubApplicationNamespaceAnnotation],
		Name:      meta.Annotations[HubApplicationNameAnnotation],
	}
	// Annotations are free text, and these two end up in request paths.
	if !validName(app) {
		return nil
	}
	w := &Work{
		NamespacedName:  types.NamespacedName{Namespace: meta.Namespace, Name: meta.Name},
		UID:             meta.UID,
		ResourceVersion: meta.ResourceVersion,
		Generation:      meta.Generation,
		Application:     app,
		Deleting:        deletionTime(meta),
		Keep:            kept(meta),
		Approved:        meta.UID != "" && meta.Annotations[v1alpha1.ApprovedAnnotation] == string(meta.UID),
	}
	hosting, hosted := meta.Annotations[HostingSetAnnotation]
	namespace, name, _ := strings.Cut(hosting, "/")
	if set := (types.NamespacedName{Namespace: namespace, Name: name}); validName(set) {
		w.Set = set
	}
	_, replicated := meta.Labels[replicaSetLabel]
	_, addon := meta.Labels[addonLabel]
	switch {
	case len(meta.OwnerReferences) > 0:
		w.Oddity = "it has an owner reference"
	case replicated:
		w.Oddity = "it belongs to a ManifestWorkReplicaSet"
	case addon:
		w.Oddity = "it belongs to an add-on"
	case !IsWorkName(meta.Name, app.Name):
		w.Oddity = "its name is not its Application's name plus five characters"
	case hosted && w.Set.Name == "":
		w.Oddity = "its hosting-applicationset annotation is not namespace/name"
	}
	return w
}

// Serves reports whether app is the incarnation that the work was made for, and still names its
// cluster. A work with an odd name shows no incarnation, so any will do.
func (w *Work) Serves(app *Application) bool {
	if app == nil || app.Cluster != w.Namespace {
		return false
	}
	return w.Name == WorkName(app.Name, app.UID) || !IsWorkName(w.Name, app.Name)
}

func validName(ref types.NamespacedName) bool {
	return validSegment(ref.Namespace) && validSegment(ref.Name)
}

func validSegment(name string) bool {
	return name != "" && len(name) <= content.DNS1123SubdomainMaxLength && len(content.IsPathSegmentName(name)) == 0
}
