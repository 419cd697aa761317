package oracle

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// version is an object from one revision on. It is nil once the object is gone.
type version[T any] struct {
	revision int64
	object   *T
}

// timeline holds every version of every object of one kind, by namespace and name.
type timeline[T any] map[string]map[string][]version[T]

func (t *timeline[T]) add(revision int64, namespace, name string, value []byte) (err error) {
	var object *T
	if value != nil {
		object = new(T)
		if json.Valid(value) {
			err = json.Unmarshal(value, object)
		} else {
			// etcd holds the built-in kinds as protobuf.
			err = runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), value, any(object).(runtime.Object))
		}
	}
	if *t == nil {
		*t = timeline[T]{}
	}
	if (*t)[namespace] == nil {
		(*t)[namespace] = map[string][]version[T]{}
	}
	(*t)[namespace][name] = append((*t)[namespace][name], version[T]{revision, object})
	return err
}

func (t timeline[T]) get(revision int64, namespace, name string) *T {
	versions := t[namespace][name]
	next, _ := slices.BinarySearchFunc(versions, revision+1, func(v version[T], r int64) int { return cmp.Compare(v.revision, r) })
	if next == 0 {
		return nil
	}
	return versions[next-1].object
}

func (t timeline[T]) list(revision int64, namespace string) (objects []*T) {
	for name := range t[namespace] {
		if object := t.get(revision, namespace, name); object != nil {
			objects = append(objects, object)
		}
	}
	return objects
}

func (t timeline[T]) all(revision int64) (objects []*T) {
	for namespace := range t {
		objects = append(objects, t.list(revision, namespace)...)
	}
	return objects
}

// history is the true state of the hub at every etcd revision.
type history struct {
	works          timeline[work]
	applications   timeline[application]
	sets           timeline[applicationSet]
	placements     timeline[placement]
	decisions      timeline[decision]
	controls       timeline[drPlacementControl]
	hubRestores    timeline[restore]
	veleroRestores timeline[restore]
	definitions    timeline[definition]
	clusters       timeline[clusterv1.ManagedCluster]
	addons         timeline[addonv1alpha1.ManagedClusterAddOn]
	namespaces     timeline[corev1.Namespace]
	configMaps     timeline[corev1.ConfigMap]
	reports        timeline[v1alpha1.ClusterReport]
	policies       timeline[v1alpha1.CollectionPolicy]
	records        timeline[v1alpha1.Orphan]
}

const worksFolder = "work.open-cluster-management.io/manifestworks"

// splitKey takes an etcd key apart. Only custom resources have their group in it.
func splitKey(key string) (folder, namespace, name string) {
	parts := strings.Split(strings.TrimPrefix(key, "/registry/"), "/")
	depth := 1
	if strings.Contains(parts[0], ".") {
		depth = 2
	}
	if len(parts) == depth+2 {
		namespace = parts[depth]
	}
	return strings.Join(parts[:min(depth, len(parts))], "/"), namespace, parts[len(parts)-1]
}

func (h *history) add(revision int64, key string, value []byte) error {
	folder, namespace, name := splitKey(key)
	add, known := map[string]func(int64, string, string, []byte) error{
		worksFolder:                                             h.works.add,
		"argoproj.io/applications":                              h.applications.add,
		"argoproj.io/applicationsets":                           h.sets.add,
		"cluster.open-cluster-management.io/placements":         h.placements.add,
		"cluster.open-cluster-management.io/placementdecisions": h.decisions.add,
		"cluster.open-cluster-management.io/managedclusters":    h.clusters.add,
		"cluster.open-cluster-management.io/restores":           h.hubRestores.add,
		"addon.open-cluster-management.io/managedclusteraddons": h.addons.add,
		"ramendr.openshift.io/drplacementcontrols":              h.controls.add,
		"velero.io/restores":                                    h.veleroRestores.add,
		"apiextensions.k8s.io/customresourcedefinitions":        h.definitions.add,
		"namespaces":                           h.namespaces.add,
		"configmaps":                           h.configMaps.add,
		v1alpha1.Group + "/clusterreports":     h.reports.add,
		v1alpha1.Group + "/collectionpolicies": h.policies.add,
		v1alpha1.Group + "/orphans":            h.records.add,
	}[folder]
	if !known {
		return nil
	}
	if err := add(revision, namespace, name, value); err != nil {
		return fmt.Errorf("decoding %s: %w", key, err)
	}
	return nil
}
