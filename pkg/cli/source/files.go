package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/dump"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
)

var (
	workKind    = schema.GroupVersionKind{Group: workv1.GroupName, Version: "v1", Kind: "ManifestWork"}
	clusterKind = schema.GroupVersionKind{Group: clusterv1.GroupName, Version: "v1", Kind: "ManagedCluster"}
	reportKind  = v1alpha1.GroupVersion.WithKind("ClusterReport")
	recordKind  = v1alpha1.GroupVersion.WithKind("Orphan")
)

// files is what a dump holds beyond the Store's facts.
type files struct {
	hub     *Hub
	written time.Time
	// versions holds the resource version of each object that was taken.
	versions map[schema.GroupKind]map[types.NamespacedName]uint64
	// labelled holds the works and the clusters that the filter's selectors match.
	labelled map[schema.GroupKind]sets.Set[types.NamespacedName]
	reports  map[string]*Report
	records  map[types.NamespacedName]*v1alpha1.Orphan
}

// Open fills the Hub from files and folders, and from stdin for "-". Set the Filter first.
func (h *Hub) Open(paths []string, stdin io.Reader) error {
	h.fetch = h.Store.Ingested
	h.files = &files{
		hub:      h,
		versions: map[schema.GroupKind]map[types.NamespacedName]uint64{},
		labelled: map[schema.GroupKind]sets.Set[types.NamespacedName]{workKind.GroupKind(): {}, clusterKind.GroupKind(): {}},
		reports:  map[string]*Report{},
		records:  map[types.NamespacedName]*v1alpha1.Orphan{},
	}
	for _, path := range paths {
		if path == "-" {
			if err := dump.Read(stdin, h.files); err != nil {
				return fmt.Errorf("standard input: %w", err)
			}
			h.files.written = time.Now()
			continue
		}
		written, err := dump.ReadPath(path, h.files)
		if err != nil {
			return err
		}
		if written.After(h.files.written) {
			h.files.written = written
		}
	}
	return h.files.infer()
}

// EmptyList implements dump.Visitor.
func (f *files) EmptyList(list dump.Object) {
	f.hub.Store.IngestNone(list.GroupVersionKind().GroupKind())
}

// Object implements dump.Visitor. Of two copies of an object, the newer counts in whichever order they come.
func (f *files) Object(object dump.Object) error {
	f.hub.read.Add(int64(len(object.JSON)))
	kind := object.GroupVersionKind().GroupKind()
	key := types.NamespacedName{Namespace: object.Namespace, Name: object.Name}
	version, _ := strconv.ParseUint(object.ResourceVersion, 10, 64)
	if version != 0 && version < f.versions[kind][key] {
		return nil
	}
	if err := f.hub.Store.Ingest(kind, object.JSON); errors.Is(err, evidence.ErrIrrelevant) {
		return nil
	} else if err != nil {
		return err
	}
	if f.versions[kind] == nil {
		f.versions[kind] = map[types.NamespacedName]uint64{}
	}
	f.versions[kind][key] = version

	switch kind {
	case workKind.GroupKind():
		f.label(kind, key, f.hub.Filter.Works, object.Labels)
	case clusterKind.GroupKind():
		f.label(kind, key, f.hub.Filter.ClusterLabels, object.Labels)
	case reportKind.GroupKind():
		report := &v1alpha1.ClusterReport{}
		if err := json.Unmarshal(object.JSON, report); err != nil || key.Name != v1alpha1.ReportName {
			return err
		}
		f.reports[key.Namespace] = f.hub.reportOf(report)
	case recordKind.GroupKind():
		record := &v1alpha1.Orphan{}
		if err := json.Unmarshal(object.JSON, record); err != nil {
			return err
		}
		if saved := record.Spec.Saved; saved != nil {
			saved.Work.Raw = nil
		}
		f.records[key] = record
	}
	return nil
}

func (f *files) label(kind schema.GroupKind, key types.NamespacedName, selector labels.Selector, has labels.Set) {
	if f.labelled[kind].Delete(key); selector != nil && selector.Matches(has) {
		f.labelled[kind].Insert(key)
	}
}

// infer adds what other objects prove. A must-gather has some CRDs and Namespaces but not all, and
// one that it left out must not read as deleted.
func (f *files) infer() (err error) {
	store := f.hub.Store
	prove := func(table *evidence.Cache[evidence.Presence], kind schema.GroupKind, name string) {
		if table.Err() == nil && table.Peek(types.NamespacedName{Name: name}) == nil {
			raw, invalid := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name}})
			err = errors.Join(err, invalid, store.Ingest(kind, raw))
		}
	}
	if store.Applications.Err() == nil {
		prove(store.CRDs, schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}, string(orphan.Applications))
	}
	for _, objects := range f.versions {
		for key := range objects {
			if key.Namespace != "" {
				prove(store.Namespaces, schema.GroupKind{Kind: "Namespace"}, key.Namespace)
			}
		}
	}
	return err
}
