package standin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"open-cluster-management.io/gitops-gc/test/lab"
)

const (
	volumePoll   = 500 * time.Millisecond
	restartDelay = 3 * time.Second
)

// Kubelet is a stand-in for a node. It runs one process for each Deployment of a gitops-gc binary, with
// that Deployment's arguments and ServiceAccount, and keeps its Secret and ConfigMap volumes current in
// folders. It restarts a process that ends. It pulls no image, passes no environment, runs no probe,
// and moves the ports to loopback.
type Kubelet struct {
	cluster *lab.Cluster
	dir     string

	mu   sync.Mutex
	pods map[client.ObjectKey]pod
}

type pod struct {
	template corev1.PodTemplateSpec
	service  *lab.Service
}

// StartKubelet starts a Kubelet.
func StartKubelet(cluster *lab.Cluster) (*Kubelet, error) {
	dir, err := os.MkdirTemp(cluster.Lab.Dir, cluster.Name+"-volumes-")
	if err != nil {
		return nil, err
	}
	k := &Kubelet{cluster: cluster, dir: dir, pods: map[client.ObjectKey]pod{}}
	_, err = Run(cluster.Lab, cluster.Name+"-kubelet", cluster.Config, "", func(mgr manager.Manager) error {
		return builder.ControllerManagedBy(mgr).For(&appsv1.Deployment{}).WithOptions(retryWithin(volumePoll)).Complete(k)
	})
	return k, err
}

// Service returns the process of a Deployment, or an error while there is none or it has ended.
func (k *Kubelet) Service(namespace, name string) (*lab.Service, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	running, ok := k.pods[client.ObjectKey{Namespace: namespace, Name: name}]
	if !ok {
		return nil, fmt.Errorf("%s does not run Deployment %s/%s", k.cluster.Name, namespace, name)
	}
	return running.service, running.service.Alive()
}

// Reconcile starts, replaces or stops one Deployment's process.
func (k *Kubelet) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	deployment := &appsv1.Deployment{}
	err := k.cluster.Client.Get(ctx, request.NamespacedName, deployment)
	if err != nil && !apierrors.IsNotFound(err) {
		return reconcile.Result{}, err
	}
	template := deployment.Spec.Template

	k.mu.Lock()
	defer k.mu.Unlock()
	running, isRunning := k.pods[request.NamespacedName]
	if isRunning && running.service.Alive() != nil {
		delete(k.pods, request.NamespacedName)
		return reconcile.Result{RequeueAfter: restartDelay}, nil //nolint:nilerr // That it ended is no fault of the kubelet.
	}
	if isRunning && !equality.Semantic.DeepEqual(running.template, template) {
		// How a replaced process ended is in its log.
		_ = running.service.Stop()
		delete(k.pods, request.NamespacedName)
		isRunning = false
	}
	if template.Labels["app.kubernetes.io/name"] != "gitops-gc" {
		return reconcile.Result{}, nil
	}

	root := filepath.Join(k.dir, string(deployment.UID))
	if err := k.project(ctx, request.Namespace, template.Spec, root); err != nil {
		return reconcile.Result{}, err
	}
	if !isRunning {
		service, err := k.start(ctx, request.Namespace, template.Spec, root)
		if err != nil {
			return reconcile.Result{}, err
		}
		k.pods[request.NamespacedName] = pod{template, service}
	}
	return reconcile.Result{RequeueAfter: volumePoll}, nil
}

func (k *Kubelet) start(ctx context.Context, namespace string, spec corev1.PodSpec, root string) (*lab.Service, error) {
	identity, err := k.cluster.ServiceAccount(ctx, namespace, spec.ServiceAccountName)
	if err != nil {
		return nil, err
	}
	container := spec.Containers[0]
	options := lab.ServiceOptions{Identity: identity, Namespace: namespace}
	for _, arg := range container.Args {
		for _, mount := range container.VolumeMounts {
			arg = strings.Replace(arg, "="+mount.MountPath, "="+filepath.Join(root, mount.Name), 1)
		}
		if !strings.Contains(arg, "-bind-address=") {
			options.Args = append(options.Args, arg)
		}
	}
	if path.Base(container.Command[0]) == lab.ManagerBinary {
		return k.cluster.StartManager(ctx, options)
	}
	return k.cluster.StartAgent(ctx, lab.AgentOptions{ServiceOptions: options})
}

// project writes each volume into a folder of root.
func (k *Kubelet) project(ctx context.Context, namespace string, spec corev1.PodSpec, root string) error {
	for _, volume := range spec.Volumes {
		secret, configMap := &corev1.Secret{}, &corev1.ConfigMap{}
		err := os.MkdirAll(filepath.Join(root, volume.Name), 0o700)
		switch {
		case err != nil:
		case volume.Secret != nil:
			err = k.cluster.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: volume.Secret.SecretName}, secret)
		case volume.ConfigMap != nil:
			err = k.cluster.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: volume.ConfigMap.Name}, configMap)
		}
		for name, content := range secret.Data {
			err = errors.Join(err, replaceFile(filepath.Join(root, volume.Name, name), content))
		}
		for name, content := range configMap.Data {
			err = errors.Join(err, replaceFile(filepath.Join(root, volume.Name, name), []byte(content)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// replaceFile never shows a reader half a file.
func replaceFile(name string, content []byte) error {
	if err := os.WriteFile(name+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}
