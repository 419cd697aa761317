package agentlab

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"time"

	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/test/lab"
)

func init() { utilruntime.Must(argov1.AddToScheme(lab.Scheme)) }

const controllerName = "argocd-application-controller"

// Controller describes a stand-in for an application controller. It reconciles nothing.
type Controller struct {
	Namespace string
	Replicas  int
	// Dynamic makes it a Deployment with dynamic distribution, and not a StatefulSet.
	Dynamic bool
	Env     []corev1.EnvVar
}

// Replica is a Pod, and a metrics port that answers as the test says.
type Replica struct {
	Pod     *corev1.Pod
	handler atomic.Pointer[http.HandlerFunc]
}

// Answer sets the replica's reply.
func (r *Replica) Answer(handler http.HandlerFunc) { r.handler.Store(&handler) }

// Claim makes the replica claim exactly these Applications.
func (r *Replica) Claim(apps ...*argov1.Application) { r.Answer(Metrics(apps...)) }

// Metrics replies as a controller that owns these Applications does.
func Metrics(apps ...*argov1.Application) http.HandlerFunc {
	reply := []byte("go_goroutines 1\n# TYPE argocd_app_info gauge\n")
	for _, app := range apps {
		reply = fmt.Appendf(reply, `argocd_app_info{autosync_enabled="true",dest_namespace=%[1]q,dest_server=%[3]q,health_status="Healthy",name=%[1]q,`+
			`namespace=%[2]q,operation="",project="default",repo="https://git.example.com/apps",sync_status="Synced"} 1`+"\n",
			app.Name, app.Namespace, app.Spec.Destination.Server)
	}
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(reply) }
}

// Start creates the Namespace, the workload and its Pods. The replicas start out claiming nothing.
func (c Controller) Start(ctx context.Context, cluster *lab.Cluster) ([]*Replica, error) {
	if err := cluster.CreateNamespaces(ctx, c.Namespace); err != nil {
		return nil, err
	}
	env := corev1.EnvVar{Name: "ARGOCD_CONTROLLER_REPLICAS", Value: strconv.Itoa(c.Replicas)}
	if c.Dynamic {
		env = corev1.EnvVar{Name: "ARGOCD_ENABLE_DYNAMIC_CLUSTER_DISTRIBUTION", Value: "true"}
	}
	labels := map[string]string{"app.kubernetes.io/name": controllerName, "app.kubernetes.io/part-of": "argocd"}
	object := metav1.ObjectMeta{Namespace: c.Namespace, Name: controllerName, Labels: labels}
	selector, count := &metav1.LabelSelector{MatchLabels: labels}, new(int32(c.Replicas))
	template := corev1.PodTemplateSpec{Labels: labels, Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Name: controllerName, Image: "registry.example.com/argocd:v3.0.0", Args: []string{controllerName}, Env: append([]corev1.EnvVar{env}, c.Env...),
	}}}}

	replicas := make([]*Replica, c.Replicas)
	for i := range replicas {
		replicas[i] = &Replica{Pod: &corev1.Pod{Namespace: c.Namespace, Name: fmt.Sprint(controllerName, "-", i), Labels: labels, Spec: *template.Spec.DeepCopy()}}
		if err := replicas[i].start(ctx, cluster); err != nil {
			return nil, err
		}
	}
	var workload client.Object = &appsv1.StatefulSet{ObjectMeta: object, Spec: appsv1.StatefulSetSpec{Replicas: count, Selector: selector, Template: template}}
	if c.Dynamic {
		workload = &appsv1.Deployment{ObjectMeta: object, Spec: appsv1.DeploymentSpec{Replicas: count, Selector: selector, Template: template}}
	}
	return replicas, cluster.Client.Create(ctx, workload)
}

func (r *Replica) start(ctx context.Context, cluster *lab.Cluster) error {
	r.Claim()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { (*r.handler.Load())(w, request) }))
	cluster.Lab.OnClose(server.Close)
	address := server.Listener.Addr().(*net.TCPAddr)
	container := &r.Pod.Spec.Containers[0]
	container.Args = append(container.Args, fmt.Sprint("--metrics-port=", address.Port))
	if err := cluster.Client.Create(ctx, r.Pod); err != nil {
		return err
	}
	r.Pod.Status.Phase, r.Pod.Status.PodIP = corev1.PodRunning, address.IP.String()
	r.Pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	r.Pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: controllerName, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}},
	}}
	return cluster.Client.Status().Update(ctx, r.Pod)
}

// NewApplication returns, without creating it, a green in-cluster Application that was last reconciled some time ago.
func NewApplication(namespace, name string, age time.Duration) *argov1.Application {
	return &argov1.Application{
		Namespace: namespace, Name: name,
		Spec: argov1.ApplicationSpec{
			Project:     argov1.DefaultAppProjectName,
			Source:      &argov1.ApplicationSource{RepoURL: "https://git.example.com/apps.git", Path: name},
			Destination: argov1.ApplicationDestination{Server: argov1.KubernetesInternalAPIServerAddr, Namespace: name},
		},
		Status: argov1.ApplicationStatus{
			ReconciledAt: &metav1.Time{Time: time.Now().Add(-age)},
			Sync:         argov1.SyncStatus{Status: argov1.SyncStatusCodeSynced},
			Health:       argov1.AppHealthStatus{Status: "Healthy"},
		},
	}
}

// Deliver makes an Application cascade, and gives it the owner that the work agent would.
func Deliver(app *argov1.Application) *argov1.Application {
	app.Finalizers = []string{argov1.ResourcesFinalizerName}
	app.OwnerReferences = []metav1.OwnerReference{{APIVersion: "work.open-cluster-management.io/v1", Kind: "AppliedManifestWork", Name: app.Name, UID: "work"}}
	return app
}
