package collector

import (
	"context"
	"encoding/json"
	"errors"

	"gomodules.xyz/jsonpatch/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// save writes the copy to the work's Orphan. Its time has microseconds, so that every save changes
// the Orphan's resource version and fails any deletion of it that was decided before.
func (c *Collector) save(ctx context.Context, work *propagation.Work, restorable []byte, verdict orphan.Verdict) error {
	record := orphan.NewRecord(work)
	record.Spec.Saved = &v1alpha1.SavedCopy{Time: metav1.NowMicro(), Reason: verdict.Reason, Cause: verdict.Cause, Work: runtime.RawExtension{Raw: restorable}}
	if c.store.RecordOf(work) == nil {
		if err := c.writer.Create(ctx, record); !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	patch, err := json.Marshal([]jsonpatch.Operation{
		jsonpatch.NewOperation("test", "/spec/work/uid", work.UID),
		jsonpatch.NewOperation("add", "/spec/saved", record.Spec.Saved),
	})
	if err != nil {
		return err
	}
	switch err := c.writer.Patch(ctx, record, client.RawPatch(types.JSONPatchType, patch)); {
	case apierrors.IsNotFound(err):
		return c.writer.Create(ctx, record)
	case err == nil && record.DeletionTimestamp != nil:
		return errors.New("the Orphan is being deleted")
	default:
		return err
	}
}
