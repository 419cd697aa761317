// Package argocd runs real Argo CD against a lab cluster: the repo server, the application controller
// and the ApplicationSet controller. Importing it adds Argo CD's kinds to lab.Scheme.
package argocd

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/argoproj/argo-cd/v3/common"
	argov1 "github.com/argoproj/argo-cd/v3/pkg/apis/application/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/test/lab"
)

// Names that Argo CD's own manifests use.
const (
	DefaultNamespace = "argocd"
	// ControllerName names the application controller's StatefulSet, container and service account.
	ControllerName = "argocd-application-controller"

	applicationSetControllerName = "argocd-applicationset-controller"
)

func init() { utilruntime.Must(argov1.AddToScheme(lab.Scheme)) }

// Options describes an installation.
type Options struct {
	// Namespace defaults to DefaultNamespace.
	Namespace string
	// Settings is the data of argocd-cm, such as timeout.reconciliation or application.resourceTrackingMethod.
	Settings map[string]string
	// ApplicationNamespaces are further namespaces that Applications may be in.
	ApplicationNamespaces []string
}

// Instance is one Argo CD on one cluster.
type Instance struct {
	Options
	Cluster *lab.Cluster
	Git     *Git
	// Identity is the application controller's service account. It has every right, as upstream grants it.
	Identity *lab.Identity
	// Replicas are the application controller's, once StartController has run.
	Replicas []*Replica

	redis, version string
}

// Install creates Argo CD's configuration and its default project. It starts no controller.
// The cluster needs lab.ArgoCDCRDs, and lab.DeletionControllers for a cascade to finish.
func Install(ctx context.Context, cluster *lab.Cluster, git *Git, options Options) (_ *Instance, err error) {
	options.Namespace = cmp.Or(options.Namespace, DefaultNamespace)
	module, err := lab.FindModule(lab.ArgoCDModule)
	if err != nil {
		return nil, err
	}
	i := &Instance{Options: options, Cluster: cluster, Git: git, version: module.Version}
	if i.Identity, err = i.Cluster.Administrator(ctx, i.Namespace, ControllerName); err != nil {
		return nil, err
	}
	if i.redis, err = startRedis(cluster.Lab); err != nil {
		return nil, err
	}
	anyKind := []argov1.ClusterResourceRestrictionItem{{Group: "*", Kind: "*"}}
	for _, object := range []client.Object{
		&corev1.ConfigMap{ObjectMeta: i.meta(common.ArgoCDConfigMapName), Data: options.Settings},
		&corev1.Secret{ObjectMeta: i.meta(common.ArgoCDSecretName), StringData: map[string]string{"server.secretkey": rand.Text()}},
		&argov1.AppProject{ObjectMeta: metav1.ObjectMeta{Namespace: i.Namespace, Name: argov1.DefaultAppProjectName}, Spec: argov1.AppProjectSpec{
			SourceRepos: []string{"*"}, SourceNamespaces: []string{"*"}, ClusterResourceWhitelist: anyKind,
			Destinations: []argov1.ApplicationDestination{{Server: "*", Namespace: "*"}},
		}},
	} {
		if err := cluster.Client.Create(ctx, object); err != nil {
			return nil, err
		}
	}
	return i, nil
}

func (i *Instance) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: i.Namespace, Name: name, Labels: map[string]string{
		"app.kubernetes.io/name": name, "app.kubernetes.io/part-of": "argocd",
	}}
}

// StartApplicationSetController runs the ApplicationSet controller, with progressive syncs on.
func (i *Instance) StartApplicationSetController(ctx context.Context) (*lab.Process, error) {
	path, err := lab.ArgoCD.Path()
	if err != nil {
		return nil, err
	}
	identity, err := i.Cluster.Administrator(ctx, i.Namespace, applicationSetControllerName)
	if err != nil {
		return nil, err
	}
	return i.Cluster.Lab.Start(lab.Command{
		Name: i.Cluster.Name + "-" + applicationSetControllerName, Path: path, Kubeconfig: identity.Kubeconfig,
		Args: []string{
			"--namespace=" + i.Namespace, "--applicationset-namespaces=" + strings.Join(i.ApplicationNamespaces, ","),
			"--metrics-addr=0", "--probe-addr=0", "--webhook-addr=127.0.0.1:0", "--logformat=text",
			"--argocd-repo-server=" + i.Git.address, "--repo-server-plaintext",
			"--enable-progressive-syncs", "--enable-scm-providers=false",
		},
		Env: []string{"ARGOCD_BINARY_NAME=" + applicationSetControllerName, "ARGOCD_FAKE_IN_CLUSTER=true"},
	})
}

// ClusterSecret returns, without creating it, the Secret that makes a lab cluster a destination with the
// rights of a service account. Change its server to give one API server a second name.
func (i *Instance) ClusterSecret(name string, account *lab.Identity) (*corev1.Secret, error) {
	config, err := json.Marshal(argov1.ClusterConfig{
		BearerToken:     account.Config.BearerToken,
		TLSClientConfig: argov1.TLSClientConfig{CAData: account.Config.CAData, ServerName: "127.0.0.1"},
	})
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: i.Namespace, Name: "cluster-" + name, Labels: map[string]string{
			common.LabelKeySecretType: common.LabelValueSecretTypeCluster,
		}},
		Data: map[string][]byte{"name": []byte(name), "server": []byte(account.Config.Host), "config": config},
	}, err
}

// NewApplication returns, without creating it, an Application that syncs a folder of the repository
// by itself, into a Namespace on its own cluster that has the Application's name. It has no finalizer.
func (i *Instance) NewApplication(name, folder string) *argov1.Application {
	return &argov1.Application{
		ObjectMeta: metav1.ObjectMeta{Namespace: i.Namespace, Name: name},
		Spec: argov1.ApplicationSpec{
			Project:     argov1.DefaultAppProjectName,
			Source:      &argov1.ApplicationSource{RepoURL: i.Git.URL, Path: folder, TargetRevision: "HEAD"},
			Destination: argov1.ApplicationDestination{Server: argov1.KubernetesInternalAPIServerAddr, Namespace: name},
			SyncPolicy: &argov1.SyncPolicy{
				Automated:   &argov1.SyncPolicyAutomated{Prune: new(true)},
				SyncOptions: argov1.SyncOptions{"CreateNamespace=true"},
			},
		},
	}
}

// Application reads an Application in the instance's namespace.
func (i *Instance) Application(ctx context.Context, name string) (*argov1.Application, error) {
	app := &argov1.Application{}
	return app, i.Cluster.Client.Get(ctx, client.ObjectKey{Namespace: i.Namespace, Name: name}, app)
}

// Green returns nil if an Application says that it is Synced and Healthy, with no operation under way.
func (i *Instance) Green(ctx context.Context, name string) error {
	app, err := i.Application(ctx, name)
	if err != nil {
		return err
	}
	if status := app.Status; status.Sync.Status != argov1.SyncStatusCodeSynced || status.Health.Status != "Healthy" || app.Operation != nil {
		return fmt.Errorf("%s on %s is %q and %q, with conditions %v", name, i.Cluster.Name, status.Sync.Status, status.Health.Status, status.Conditions)
	}
	return nil
}

// Refresh asks Argo CD to read the repository again for an Application.
func (i *Instance) Refresh(ctx context.Context, name string) error {
	return i.Cluster.Annotate(ctx, i.NewApplication(name, ""), argov1.AnnotationKeyRefresh, string(argov1.RefreshTypeHard))
}
