package fleet

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/standin"
)

// AddonControllers are what a hub needs in Options.Hub.Controllers before StartAddons.
var AddonControllers = slices.Concat(lab.DeletionControllers, lab.SigningControllers)

// Addons is the machinery that turns Hub.InstallChart and a ManagedClusterAddOn into running processes.
type Addons struct {
	// Kubelets are by cluster name, the hub's included.
	Kubelets map[string]*standin.Kubelet

	fleet *Fleet
}

// StartAddons starts OCM's add-on manager and registration, which are stand-ins unless RealEnv is set,
// and a kubelet stand-in on each cluster. Tests that only need a running manager or agent can call
// StartManager and StartAgent instead.
func (f *Fleet) StartAddons(ctx context.Context) (_ *Addons, err error) {
	a := &Addons{fleet: f, Kubelets: map[string]*standin.Kubelet{}}
	for _, spoke := range f.Spokes {
		// The klusterlet makes this Namespace.
		if err := spoke.CreateNamespaces(ctx, lab.AgentNamespace); err != nil {
			return nil, err
		}
		if a.Kubelets[spoke.Name], err = standin.StartKubelet(spoke.Cluster); err != nil {
			return nil, err
		}
	}
	if a.Kubelets[f.Hub.Name], err = standin.StartKubelet(f.Hub); err != nil {
		return nil, err
	}
	if Real() {
		return a, f.startRealAddons(ctx)
	}
	for _, spoke := range f.Spokes {
		identity, err := standin.RegistrationIdentity(f.Hub, spoke.Name)
		if err != nil {
			return nil, err
		}
		if _, err := standin.StartRegistrationAgent(f.Lab, spoke.Name, identity, spoke.Identity); err != nil {
			return nil, err
		}
	}
	_, err = standin.StartAddonManager(f.Lab, f.Hub.Identity)
	return a, err
}

// Addon returns a cluster's ManagedClusterAddOn, for Create, Get or Delete.
func Addon(cluster string) *addonv1alpha1.ManagedClusterAddOn {
	return &addonv1alpha1.ManagedClusterAddOn{ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: v1alpha1.AddonName}}
}

// Enable creates a ManagedClusterAddOn, and returns the cluster's agent once that has made it available.
func (a *Addons) Enable(ctx context.Context, addon *addonv1alpha1.ManagedClusterAddOn) (agent *lab.Service, err error) {
	hub := a.fleet.Hub.Client
	if err := hub.Create(ctx, addon); err != nil {
		return nil, err
	}
	err = lab.Wait(ctx, "the add-on of "+addon.Namespace, func() error {
		if err := hub.Get(ctx, client.ObjectKeyFromObject(addon), addon); err != nil {
			return err
		}
		agent, err = a.Kubelets[addon.Namespace].Service(addon.Status.Namespace, lab.AgentBinary)
		if err != nil || !meta.IsStatusConditionTrue(addon.Status.Conditions, addonv1alpha1.ManagedClusterAddOnConditionAvailable) {
			return fmt.Errorf("its conditions are %v, and its agent's fault is %w", addon.Status.Conditions, err)
		}
		return nil
	})
	return agent, err
}

// StartAgent runs the agent under the rights that the add-on gives it, on the cluster and, unless
// options name a HubKubeconfig, on the hub.
func (s *Spoke) StartAgent(ctx context.Context, options lab.AgentOptions) (*lab.Service, error) {
	if options.HubKubeconfig == "" {
		reporter, err := s.hub.ReporterAccount(ctx, s.Name)
		if err != nil {
			return nil, err
		}
		options.HubKubeconfig = reporter.Kubeconfig
	}
	return s.Cluster.StartAgent(ctx, options)
}
