package sim

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab/standin"
)

func (s *story) veleroRestore() (begin, end action) {
	r := ref{"velero.io/v1", "Restore", backupNamespace, s.name}
	return create(r, fmt.Sprintf(`{"spec":{"includedNamespaces":[%q]},"status":{"phase":"InProgress"}}`, s.tenant)),
		patch(r, `{"status":{"phase":"Completed","completionTimestamp":"$now"}}`)
}

func (s *story) hubRestoreRef() ref { return ref{clusterAPI, "Restore", backupNamespace, s.name} }

func (s *story) hubRestore(phase string) (begin, end action) {
	r := s.hubRestoreRef()
	return inOrder(create(r, `{"spec":{"veleroManagedClustersBackupName":"latest"}}`), patchStatus(r, fmt.Sprintf(`{"phase":%q}`, phase))),
		patchStatus(r, `{"phase":"Finished","completionTimestamp":"$now"}`)
}

// restoreTenant is an ACM restore over one namespace. Its objects vanish, and come back with new UIDs
// and without owners or status; the works stay. The controllers catch up only after it has finished.
func (s *story) restoreTenant() action {
	begin, end := s.hubRestore("Running")
	return func(ctx context.Context, h *Hub) error {
		var wipe, restore, catchUp []action
		for _, kind := range []ref{
			{apiVersion: clusterAPI, kind: "Placement"}, {apiVersion: clusterAPI, kind: "PlacementDecision"},
			{apiVersion: argoAPI, kind: "ApplicationSet"}, {apiVersion: argoAPI, kind: "Application"},
		} {
			list := &unstructured.UnstructuredList{}
			list.SetGroupVersionKind(kind.object().GroupVersionKind())
			if err := h.Client.List(ctx, list, client.InNamespace(s.tenant)); err != nil {
				return err
			}
			for _, old := range list.Items {
				r := ref{kind.apiVersion, kind.kind, s.tenant, old.GetName()}
				meta := metav1.ObjectMeta{Labels: old.GetLabels(), Annotations: old.GetAnnotations()}
				content := `{"metadata":` + asJSON(meta)
				if spec, has := old.Object["spec"]; has {
					content += `,"spec":` + asJSON(spec)
				}
				wipe, restore = append(wipe, remove(r)), append(restore, create(r, content+"}"))
				if kind.kind == "Application" {
					catchUp = append(catchUp, redeliver(r, &old))
				} else if status, has := old.Object["status"]; has {
					catchUp = append(catchUp, patchStatus(r, asJSON(status)))
				}
			}
		}

		records := &v1alpha1.OrphanList{}
		if err := h.Client.List(ctx, records); err != nil {
			return err
		}
		for _, record := range records.Items {
			if namespace, _, _ := strings.Cut(record.Spec.Application, "/"); namespace == s.tenant {
				restore = append(restore, patchStatus(ref{v1alpha1.GroupVersion.String(), "Orphan", record.Namespace, record.Name}, "null"))
			}
		}
		return inOrder(begin, inOrder(wipe...), sleep(time.Second), inOrder(restore...), end, sleep(time.Second), inOrder(catchUp...))(ctx, h)
	}
}

// redeliver has a restored Application adopted by its set, and given a work for its new UID.
func redeliver(r ref, old *unstructured.Unstructured) action {
	return func(ctx context.Context, h *Hub) error {
		if owners := old.GetOwnerReferences(); len(owners) > 0 {
			owners[0].UID = h.uid(ref{argoAPI, owners[0].Kind, r.namespace, owners[0].Name})
			if err := patch(r, `{"metadata":{"ownerReferences":`+asJSON(owners)+`}}`)(ctx, h); err != nil {
				return err
			}
		}
		previous := &workv1.ManifestWork{}
		if err := h.Client.Get(ctx, standin.WorkKey(old), previous); err != nil {
			return client.IgnoreNotFound(err)
		}
		next := ref{workAPI, "ManifestWork", previous.Namespace, r.name + "-" + string(h.uid(r)[:5])}
		meta := metav1.ObjectMeta{Labels: previous.Labels, Annotations: previous.Annotations, Finalizers: []string{workFinalizer}}
		return inOrder(create(next, fmt.Sprintf(`{"metadata":%s,"spec":%s}`, asJSON(meta), asJSON(previous.Spec))), apply(next, false))(ctx, h)
	}
}
