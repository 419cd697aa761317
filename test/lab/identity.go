package lab

import (
	"context"
	"fmt"
	"net/url"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Identity is one user's access to one cluster.
type Identity struct {
	// Username is what RBAC and Requests know it by.
	Username string
	// Kubeconfig is the path of a self-contained kubeconfig.
	Kubeconfig string
	// Config has no client-side rate limit.
	Config *rest.Config
	// Client reads from the API server, not from a cache, and knows the kinds in Scheme.
	Client client.WithWatch
}

// User returns a certificate identity. It has no rights until it is granted some, or is in group system:masters.
func (c *Cluster) User(name string, groups ...string) (*Identity, error) {
	pair, err := c.authority.issue(name, groups)
	if err != nil {
		return nil, err
	}
	return c.identity(name, "", &clientcmdapi.AuthInfo{ClientCertificateData: pair.cert, ClientKeyData: pair.key})
}

// ServiceAccount returns a token identity. It creates the account and its Namespace if they are missing.
func (c *Cluster) ServiceAccount(ctx context.Context, namespace, name string) (*Identity, error) {
	if err := c.CreateNamespaces(ctx, namespace); err != nil {
		return nil, err
	}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	if err := client.IgnoreAlreadyExists(c.Client.Create(ctx, account)); err != nil {
		return nil, err
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(30 * 24 * 3600))}}
	if err := c.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return nil, err
	}
	return c.identity(fmt.Sprintf("system:serviceaccount:%s:%s", namespace, name), namespace, &clientcmdapi.AuthInfo{Token: request.Status.Token})
}

// Administrator is ServiceAccount with every right.
func (c *Cluster) Administrator(ctx context.Context, namespace, name string) (*Identity, error) {
	identity, err := c.ServiceAccount(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	return identity, c.Grant(ctx, identity, "cluster-admin")
}

// Grant binds a ClusterRole, such as cluster-admin, to an identity in the whole cluster. It waits until
// the authorizer has seen that, or a controller that starts next would fail its first list.
func (c *Cluster) Grant(ctx context.Context, identity *Identity, clusterRole string) error {
	err := client.IgnoreAlreadyExists(c.Client.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "lab:" + clusterRole + ":" + identity.Username},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: clusterRole},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: identity.Username}},
	}))
	if err != nil {
		return err
	}
	role := &rbacv1.ClusterRole{}
	if err := c.Client.Get(ctx, client.ObjectKey{Name: clusterRole}, role); err != nil {
		return client.IgnoreNotFound(err)
	}
	for _, rule := range role.Rules {
		if len(rule.Resources) > 0 && len(rule.ResourceNames) == 0 {
			return identity.waitForRight(ctx, authorizationv1.ResourceAttributes{Verb: rule.Verbs[0], Group: rule.APIGroups[0], Resource: rule.Resources[0]})
		}
	}
	return nil
}

// CACertificate returns the PEM certificate that signs the cluster's server and clients.
func (c *Cluster) CACertificate() []byte { return c.authority.pem.cert }

func (c *Cluster) identity(username, namespace string, auth *clientcmdapi.AuthInfo) (*Identity, error) {
	kubeconfig := clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{c.Name: {Server: "https://" + c.Address.String(), CertificateAuthorityData: c.CACertificate()}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{username: auth},
		Contexts:       map[string]*clientcmdapi.Context{c.Name: {Cluster: c.Name, AuthInfo: username, Namespace: namespace}},
		CurrentContext: c.Name,
	}
	// KUBECONFIG is a list with colons between its paths, so the name must not keep any.
	path := c.file(c.Lab.unique(c.Name+"-"+url.QueryEscape(username)) + ".kubeconfig")
	if err := clientcmd.WriteToFile(kubeconfig, path); err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(kubeconfig, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	typed, err := client.NewWithWatch(config, client.Options{Scheme: Scheme})
	return &Identity{Username: username, Kubeconfig: path, Config: config, Client: typed}, err
}
