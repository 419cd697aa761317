package addon

import (
	"context"
	"errors"
	"fmt"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	kubeinformers "k8s.io/client-go/informers"
	csrinformers "k8s.io/client-go/informers/certificates/v1"
	rbacinformers "k8s.io/client-go/informers/rbac/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"open-cluster-management.io/addon-framework/pkg/index"
	"open-cluster-management.io/addon-framework/pkg/utils"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	addonclient "open-cluster-management.io/api/client/addon/clientset/versioned"
	addoninformers "open-cluster-management.io/api/client/addon/informers/externalversions"
	addonv1alpha1informers "open-cluster-management.io/api/client/addon/informers/externalversions/addon/v1alpha1"
	clusterclient "open-cluster-management.io/api/client/cluster/clientset/versioned"
	clusterinformers "open-cluster-management.io/api/client/cluster/informers/externalversions"
	workclient "open-cluster-management.io/api/client/work/clientset/versioned"
	workinformers "open-cluster-management.io/api/client/work/informers/externalversions"
	workv1informers "open-cluster-management.io/api/client/work/informers/externalversions/work/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// resyncPeriod retries what the framework drops, such as a certificate request that it saw before
// the add-on. A resync reads only the caches.
const resyncPeriod = 10 * time.Minute

// hub is the add-on's clients and caches. The framework's own caches would hold every add-on of
// every cluster in full. These hold ours, without the fields that nothing reads.
type hub struct {
	kubeClient    kubernetes.Interface
	workClient    workclient.Interface
	dynamicClient dynamic.Interface

	kube     kubeinformers.SharedInformerFactory
	addons   addoninformers.SharedInformerFactory
	clusters clusterinformers.SharedInformerFactory
	works    workinformers.SharedInformerFactory
	dynamic  dynamicinformer.DynamicSharedInformerFactory

	informers []cache.SharedIndexInformer
}

func newHub(config *rest.Config) (*hub, error) {
	kubeClient, kubeErr := kubernetes.NewForConfig(config)
	workClient, workErr := workclient.NewForConfig(config)
	addonClient, addonErr := addonclient.NewForConfig(config)
	clusterClient, clusterErr := clusterclient.NewForConfig(config)
	dynamicClient, dynamicErr := dynamic.NewForConfig(config)
	if err := errors.Join(kubeErr, workErr, addonErr, clusterErr, dynamicErr); err != nil {
		return nil, err
	}
	h := &hub{
		kubeClient:    kubeClient,
		workClient:    workClient,
		dynamicClient: dynamicClient,
		kube:          kubeinformers.NewSharedInformerFactory(kubeClient, resyncPeriod),
		addons:        addoninformers.NewSharedInformerFactory(addonClient, resyncPeriod),
		works:         workinformers.NewSharedInformerFactory(workClient, 0),
		clusters:      clusterinformers.NewSharedInformerFactory(clusterClient, 0),
		dynamic:       dynamicinformer.NewDynamicSharedInformerFactory(dynamicClient, 0),
	}
	labelled := func(options *metav1.ListOptions) {
		options.LabelSelector = addonv1alpha1.AddonLabelKey + "=" + v1alpha1.AddonName
	}
	h.informers = []cache.SharedIndexInformer{
		h.clusters.Cluster().V1().ManagedClusters().Informer(),
		h.dynamic.ForResource(utils.AddOnDeploymentConfigGVR).Informer(),
		h.addons.InformerFor(&addonv1alpha1.ManagedClusterAddOn{}, func(c addonclient.Interface, resync time.Duration) cache.SharedIndexInformer {
			return withoutTombstones{addonv1alpha1informers.NewFilteredManagedClusterAddOnInformer(c, "", resync, cache.Indexers{
				index.ManagedClusterAddonByNamespace: index.IndexManagedClusterAddonByNamespace,
				index.AddonByConfig:                  index.IndexAddonByConfig,
			}, named(v1alpha1.AddonName))}
		}),
		h.addons.InformerFor(&addonv1alpha1.ClusterManagementAddOn{}, func(c addonclient.Interface, resync time.Duration) cache.SharedIndexInformer {
			return withoutTombstones{addonv1alpha1informers.NewFilteredClusterManagementAddOnInformer(c, resync, cache.Indexers{
				index.ClusterManagementAddonByConfig: index.IndexClusterManagementAddonByConfig,
			}, named(v1alpha1.AddonName))}
		}),
		h.works.InformerFor(&workv1.ManifestWork{}, func(c workclient.Interface, resync time.Duration) cache.SharedIndexInformer {
			return withoutTombstones{workv1informers.NewFilteredManifestWorkInformer(c, "", resync, cache.Indexers{
				index.ManifestWorkByAddon:           index.IndexManifestWorkByAddon,
				index.ManifestWorkByHostedAddon:     index.IndexManifestWorkByHostedAddon,
				index.ManifestWorkHookByHostedAddon: index.IndexManifestWorkHookByHostedAddon,
			}, labelled)}
		}),
		h.kube.InformerFor(&certificatesv1.CertificateSigningRequest{}, func(c kubernetes.Interface, resync time.Duration) cache.SharedIndexInformer {
			return withCopies{withoutTombstones{csrinformers.NewFilteredCertificateSigningRequestInformer(c, resync, nil, labelled)}}
		}),
		h.kube.InformerFor(&rbacv1.RoleBinding{}, func(c kubernetes.Interface, _ time.Duration) cache.SharedIndexInformer {
			return withoutTombstones{rbacinformers.NewFilteredRoleBindingInformer(c, "", 0, nil, named(ReporterRole))}
		}),
	}
	return h, nil
}

// sync fills the caches, and keeps them current until ctx ends. An informer that lacks a right logs
// that and retries.
func (h *hub) sync(ctx context.Context) error {
	var synced []cache.InformerSynced
	for _, informer := range h.informers {
		if err := informer.SetTransform(trim); err != nil {
			return err
		}
		go informer.RunWithContext(ctx)
		synced = append(synced, informer.HasSynced)
	}
	cache.WaitForCacheSync(ctx.Done(), synced...)
	return ctx.Err()
}

// Get returns an AddOnDeploymentConfig from the cache whose hashes the framework publishes, so a
// work is never rendered from an older version than its hash says.
func (h *hub) Get(_ context.Context, namespace, name string) (*addonv1alpha1.AddOnDeploymentConfig, error) {
	object, err := h.dynamic.ForResource(utils.AddOnDeploymentConfigGVR).Lister().ByNamespace(namespace).Get(name)
	if err != nil {
		return nil, err
	}
	config := &addonv1alpha1.AddOnDeploymentConfig{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.(*unstructured.Unstructured).Object, config); err != nil {
		return nil, fmt.Errorf("reading AddOnDeploymentConfig %s/%s: %w", namespace, name, err)
	}
	return config, nil
}

// trim drops what neither the framework nor the add-on reads. The framework writes patches made from
// two trimmed objects, so nothing dropped here is lost on the hub.
func trim(object any) (any, error) {
	if meta, ok := object.(metav1.Object); ok {
		meta.SetManagedFields(nil)
	}
	switch o := object.(type) {
	case *clusterv1.ManagedCluster:
		registries, ok := o.Annotations[clusterv1.ClusterImageRegistriesAnnotationKey]
		o.Labels, o.Annotations, o.Spec, o.Status = nil, nil, clusterv1.ManagedClusterSpec{}, clusterv1.ManagedClusterStatus{}
		if ok {
			o.Annotations = map[string]string{clusterv1.ClusterImageRegistriesAnnotationKey: registries}
		}
	case *workv1.ManifestWork:
		o.Status.ResourceStatus = workv1.ManifestResourceStatus{}
	case *certificatesv1.CertificateSigningRequest:
		// An issued request is never written again.
		if len(o.Status.Certificate) > 0 {
			o.Spec.Request, o.Status.Certificate = nil, nil
		}
	}
	return object, nil
}
