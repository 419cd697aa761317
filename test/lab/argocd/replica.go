package argocd

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/argoproj/argo-cd/v3/common"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/test/lab"
)

//go:embed controller/main.go
var controllerSource []byte

// settingVariables are the variables that Argo CD's manifests fill from argocd-cm.
var settingVariables = map[string]string{
	"ARGOCD_RECONCILIATION_TIMEOUT": "timeout.reconciliation",
	"ARGOCD_RECONCILIATION_JITTER":  "timeout.reconciliation.jitter",
}

// ControllerOptions describes an application controller.
type ControllerOptions struct {
	// Replicas is the number of shards. It defaults to one.
	Replicas int
	// Env goes into each Pod and process, and overrides the lab's: ARGOCD_CONTROLLER_SHARDING_ALGORITHM, for one.
	Env map[string]string
	// Path replaces the binary with another build of ./controller, such as one of an older Argo CD.
	Path string
}

// Replica is one process of the application controller, and the Pod that describes it. Killing or
// freezing the Process alone leaves a Pod that claims to be ready.
type Replica struct {
	Process *lab.Process
	Pod     *corev1.Pod
	// Metrics is the address in the Pod's IP and its --metrics-port.
	Metrics netip.AddrPort

	instance *Instance
	set      *appsv1.StatefulSet
	shard    int
	path     string
}

// StartController runs the application controller. Nothing in the lab runs Pods, so it also creates the
// StatefulSet and Pods by which an agent finds the processes. Each Pod has a metrics port of its own.
func (i *Instance) StartController(ctx context.Context, options ControllerOptions) (err error) {
	options.Replicas = cmp.Or(options.Replicas, 1)
	if options.Path == "" {
		if options.Path, err = ControllerPath(); err != nil {
			return err
		}
	}
	set := i.statefulSet(options)
	if err := i.Cluster.Client.Create(ctx, set); err != nil {
		return err
	}
	for shard := range options.Replicas {
		replica := &Replica{instance: i, set: set, shard: shard, path: options.Path}
		if replica.Metrics, err = i.Cluster.Lab.FreeAddress(); err != nil {
			return err
		}
		if err := replica.Start(ctx); err != nil {
			return err
		}
		i.Replicas = append(i.Replicas, replica)
	}
	count := *set.Spec.Replicas
	set.Status = appsv1.StatefulSetStatus{
		ObservedGeneration: set.Generation, Replicas: count, ReadyReplicas: count, AvailableReplicas: count, UpdatedReplicas: count,
	}
	return i.Cluster.Client.Status().Update(ctx, set)
}

// ControllerPath returns the application controller's binary, and builds it the first time.
func ControllerPath() (string, error) {
	module, err := lab.FindModule(lab.ArgoCDModule)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(controllerSource)
	return lab.Build(ControllerName, fmt.Sprintf("%s-%x", module.Version, sum[:4]), "./lab/argocd/controller", "")
}

func (i *Instance) statefulSet(options ControllerOptions) *appsv1.StatefulSet {
	values := map[string]string{
		common.EnvControllerReplicas:    strconv.Itoa(options.Replicas),
		"ARGOCD_APPLICATION_NAMESPACES": strings.Join(i.ApplicationNamespaces, ","),
	}
	maps.Copy(values, options.Env)
	var env []corev1.EnvVar
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, corev1.EnvVar{Name: name, Value: values[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(settingVariables)) {
		if _, overridden := values[name]; !overridden {
			env = append(env, corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{
				LocalObjectReference: corev1.LocalObjectReference{Name: common.ArgoCDConfigMapName}, Key: settingVariables[name], Optional: new(true),
			}}})
		}
	}

	meta := i.meta(ControllerName)
	meta.Labels["app.kubernetes.io/component"] = "application-controller"
	podLabels := map[string]string{"app.kubernetes.io/name": ControllerName}
	return &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(options.Replicas)), ServiceName: ControllerName, Selector: &metav1.LabelSelector{MatchLabels: podLabels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: podLabels}, Spec: corev1.PodSpec{
			ServiceAccountName: ControllerName,
			Containers: []corev1.Container{{
				Name: ControllerName, Image: "quay.io/argoproj/argocd:" + i.version, Args: []string{"/usr/local/bin/" + ControllerName}, Env: env,
			}},
		}},
	}}
}

