package fleet

import (
	"context"
	"fmt"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/standin"
)

// WorkloadFolder is the repository's first folder. Nothing runs Pods, so its workload is one ConfigMap.
const WorkloadFolder = "workload"

const (
	workloadManifest = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: workload\ndata:\n  greeting: hello\n"
	generatorName    = "acm-placement"
)

// generatorConfig tells Argo CD's decision generator how to read a PlacementDecision.
func generatorConfig() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: generatorName}, Data: map[string]string{
		"apiVersion": clusterv1beta1.GroupVersion.String(), "kind": "placementdecisions", "statusListKey": "decisions", "matchKey": "clusterName",
	}}
}

// NewApplication returns, without creating it, a hub Application that a cluster pulls. It cascades, and
// deploys WorkloadFolder into a Namespace of its own name.
func (f *Fleet) NewApplication(name, cluster string) *argov1.Application {
	app := f.ArgoCD.NewApplication(name, WorkloadFolder)
	app.Finalizers = []string{argov1.ResourcesFinalizerName}
	app.Labels = map[string]string{standin.PullLabel: "true"}
	app.Annotations = map[string]string{
		standin.ClusterAnnotation: cluster, standin.AppNamespaceAnnotation: Namespace, standin.SkipReconcileAnnotation: "true",
	}
	return app
}

// NewApplicationSet returns, without creating it, a set that follows the Placement of the same name.
// It makes Application <name>-<cluster>, which deploys WorkloadFolder into Namespace <name>.
func (f *Fleet) NewApplicationSet(name string) *argov1.ApplicationSet {
	app := f.NewApplication(name, "{{name}}")
	return &argov1.ApplicationSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name},
		Spec: argov1.ApplicationSetSpec{
			Generators: []argov1.ApplicationSetGenerator{{ClusterDecisionResource: &argov1.DuckTypeGenerator{
				ConfigMapRef:        generatorName,
				LabelSelector:       metav1.LabelSelector{MatchLabels: map[string]string{clusterv1beta1.PlacementLabel: name}},
				RequeueAfterSeconds: new(int64(3)),
			}}},
			Template: argov1.ApplicationSetTemplate{
				ApplicationSetTemplateMeta: argov1.ApplicationSetTemplateMeta{Name: name + "-{{name}}", Labels: app.Labels, Annotations: app.Annotations},
				Spec:                       app.Spec,
			},
		},
	}
}

// NewPreservingSet is NewApplicationSet with preserveResourcesOnDeletion. Its Applications have no
// finalizer, so every move leaks a work, and collecting that work leaves the workload running.
func (f *Fleet) NewPreservingSet(name string) *argov1.ApplicationSet {
	set := f.NewApplicationSet(name)
	set.Spec.SyncPolicy = &argov1.ApplicationSetSyncPolicy{PreserveResourcesOnDeletion: true}
	return set
}

// NewServerSet is NewApplicationSet with the destination {{server}}. It leaks a cascading work when a
// cluster's Secret is removed: see MoveAndRemoveSecret.
func (f *Fleet) NewServerSet(name string) *argov1.ApplicationSet {
	set := f.NewApplicationSet(name)
	set.Spec.Template.Spec.Destination.Server = "{{server}}"
	return set
}

// Deploy places a set on one cluster, creates it, and returns its work once the workload runs there.
func (f *Fleet) Deploy(ctx context.Context, set *argov1.ApplicationSet, cluster string) (*workv1.ManifestWork, error) {
	if err := f.Place(ctx, set.Name, cluster); err != nil {
		return nil, err
	}
	if err := f.Hub.Client.Create(ctx, set); err != nil {
		return nil, err
	}
	return f.WaitDeployed(ctx, set.Name+"-"+cluster)
}

// WaitDeployed waits until a hub Application's work is applied and its cluster has synced it, and returns the work.
func (f *Fleet) WaitDeployed(ctx context.Context, application string) (work *workv1.ManifestWork, err error) {
	err = lab.Wait(ctx, application+" to be deployed", func() (err error) {
		if work, err = f.AppliedWork(ctx, application); err != nil {
			return err
		}
		return f.Spoke(work.Namespace).ArgoCD.Green(ctx, application)
	})
	return work, err
}

// MoveAndRemoveSecret moves a set as ACM does when the same Placement also decides which clusters Argo CD
// knows: the old cluster's Secret goes before the set's next poll. The Secret is put back afterwards.
// While it is away, every other set drops that cluster too, so nothing else may be deployed there by a set.
func (f *Fleet) MoveAndRemoveSecret(ctx context.Context, set, from, to string) error {
	secret := f.Spoke(from).Secret
	// The set strips the Application's finalizer and deletes it a moment later. The work leaks either way,
	// but a propagation controller that looks in between copies the loss into the payload, which then no
	// longer cascades. The pause fixes which of the two happens.
	if err := f.Propagation.Paused(func() error {
		if err := f.Hub.Client.Delete(ctx, secret); err != nil {
			return err
		}
		app := f.NewApplication(set+"-"+from, from)
		return lab.Wait(ctx, app.Name+" to go", func() error { return f.Hub.Gone(ctx, app) })
	}); err != nil {
		return err
	}
	if err := f.Place(ctx, set, to); err != nil {
		return err
	}
	return f.Hub.Client.Create(ctx, secret.DeepCopy())
}

// Workload returns the ConfigMap that WorkloadFolder deploys into a Namespace, for Get or Gone.
func Workload(namespace string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "workload"}}
}

// Runs returns nil if the workload is in that Namespace, and is not being deleted.
func (s *Spoke) Runs(ctx context.Context, namespace string) error {
	workload := Workload(namespace)
	if err := s.Client.Get(ctx, client.ObjectKeyFromObject(workload), workload); err != nil {
		return err
	}
	if workload.DeletionTimestamp != nil {
		return fmt.Errorf("the workload in %s on %s is being deleted", namespace, s.Name)
	}
	return nil
}
