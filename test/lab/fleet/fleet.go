// Package fleet runs a hub and its managed clusters, with real Argo CD on each. The propagation
// controller and the work agents are stand-ins unless RealEnv is set. The lab itself plays the
// placement scheduler and cluster registration.
package fleet

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/argocd"
)

// Namespace is Argo CD's on every cluster, and holds the hub's sets, Applications and Placements.
const Namespace = argocd.DefaultNamespace

// Options describes a fleet.
type Options struct {
	// Clusters names the managed clusters.
	Clusters []string
	// Hub and Spoke add to what the fleet needs of each control plane. Spokes get lab.DeletionControllers.
	// A hub needs them too for app-of-apps, or to delete an ApplicationSet with its Applications.
	Hub, Spoke lab.ClusterOptions
	// HubArgoCD and SpokeArgoCD are the settings of each Argo CD. Their Namespace must stay empty.
	HubArgoCD, SpokeArgoCD argocd.Options
	// HubController, if set, runs an application controller on the hub, as app-of-apps needs.
	HubController *argocd.ControllerOptions
	// SpokeController describes each managed cluster's application controller.
	SpokeController argocd.ControllerOptions
	// NoSpokeController leaves those out, for tests that deploy no workload.
	NoSpokeController bool
}

// Fleet is a running hub and its clusters.
type Fleet struct {
	Lab *lab.Lab
	Hub *lab.Cluster
	// ArgoCD is the hub's.
	ArgoCD *argocd.Instance
	// Git starts with one folder, WorkloadFolder.
	Git                      *argocd.Git
	ApplicationSetController *lab.Process
	Propagation              *Component
	// Spokes are in the order of Options.Clusters.
	Spokes []*Spoke
}

// Spoke is a managed cluster.
type Spoke struct {
	*lab.Cluster
	ArgoCD    *argocd.Instance
	WorkAgent *Component
	// Secret is what makes it a destination of the hub's Argo CD.
	Secret *corev1.Secret

	hub *lab.Cluster
}

// Start starts a fleet, and returns when every cluster is registered and available.
func Start(ctx context.Context, l *lab.Lab, options Options) (*Fleet, error) {
	if err := BuildTools(); err != nil {
		return nil, err
	}
	git, err := argocd.StartGit(ctx, l)
	if err != nil {
		return nil, err
	}
	if err := git.Commit(ctx, map[string]string{WorkloadFolder + "/workload.yaml": workloadManifest}); err != nil {
		return nil, err
	}

	f := &Fleet{Lab: l, Git: git, Spokes: make([]*Spoke, len(options.Clusters))}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return f.startHub(groupCtx, options) })
	for i, name := range options.Clusters {
		group.Go(func() (err error) {
			f.Spokes[i], err = f.startSpoke(groupCtx, name, options)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, spoke := range f.Spokes {
		if err := f.register(ctx, spoke); err != nil {
			return nil, fmt.Errorf("registering %s: %w", spoke.Name, err)
		}
	}
	// The propagation controller delivers only to clusters that some decision in the namespace names.
	return f, f.Place(ctx, "all-clusters", options.Clusters...)
}

// BuildTools builds, one after the other, whatever a fleet needs that is not built yet.
func BuildTools() error {
	for _, path := range []func() (string, error){
		lab.Etcd.Path, lab.APIServer.Path, lab.ControllerManager.Path, lab.Helm.Path, lab.ArgoCD.Path, argocd.ControllerPath,
	} {
		if _, err := path(); err != nil {
			return err
		}
	}
	return nil
}

// Spoke returns the managed cluster of that name. It panics if there is none.
func (f *Fleet) Spoke(name string) *Spoke {
	for _, spoke := range f.Spokes {
		if spoke.Name == name {
			return spoke
		}
	}
	panic("the fleet has no cluster " + name)
}

func (f *Fleet) startHub(ctx context.Context, options Options) (err error) {
	options.Hub.Name, options.Hub.ChartRights = "hub", true
	options.Hub.CRDs = slices.Concat(lab.HubCRDs, []lab.CRDSet{lab.ApplicationSetReportCRD}, options.Hub.CRDs)
	if f.Hub, err = f.Lab.StartCluster(ctx, options.Hub); err != nil {
		return err
	}
	if f.ArgoCD, err = argocd.Install(ctx, f.Hub, f.Git, options.HubArgoCD); err != nil {
		return err
	}
	if err := f.Hub.Client.Create(ctx, generatorConfig()); err != nil {
		return err
	}
	if f.ApplicationSetController, err = f.ArgoCD.StartApplicationSetController(ctx); err != nil {
		return err
	}
	if f.Propagation, err = f.startPropagation(ctx); err != nil || options.HubController == nil {
		return err
	}
	return f.ArgoCD.StartController(ctx, *options.HubController)
}

func (f *Fleet) startSpoke(ctx context.Context, name string, options Options) (_ *Spoke, err error) {
	options.Spoke.Name, options.Spoke.ChartRights = name, true
	options.Spoke.CRDs = slices.Concat(lab.SpokeCRDs, options.Spoke.CRDs)
	options.Spoke.Controllers = slices.Concat(lab.DeletionControllers, options.Spoke.Controllers)
	spoke := &Spoke{}
	if spoke.Cluster, err = f.Lab.StartCluster(ctx, options.Spoke); err != nil {
		return nil, err
	}
	if spoke.ArgoCD, err = argocd.Install(ctx, spoke.Cluster, f.Git, options.SpokeArgoCD); err != nil || options.NoSpokeController {
		return spoke, err
	}
	return spoke, spoke.ArgoCD.StartController(ctx, options.SpokeController)
}

// register does what OCM's registration and ACM's GitOpsCluster controller would do for a new cluster.
func (f *Fleet) register(ctx context.Context, spoke *Spoke) (err error) {
	spoke.hub = f.Hub
	if err := f.Hub.CreateNamespaces(ctx, spoke.Name); err != nil {
		return err
	}
	cluster := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: spoke.Name}, Spec: clusterv1.ManagedClusterSpec{HubAcceptsClient: true}}
	if err := f.Hub.Client.Create(ctx, cluster); err != nil {
		return err
	}
	if err := f.SetClusterAvailable(ctx, spoke.Name, true); err != nil {
		return err
	}
	if spoke.Secret, err = f.ArgoCD.ClusterSecret(spoke.Name, spoke.ArgoCD.Identity); err != nil {
		return err
	}
	if err := f.Hub.Client.Create(ctx, spoke.Secret.DeepCopy()); err != nil {
		return err
	}
	spoke.WorkAgent, err = f.startWorkAgent(ctx, spoke)
	return err
}
