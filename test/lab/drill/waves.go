// Package drill sets up the teardowns that the fleet tests and the demo put gitops-gc through.
package drill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/fleet"
)

// Finalizer is on a tenant's workload. It stands for one that only the operator can remove.
const Finalizer = "example.com/operator-cleanup"

const tenantManifest = `apiVersion: v1
kind: ConfigMap
metadata:
  name: workload
  finalizers: [` + Finalizer + `]
`

// Waves is an operator in wave 0 and its tenant in wave 1: two pulled Applications on one cluster. Each
// deploys into a Namespace of its own name.
type Waves struct {
	Fleet            *fleet.Fleet
	Spoke            *fleet.Spoke
	Name             string
	Operator, Tenant *argov1.Application
}

// NewWaves commits their manifests, and creates nothing.
func NewWaves(ctx context.Context, f *fleet.Fleet, spoke *fleet.Spoke, name string) (*Waves, error) {
	w := &Waves{Fleet: f, Spoke: spoke, Name: name}
	w.Operator, w.Tenant = f.NewApplication(name+"-operator", spoke.Name), f.NewApplication(name+"-tenant", spoke.Name)
	w.Tenant.Spec.Source.Path = name + "/tenant"
	files := map[string]string{name + "/tenant/workload.yaml": tenantManifest}
	for wave, app := range []*argov1.Application{w.Operator, w.Tenant} {
		app.SetGroupVersionKind(argov1.ApplicationSchemaGroupVersionKind)
		app.Annotations[propagation.SyncWaveAnnotation] = strconv.Itoa(wave)
		text, err := yaml.Marshal(app)
		if err != nil {
			return nil, err
		}
		// The status is not optional in the Go type.
		manifest, _, _ := strings.Cut(string(text), "\nstatus:")
		files[name+"/children/"+app.Name+".yaml"] = manifest
	}
	return w, f.Git.Commit(ctx, files)
}

// DeployAppOfApps deploys both through a parent on the hub, and returns that.
func (w *Waves) DeployAppOfApps(ctx context.Context) (client.Object, error) {
	parent := w.Fleet.ArgoCD.NewApplication(w.Name, w.Name+"/children")
	parent.Finalizers = []string{argov1.ResourcesFinalizerName}
	parent.Spec.Destination.Namespace = fleet.Namespace
	if err := w.Deploy(ctx, parent); err != nil {
		return nil, err
	}
	return parent, lab.Wait(ctx, w.Name+" to be synced", func() error { return w.Fleet.ArgoCD.Green(ctx, w.Name) })
}

// DeployReverseSet deploys both through a set with deletionOrder Reverse, and returns that. Its
// Applications carry no sync wave, so they have the label that asks for the wait.
func (w *Waves) DeployReverseSet(ctx context.Context) (client.Object, error) {
	set := w.Fleet.NewApplicationSet(w.Name)
	template := &set.Spec.Template
	template.Name, template.Spec.Destination.Namespace, template.Spec.Source.Path = "{{app}}", "{{app}}", "{{path}}"
	template.Annotations[propagation.ClusterAnnotation] = w.Spoke.Name
	template.Labels["step"], template.Labels[v1alpha1.WaitForTeardownLabel] = "{{app}}", "true"
	list, rollout := &argov1.ListGenerator{}, &argov1.ApplicationSetRolloutStrategy{}
	for _, app := range []*argov1.Application{w.Operator, w.Tenant} {
		list.Elements = append(list.Elements, apiextensionsv1.JSON{Raw: fmt.Appendf(nil, `{"app":%q,"path":%q}`, app.Name, app.Spec.Source.Path)})
		rollout.Steps = append(rollout.Steps, argov1.ApplicationSetRolloutStep{
			MatchExpressions: []argov1.ApplicationMatchExpression{{Key: "step", Operator: "In", Values: []string{app.Name}}},
		})
	}
	set.Spec.Generators = []argov1.ApplicationSetGenerator{{List: list}}
	if err := w.Deploy(ctx, set); err != nil {
		return nil, err
	}
	// The strategy comes second, because a rollout would wait for health to travel back to the hub.
	plain := client.MergeFrom(set.DeepCopy())
	set.Spec.Strategy = &argov1.ApplicationSetStrategy{Type: "RollingSync", DeletionOrder: "Reverse", RollingSync: rollout}
	if err := w.Fleet.Hub.Client.Patch(ctx, set, plain); err != nil {
		return nil, err
	}
	return set, lab.Wait(ctx, "the finalizer of set "+w.Name, func() error {
		if err := w.Fleet.Hub.Client.Get(ctx, client.ObjectKeyFromObject(set), set); err != nil || len(set.Finalizers) > 0 {
			return err
		}
		return errors.New("it has none")
	})
}

