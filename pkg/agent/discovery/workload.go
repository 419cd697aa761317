package discovery

import (
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v3/common"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// workloadSelector matches what the upstream manifests, the Helm chart and both operators install.
const workloadSelector = "app.kubernetes.io/part-of=argocd"

// workload is the StatefulSet or Deployment of an application controller.
type workload struct {
	ref            corev1.ObjectReference
	replicas       int
	selector       string
	serviceAccount string
	container      *corev1.Container
}

// replica is a Pod of a workload.
type replica struct {
	name string
	// run differs between two starts of the controller's container, and is empty before the first.
	run       string
	ip        string
	ready     bool
	container *corev1.Container
}

func trimStatefulSet(s *appsv1.StatefulSet) *workload {
	return newWorkload("StatefulSet", &s.ObjectMeta, s.Spec.Replicas, s.Spec.Selector, &s.Spec.Template.Spec)
}

func trimDeployment(d *appsv1.Deployment) *workload {
	return newWorkload("Deployment", &d.ObjectMeta, d.Spec.Replicas, d.Spec.Selector, &d.Spec.Template.Spec)
}

// newWorkload returns nil for Argo CD's other components.
func newWorkload(kind string, object *metav1.ObjectMeta, replicas *int32, selector *metav1.LabelSelector, pod *corev1.PodSpec) *workload {
	container := controllerContainer(pod)
	if container == nil {
		return nil
	}
	return &workload{
		ref:            corev1.ObjectReference{APIVersion: "apps/v1", Kind: kind, Namespace: object.Namespace, Name: object.Name, UID: object.UID},
		replicas:       int(ptr.Deref(replicas, 1)),
		selector:       metav1.FormatLabelSelector(selector),
		serviceAccount: pod.ServiceAccountName,
		container:      container,
	}
}

// controllerContainer goes by the command, because installers name the container differently.
func controllerContainer(pod *corev1.PodSpec) *corev1.Container {
	runsController := func(word string) bool { return strings.Contains(word, common.CommandApplicationController) }
	for _, c := range pod.Containers {
		if slices.ContainsFunc(slices.Concat(c.Command, c.Args), runsController) && !isSidecar(c.Name, pod) {
			return &c
		}
	}
	for _, c := range pod.Containers {
		if isControllerName(c.Name) {
			return &c
		}
	}
	return nil
}

func isControllerName(name string) bool { return strings.HasSuffix(name, "application-controller") }

// isSidecar is true for a container that only mentions the controller, as a service mesh's does.
func isSidecar(name string, pod *corev1.PodSpec) bool {
	return !isControllerName(name) && slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return isControllerName(c.Name) })
}

// trimPod returns nil for a Pod that does not run the controller, or never will again.
func trimPod(pod *corev1.Pod) *replica {
	container := controllerContainer(&pod.Spec)
	if container == nil || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
		return nil
	}
	r := &replica{name: pod.Name, container: container}
	if pod.Status.Phase == corev1.PodRunning {
		r.ip = pod.Status.PodIP
	}
	r.ready = pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == container.Name && status.State.Running != nil {
			r.run = string(pod.UID) + status.State.Running.StartedAt.String()
		}
	}
	return r
}
