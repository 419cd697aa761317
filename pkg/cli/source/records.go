package source

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/evidence"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// Records returns the manager's Orphan objects. Those from files have an empty saved copy.
func (h *Hub) Records(ctx context.Context) (records []*v1alpha1.Orphan, err error) {
	if h.files != nil {
		return slices.Collect(maps.Values(h.files.records)), h.Failed(orphan.Records, h.Store.Records.Err())
	}
	err = each(ctx, h, &v1alpha1.OrphanList{}, func(record *v1alpha1.Orphan) {
		record.SetGroupVersionKind(recordKind)
		record.ManagedFields = nil
		records = append(records, record)
	})
	return records, h.Failed(orphan.Records, err)
}

// WorkOf is what a record tells of its work, which is enough for a Target or a Scope.
func WorkOf(record *v1alpha1.Orphan) *propagation.Work {
	r := evidence.RecordOf(record)
	namespace, name, _ := strings.Cut(record.Spec.ApplicationSet, "/")
	return &propagation.Work{
		NamespacedName: r.WorkKey(), UID: r.Work.UID, Application: r.Application,
		Set: types.NamespacedName{Namespace: namespace, Name: name},
	}
}

// Collected returns the records of the works that are gone and that the filter selects, by cluster
// and work, and for one work the newest first.
func (h *Hub) Collected(ctx context.Context) ([]*v1alpha1.Orphan, error) {
	records, err := h.Records(ctx)
	if err != nil {
		return nil, err
	}
	scope, err := h.Scope(ctx)
	if err != nil {
		return nil, err
	}
	if scope.Works != nil {
		return nil, errors.New("a work that is gone has no labels; select it with --cluster or --set")
	}
	// The works decide, not the records' phase: that lags, and stands still without a manager.
	if h.Load(ctx, orphan.Works); h.Store.Works.Err() != nil {
		return nil, h.Failed(orphan.Works, h.Store.Works.Err())
	}
	records = slices.DeleteFunc(records, func(r *v1alpha1.Orphan) bool {
		return !scope.HasWork(WorkOf(r)) || h.Store.WorkOf(evidence.RecordOf(r)) != nil
	})
	for _, r := range records {
		r.Status = evidence.RecordOf(r).Collected().Status(v1alpha1.PhaseCollected, r.Status, h.Now())
	}
	slices.SortFunc(records, func(a, b *v1alpha1.Orphan) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Spec.Work.Name, b.Spec.Work.Name),
			evidence.RecordOf(b).Saved.Compare(evidence.RecordOf(a).Saved))
	})
	return records, nil
}