// Deploy creates objects on the hub, and waits until the operator and the tenant run.
func (w *Waves) Deploy(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := w.Fleet.Hub.Client.Create(ctx, object); err != nil {
			return err
		}
	}
	_, operatorErr := w.Fleet.WaitDeployed(ctx, w.Operator.Name)
	_, tenantErr := w.Fleet.WaitDeployed(ctx, w.Tenant.Name)
	return errors.Join(operatorErr, tenantErr)
}

// TenantBlocked returns nil while the tenant's workload is terminating and its finalizer holds it.
func (w *Waves) TenantBlocked(ctx context.Context) error {
	workload := fleet.Workload(w.Tenant.Name)
	if err := w.Spoke.Client.Get(ctx, client.ObjectKeyFromObject(workload), workload); err != nil || workload.DeletionTimestamp != nil {
		return err
	}
	return errors.New("the tenant's workload is not being deleted")
}

// OrderLost returns nil if the operator is gone while its tenant still needs it.
func (w *Waves) OrderLost(ctx context.Context) error {
	return errors.Join(w.Spoke.Gone(ctx, fleet.Workload(w.Operator.Name)), w.TenantBlocked(ctx))
}

// OrderKept returns nil if the tenant is finalizing, and nothing of the operator is being deleted.
func (w *Waves) OrderKept(ctx context.Context) error {
	operator, err := w.Spoke.ArgoCD.Application(ctx, w.Operator.Name)
	if err == nil && operator.DeletionTimestamp != nil {
		err = errors.New("the operator's Application is being deleted")
	}
	return errors.Join(err, w.TenantBlocked(ctx), w.Spoke.Runs(ctx, w.Operator.Name))
}

// WaitExplained returns the hub's Event that names the tenant's finalizer.
func (w *Waves) WaitExplained(ctx context.Context) (message string, err error) {
	err = lab.Wait(ctx, "the hub to explain the wait of "+w.Tenant.Name, func() error {
		events := &corev1.EventList{}
		if err := w.Fleet.Hub.Client.List(ctx, events, client.InNamespace(fleet.Namespace), client.MatchingFields{"involvedObject.name": w.Tenant.Name}); err != nil {
			return err
		}
		i := slices.IndexFunc(events.Items, func(event corev1.Event) bool { return strings.Contains(event.Message, Finalizer) })
		if i < 0 {
			return fmt.Errorf("none of its %d Events does", len(events.Items))
		}
		message = events.Items[i].Message
		return nil
	})
	return message, err
}

// FinishTenant does the operator's job, and takes the finalizer off the tenant's workload.
func (w *Waves) FinishTenant(ctx context.Context) error {
	return w.Spoke.Client.Patch(ctx, fleet.Workload(w.Tenant.Name), client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
}

// WaitGone waits until nothing of either is left on the hub or the cluster.
func (w *Waves) WaitGone(ctx context.Context) error {
	return lab.Wait(ctx, w.Name+" to be gone", func() (err error) {
		for _, app := range []*argov1.Application{w.Operator, w.Tenant} {
			works, listErr := w.Fleet.Works(ctx, w.Spoke.Name, app.Name)
			if len(works) > 0 {
				listErr = fmt.Errorf("work %s exists", works[0].Name)
			}
			err = errors.Join(err, listErr, w.Fleet.Hub.Gone(ctx, app.DeepCopy()), w.Spoke.Gone(ctx, fleet.Workload(app.Name)))
		}
		return err
	})
}
