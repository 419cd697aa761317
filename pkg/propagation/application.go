package propagation

import (
	"cmp"
	"hash/fnv"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/apis/foreign"
	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// Application is what matters of a hub Application.
type Application struct {
	types.NamespacedName
	UID types.UID
	// Cluster is the cluster that it names, if any.
	Cluster string
	// Set is the name of the ApplicationSet that owns it, if any.
	Set         string
	Fingerprint Fingerprint
	// Parent is the Application that tracks it, if any.
	Parent string
	Wave   *int
	// Terminating is when its deletion was asked for, or zero.
	Terminating time.Time
	// Pull is true when it carries the pull label.
	Pull bool
	// Finalized is true while it has the finalizer that the producers remove.
	Finalized bool
	// WaitsForTeardown and Released are true when it carries that label and that annotation of ours.
	WaitsForTeardown, Released bool
}

// ApplicationOf reads a hub Application.
func ApplicationOf(app *foreign.Application) *Application {
	pull, _ := strconv.ParseBool(app.Labels[PullLabel])
	out := &Application{
		NamespacedName: types.NamespacedName{Namespace: app.Namespace, Name: app.Name},
		UID:            app.UID,
		Cluster:        app.Annotations[ClusterAnnotation],
		Fingerprint:    fingerprint(&app.Spec, cmp.Or(app.Annotations[SpokeNamespaceAnnotation], app.Namespace)),
		Parent:         parent(&app.ObjectMeta),
		Wave:           SyncWave(app.Annotations),
		Terminating:    deletionTime(&app.ObjectMeta),
		Pull:           pull,
	}
	out.Finalized = slices.Contains(app.Finalizers, ResourcesFinalizer)
	out.WaitsForTeardown = app.Labels[v1alpha1.WaitForTeardownLabel] == "true"
	_, out.Released = app.Annotations[v1alpha1.ReleasedAnnotation]
	for _, owner := range app.OwnerReferences {
		if owner.Kind == foreign.ApplicationSetKind.Kind {
			out.Set = owner.Name
		}
	}
	return out
}

// Work is the work that delivers the Application as it is now.
func (a *Application) Work() types.NamespacedName {
	return types.NamespacedName{Namespace: a.Cluster, Name: WorkName(a.Name, a.UID)}
}

// Fingerprint is equal for two Applications that would manage the same objects on one cluster.
type Fingerprint uint64

// fingerprint leaves out revisions and values: another version of a source still renders objects
// of the same names. It leaves out the destination server, which the producers overwrite.
func fingerprint(spec *foreign.ApplicationSpec, spokeNamespace string) Fingerprint {
	sources := spec.Sources
	switch {
	case len(sources) > 0:
	case spec.SourceHydrator != nil:
		sources = []foreign.Source{spec.SourceHydrator.DrySource}
	case spec.Source != nil:
		sources = []foreign.Source{*spec.Source}
	}
	lines := make([]string, len(sources))
	for i, s := range sources {
		repo := strings.TrimSuffix(strings.TrimRight(strings.ToLower(s.RepoURL), "/"), ".git")
		lines[i] = strings.Join([]string{repo, path.Clean(s.Path), s.Chart, s.Helm.ReleaseName, s.Kustomize.NamePrefix, s.Kustomize.NameSuffix}, "\x00")
	}
	slices.Sort(lines)
	hash := fnv.New64a()
	hash.Write([]byte(strings.Join(append(lines, cmp.Or(spec.Destination.Namespace, spokeNamespace)), "\n")))
	return Fingerprint(hash.Sum64())
}

// parent is the Application that tracks this one, under annotation or label tracking.
func parent(meta *metav1.ObjectMeta) string {
	owner, _, _ := strings.Cut(meta.Annotations["argocd.argoproj.io/tracking-id"], ":")
	return cmp.Or(owner, meta.Labels["argocd.argoproj.io/instance"], meta.Labels["app.kubernetes.io/instance"])
}

// kept takes any value but a plain "false" as a wish to keep: a typo must not cost a workload.
func kept(meta *metav1.ObjectMeta) bool {
	value, set := meta.Annotations[v1alpha1.KeepAnnotation]
	return set && !strings.EqualFold(value, "false")
}

func deletionTime(meta *metav1.ObjectMeta) time.Time {
	if meta.DeletionTimestamp == nil {
		return time.Time{}
	}
	return meta.DeletionTimestamp.Time
}
