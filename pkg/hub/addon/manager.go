// Package addon delivers the agent to each cluster that enables the add-on, approves its
// certificate, and lets it write its own report.
package addon

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"open-cluster-management.io/addon-framework/pkg/addonmanager"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

const retryPeriod = 30 * time.Second

// Setup makes mgr run the add-on while it leads. Without an agent image it does nothing. Each of its
// requests waits for yield first.
func Setup(mgr manager.Manager, agentImage string, yield func(context.Context)) error {
	if agentImage == "" {
		return nil
	}
	config := rest.CopyConfig(mgr.GetConfig())
	config.RateLimiter = newLimiter(yield)
	log := mgr.GetLogger().WithName("addon")

	// An error from a Runnable would stop the collector too, so failures are logged and retried.
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		wait.UntilWithContext(logr.NewContext(ctx, log), func(ctx context.Context) {
			if err := run(ctx, config, agentImage); err != nil && ctx.Err() == nil {
				log.Error(err, "Cannot start the add-on", "retryIn", retryPeriod)
			}
		}, retryPeriod)
		return nil
	}))
}

// run starts the framework once the add-on is installed, and returns when ctx ends.
func run(ctx context.Context, config *rest.Config, image string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	log := logr.FromContextOrDiscard(ctx)

	log.Info("Waiting for the ClusterManagementAddOn", "name", v1alpha1.AddonName)
	if err := awaitInstallation(ctx, config); err != nil {
		return err
	}
	hub, err := newHub(config)
	if err != nil {
		return err
	}
	// The framework exits the process when a cache has not synced in ten minutes, as it never would
	// without a right. So it starts only after they all have.
	if err := hub.sync(ctx); err != nil {
		return err
	}

	framework := addonmanager.NewBaseAddonManagerImpl(config)
	if err := framework.AddAgent(&agentAddon{
		image:   image,
		configs: hub,
		log:     log,
		grant: func(cluster *clusterv1.ManagedCluster, addon *addonv1alpha1.ManagedClusterAddOn) error {
			return hub.grant(ctx, cluster, addon)
		},
	}); err != nil {
		return err
	}
	if err := framework.StartWithInformers(ctx, hub.workClient, hub.works.Work().V1().ManifestWorks(),
		hub.kube, hub.addons, hub.clusters, hub.dynamic); err != nil {
		return fmt.Errorf("starting the add-on framework: %w", err)
	}
	if err := retrigger(hub, framework); err != nil {
		return err
	}
	log.Info("Serving the add-on", "agentImage", image)
	<-ctx.Done()
	return nil
}

// retrigger covers two events that the framework misses: a cluster that it sees after the cluster's
// add-on, and a changed or deleted RoleBinding.
func retrigger(hub *hub, framework addonmanager.BaseAddonManager) error {
	if _, err := hub.clusters.Cluster().V1().ManagedClusters().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(cluster any) { framework.Trigger(cluster.(*clusterv1.ManagedCluster).Name, v1alpha1.AddonName) },
	}); err != nil {
		return err
	}
	trigger := func(binding any) { framework.Trigger(binding.(metav1.Object).GetNamespace(), v1alpha1.AddonName) }
	_, err := hub.kube.Rbac().V1().RoleBindings().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		UpdateFunc: func(_, binding any) { trigger(binding) },
		DeleteFunc: trigger,
	})
	return err
}

// awaitInstallation waits for the ClusterManagementAddOn. It waits for the CRD first, since a watch
// on an API that is not served is a stream of failing requests.
func awaitInstallation(ctx context.Context, config *rest.Config) error {
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	addons := schema.GroupVersion(addonv1alpha1.GroupVersion).WithResource("clustermanagementaddons")
	crds := apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")
	if err := awaitObject(ctx, client, crds, addons.GroupResource().String()); err != nil {
		return err
	}
	return awaitObject(ctx, client, addons, v1alpha1.AddonName)
}

func awaitObject(ctx context.Context, client metadata.Interface, resource schema.GroupVersionResource, name string) error {
	watching, found := context.WithCancel(ctx)
	defer found()
	informer := metadatainformer.NewFilteredMetadataInformer(client, resource, "", 0, nil, named(name)).Informer()
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(any) { found() }}); err != nil {
		return err
	}
	informer.RunWithContext(watching)
	return ctx.Err()
}

func named(name string) func(*metav1.ListOptions) {
	return func(options *metav1.ListOptions) {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", name).String()
	}
}
