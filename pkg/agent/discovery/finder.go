package discovery

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/argoproj/argo-cd/v3/common"
	"github.com/argoproj/argo-cd/v3/controller/sharding"
	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"open-cluster-management.io/gitops-gc/pkg/agent/mirror"
)

// maxSetting drops the ConfigMap values, such as certificates and Lua scripts, that are too long
// to be a setting.
const maxSetting = 64 << 10

// Finder follows the cluster's Argo CD instances. It watches Pods and ConfigMaps only in the
// namespaces that have one.
type Finder struct {
	client       kubernetes.Interface
	statefulSets *mirror.Mirror[*workload]
	deployments  *mirror.Mirror[*workload]
	sites        map[string]*site
}

// site is the watches of one instance's namespace.
type site struct {
	selector   string
	stop       context.CancelFunc
	pods       *mirror.Mirror[*replica]
	configMaps *mirror.Mirror[configMap]
	// started has the settings of each run of the controller, as first seen. A process reads its
	// environment once, so a later edit of a ConfigMap does not change them.
	started map[string]Settings
}

type configMap struct {
	name string
	data map[string]string
}

// NewFinder returns a Finder that works while Run does.
func NewFinder(client kubernetes.Interface) *Finder {
	apps := client.AppsV1()
	return &Finder{
		client:       client,
		statefulSets: mirror.New("statefulsets", apps.StatefulSets(metav1.NamespaceAll), workloadSelector, trimStatefulSet),
		deployments:  mirror.New("deployments", apps.Deployments(metav1.NamespaceAll), workloadSelector, trimDeployment),
		sites:        map[string]*site{},
	}
}

// Run watches until the context ends.
func (f *Finder) Run(ctx context.Context) {
	go f.deployments.Run(ctx)
	f.statefulSets.Run(ctx)
}

// Instances returns the instances as they are now. Watches for new ones last as long as the context.
// It must be called from one goroutine.
func (f *Finder) Instances(ctx context.Context) (Instances, error) {
	statefulSets, deployments := f.statefulSets.Snapshot(), f.deployments.Snapshot()
	if err := cmp.Or(statefulSets.Err, deployments.Err); err != nil {
		return nil, err
	}
	workloads := map[string]*workload{}
	for _, w := range slices.Concat(statefulSets.Items, deployments.Items) {
		// The manifests for dynamic distribution keep the StatefulSet, scaled to zero.
		if w != nil && (workloads[w.ref.Namespace] == nil || workloads[w.ref.Namespace].replicas == 0) {
			workloads[w.ref.Namespace] = w
		}
	}

	for namespace, s := range f.sites {
		if w := workloads[namespace]; w == nil || w.selector != s.selector {
			s.stop()
			delete(f.sites, namespace)
		}
	}
	var instances Instances
	for _, namespace := range slices.Sorted(maps.Keys(workloads)) {
		w := workloads[namespace]
		if f.sites[namespace] == nil {
			f.sites[namespace] = f.watchSite(ctx, w)
		}
		instances = append(instances, f.sites[namespace].instance(w))
	}
	return instances, nil
}

func (f *Finder) watchSite(ctx context.Context, w *workload) *site {
	core, namespace := f.client.CoreV1(), w.ref.Namespace
	s := &site{
		selector:   w.selector,
		pods:       mirror.New("pods in "+namespace, core.Pods(namespace), w.selector, trimPod),
		configMaps: mirror.New("configmaps in "+namespace, core.ConfigMaps(namespace), "", trimConfigMap),
	}
	ctx, s.stop = context.WithCancel(ctx)
	go s.pods.Run(ctx)
	go s.configMaps.Run(ctx)
	return s
}

func trimConfigMap(in *corev1.ConfigMap) configMap {
	maps.DeleteFunc(in.Data, func(_, value string) bool { return len(value) > maxSetting })
	return configMap{name: in.Name, data: in.Data}
}

func (s *site) instance(w *workload) *Instance {
	pods, stored := s.pods.Snapshot(), s.configMaps.Snapshot()
	data := configMaps{}
	for _, cm := range stored.Items {
		data[cm.name] = cm.data
	}
	instance := newInstance(w, data)
	if instance.Err = cmp.Or(pods.Err, stored.Err); instance.Err != nil {
		return instance
	}
	started := map[string]Settings{}
	for _, r := range pods.Items {
		if r == nil {
			continue
		}
		settings, known := s.started[r.run]
		if !known {
			settings = readSettings(r.container, data)
		}
		if r.run != "" {
			started[r.run] = settings
		}
		instance.Pods = append(instance.Pods, Pod{Name: r.name, IP: r.ip, Ready: r.ready, Settings: settings})
	}
	s.started = started
	instance.ApplicationNamespaces = servedPatterns(instance)
	return instance
}

func newInstance(w *workload, data configMaps) *Instance {
	config := data[common.ArgoCDConfigMapName]
	tracking := argov1.TrackingMethodAnnotation
	if majorVersion(w.container.Image) == 2 {
		tracking = argov1.TrackingMethodLabel
	}
	return &Instance{
		Namespace:         w.ref.Namespace,
		ServiceAccount:    cmp.Or(w.serviceAccount, "default"),
		TrackingMethod:    cmp.Or(argov1.TrackingMethod(config["application.resourceTrackingMethod"]), tracking),
		LabelKey:          cmp.Or(config["application.instanceLabelKey"], common.LabelKeyAppInstance),
		InstallationID:    config["installationID"],
		Impersonation:     config["application.sync.impersonation.enabled"] == "true",
		InClusterDisabled: config["cluster.inClusterEnabled"] == "false",
		Workload:          w.ref,
		Replicas:          w.replicas,
		Settings:          readSettings(w.container, data),
		ShardMapping:      data[common.ArgoCDAppControllerShardConfigMapName][sharding.ShardControllerMappingKey],
	}
}

// servedPatterns joins the namespace patterns of every process.
func servedPatterns(instance *Instance) []string {
	var patterns []string
	for _, settings := range instance.Running() {
		patterns = append(patterns, settings.ApplicationNamespaces...)
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}
