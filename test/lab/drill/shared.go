package drill

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/argoproj/argo-cd/v3/common"
	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/argocd"
)

const namespaceManifest = `apiVersion: v1
kind: Namespace
metadata:
  name: %s
  labels: {tier: %q}
  annotations: {argocd.argoproj.io/sync-options: %q}
`

// Shared is a Namespace that two Applications declare. Each has a ConfigMap of its own name in it. They
// cascade, and sync only when told, so the tracking mark stays where it is.
type Shared struct {
	ArgoCD *argocd.Instance
	Name   string
	// Holder has the tracking mark after Deploy.
	Holder, Other *argov1.Application
}

// NewShared commits their manifests, and creates nothing.
func NewShared(ctx context.Context, argoCD *argocd.Instance, name string) (*Shared, error) {
	s := &Shared{ArgoCD: argoCD, Name: name, Holder: argoCD.NewApplication(name+"-a", name+"/a"), Other: argoCD.NewApplication(name+"-b", name+"/b")}
	files := map[string]string{}
	for _, app := range []*argov1.Application{s.Holder, s.Other} {
		app.Finalizers, app.Spec.SyncPolicy, app.Spec.Destination.Namespace = []string{argov1.ResourcesFinalizerName}, nil, name
		files[NamespaceFile(app)] = fmt.Sprintf(namespaceManifest, name, "web", "Validate=true")
		files[ContentFile(app)] = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + app.Name + "\n"
	}
	return s, argoCD.Git.Commit(ctx, files)
}

// NamespaceFile is where one of the two declares the Namespace.
func NamespaceFile(app *argov1.Application) string { return app.Spec.Source.Path + "/namespace.yaml" }

// ContentFile is where one of the two declares its ConfigMap.
func ContentFile(app *argov1.Application) string { return app.Spec.Source.Path + "/content.yaml" }

// Deploy creates and syncs Applications, one after the other. Given none, it deploys Other and Holder.
func (s *Shared) Deploy(ctx context.Context, apps ...*argov1.Application) error {
	if len(apps) == 0 {
		apps = []*argov1.Application{s.Other, s.Holder}
	}
	for _, app := range apps {
		if err := s.ArgoCD.Cluster.Client.Create(ctx, app); err != nil {
			return err
		}
		state, err := s.Sync(ctx, app, argov1.SyncOperation{})
		if err != nil {
			return err
		}
		if !state.Phase.Successful() {
			return fmt.Errorf("syncing %s: %s", app.Name, state.Message)
		}
		if err := s.WaitFor(ctx, app, "be Synced", func() bool { return app.Status.Sync.Status == argov1.SyncStatusCodeSynced }); err != nil {
			return err
		}
	}
	return nil
}

// Sync syncs an Application to the newest commit, and returns the outcome.
func (s *Shared) Sync(ctx context.Context, app *argov1.Application, sync argov1.SyncOperation) (_ *argov1.OperationState, err error) {
	if sync.Revision, err = s.ArgoCD.Git.Head(ctx); err != nil {
		return nil, err
	}
	before := client.MergeFrom(app.DeepCopy())
	app.Operation, app.Status.OperationState = &argov1.Operation{Sync: &sync}, nil
	if err := s.ArgoCD.Cluster.Client.Patch(ctx, app, before); err != nil {
		return nil, err
	}
	err = s.WaitFor(ctx, app, "end its sync", func() bool {
		return app.Operation == nil && app.Status.OperationState != nil && app.Status.OperationState.Phase.Completed()
	})
	return app.Status.OperationState, err
}

// WaitFor reads an Application again until done is true.
func (s *Shared) WaitFor(ctx context.Context, app *argov1.Application, what string, done func() bool) error {
	return lab.Wait(ctx, app.Name+" to "+what, func() error {
		live := &argov1.Application{}
		if err := s.ArgoCD.Cluster.Client.Get(ctx, client.ObjectKeyFromObject(app), live); err != nil {
			return err
		}
		if *app = *live; !done() {
			return fmt.Errorf("it is %q, with conditions %v", app.Status.Sync.Status, app.Status.Conditions)
		}
		return nil
	})
}

// ForceSync gives Holder's Namespace Prune=false and a label that the API server rejects, and syncs by force.
func (s *Shared) ForceSync(ctx context.Context) (*argov1.OperationState, error) {
	broken := fmt.Sprintf(namespaceManifest, s.Name, "not a label value", "Prune=false")
	if err := s.ArgoCD.Git.Commit(ctx, map[string]string{NamespaceFile(s.Holder): broken}); err != nil {
		return nil, err
	}
	return s.Sync(ctx, s.Holder, argov1.SyncOperation{SyncStrategy: &argov1.SyncStrategy{Apply: &argov1.SyncStrategyApply{Force: true}}})
}

// Delete deletes an Application, and waits until it is gone.
func (s *Shared) Delete(ctx context.Context, app *argov1.Application) error {
	if err := client.IgnoreNotFound(s.ArgoCD.Cluster.Client.Delete(ctx, app)); err != nil {
		return err
	}
	return lab.Wait(ctx, app.Name+" to be gone", func() error { return s.ArgoCD.Cluster.Gone(ctx, app.DeepCopy()) })
}

// Mark returns the Application that the Namespace's tracking mark names. It fails if the Namespace is
// gone or terminating.
func (s *Shared) Mark(ctx context.Context) (string, error) {
	namespace := &corev1.Namespace{}
	if err := s.ArgoCD.Cluster.Client.Get(ctx, client.ObjectKey{Name: s.Name}, namespace); err != nil {
		return "", err
	}
	if namespace.DeletionTimestamp != nil {
		return "", errors.New("the Namespace is terminating")
	}
	name, _, _ := strings.Cut(namespace.Annotations[common.AnnotationKeyAppInstance], ":")
	return name + namespace.Labels[common.LabelKeyAppInstance], nil
}

// Intact returns nil if the Namespace lives, with Other's ConfigMap.
func (s *Shared) Intact(ctx context.Context) error {
	_, err := s.Mark(ctx)
	return errors.Join(err, s.ArgoCD.Cluster.Client.Get(ctx, client.ObjectKey{Namespace: s.Name, Name: s.Other.Name}, &corev1.ConfigMap{}))
}

// WaitLost waits until the Namespace is gone, with all that was in it.
func (s *Shared) WaitLost(ctx context.Context) error {
	return lab.Wait(ctx, "Namespace "+s.Name+" to be gone", func() error { return s.ArgoCD.Cluster.Gone(ctx, &corev1.Namespace{Name: s.Name}) })
}