// Start runs the replica, and creates its Pod once it serves metrics. It replaces a running one, as a
// restart does, and reads argocd-cm anew.
func (r *Replica) Start(ctx context.Context) error {
	if err := r.Stop(ctx); err != nil {
		return err
	}
	i := r.instance
	env, err := r.environment(ctx)
	if err != nil {
		return err
	}
	name, started := fmt.Sprintf("%s-%d", ControllerName, r.shard), metav1.Now()
	r.Process, err = i.Cluster.Lab.Start(lab.Command{
		Name: i.Cluster.Name + "-" + name, Path: r.path, Kubeconfig: i.Identity.Kubeconfig, Env: env,
		Args: []string{"--namespace=" + i.Namespace, "--metrics-address=" + r.Metrics.String()},
	})
	if err != nil {
		return err
	}
	if err := r.Process.WaitUntil(ctx, func(ctx context.Context) error {
		_, err := lab.HTTPGet(ctx, "http://"+r.Metrics.String()+"/metrics")
		return err
	}); err != nil {
		return err
	}
	return r.createPod(ctx, name, started)
}

// Stop kills the process and deletes its Pod.
func (r *Replica) Stop(ctx context.Context) error {
	if r.Process != nil {
		r.Process.Kill()
	}
	if r.Pod == nil {
		return nil
	}
	return client.IgnoreNotFound(r.instance.Cluster.Client.Delete(ctx, r.Pod))
}

// environment resolves the Pod's variables as a kubelet would, and adds what stands in for its surroundings.
func (r *Replica) environment(ctx context.Context) ([]string, error) {
	i := r.instance
	settings := &corev1.ConfigMap{}
	if err := i.Cluster.Client.Get(ctx, client.ObjectKey{Namespace: i.Namespace, Name: common.ArgoCDConfigMapName}, settings); err != nil {
		return nil, err
	}
	env := []string{
		"ARGOCD_FAKE_IN_CLUSTER=true", "REDIS_SERVER=" + i.redis, "ARGOCD_APPLICATION_CONTROLLER_REPO_SERVER=" + i.Git.address,
		// In a Pod, the host name gives the shard.
		fmt.Sprintf("%s=%d", common.EnvControllerShard, r.shard),
	}
	for _, variable := range r.set.Spec.Template.Spec.Containers[0].Env {
		if variable.ValueFrom != nil {
			variable.Value = settings.Data[variable.ValueFrom.ConfigMapKeyRef.Key]
		}
		env = append(env, variable.Name+"="+variable.Value)
	}
	return env, nil
}

func (r *Replica) createPod(ctx context.Context, name string, started metav1.Time) error {
	template := r.set.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name, pod.Spec.Hostname = r.set.Namespace, name, name
	pod.Labels[appsv1.StatefulSetPodNameLabel], pod.Labels[appsv1.PodIndexLabel] = name, strconv.Itoa(r.shard)
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(r.set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))}
	container := &pod.Spec.Containers[0]
	container.Args = append(container.Args, fmt.Sprint("--metrics-port=", r.Metrics.Port()))
	container.Ports = []corev1.ContainerPort{{Name: "metrics", ContainerPort: int32(r.Metrics.Port())}}
	if err := r.instance.Cluster.Client.Create(ctx, pod); err != nil {
		return err
	}
	r.Pod = pod
	pod.Status.Phase, pod.Status.PodIP, pod.Status.StartTime = corev1.PodRunning, r.Metrics.Addr().String(), &started
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: ControllerName, Image: pod.Spec.Containers[0].Image, Ready: true, Started: new(true),
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}},
	}}
	return r.instance.Cluster.Client.Status().Update(ctx, pod)
}
