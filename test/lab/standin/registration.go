package standin

import (
	"context"
	"crypto/x509/pkix"
	"errors"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"open-cluster-management.io/gitops-gc/test/lab"
)

const (
	leasePoll  = 500 * time.Millisecond
	leaseGrace = 5 * time.Minute
)

// RegistrationIdentity returns the identity that a cluster's registration agent has on the hub, with every right.
func RegistrationIdentity(hub *lab.Cluster, cluster string) (*lab.Identity, error) {
	group := "system:open-cluster-management:" + cluster
	return hub.User(group+":registration", group, "system:masters")
}

// NewAddonRequest returns the certificate request that a registration agent files for an add-on, and its key.
func NewAddonRequest(cluster, addon string, subject addonv1alpha1.Subject) (*certificatesv1.CertificateSigningRequest, []byte, error) {
	keyPEM, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, nil, err
	}
	key, err := keyutil.ParsePrivateKeyPEM(keyPEM)
	if err != nil {
		return nil, nil, err
	}
	request, err := certutil.MakeCSR(key, &pkix.Name{CommonName: subject.User, Organization: subject.Groups}, []string{addon + ".addon.open-cluster-management.io"}, nil)
	return &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: "addon-" + cluster + "-" + addon + "-",
			Labels:       map[string]string{clusterv1.ClusterNameLabelKey: cluster, addonv1alpha1.AddonLabelKey: addon},
		},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request: request, SignerName: certificatesv1.KubeAPIServerClientSignerName,
			Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageKeyEncipherment, certificatesv1.UsageClientAuth},
		},
	}, keyPEM, err
}

// StartRegistrationAgent runs a stand-in for the add-on half of OCM's registration agent. It asks for each
// add-on's certificate, keeps it in Secret <add-on>-hub-kubeconfig, and turns the add-on's Lease into
// Available. It renews a certificate only when that Secret is deleted.
func StartRegistrationAgent(l *lab.Lab, cluster string, hub, spoke *lab.Identity) (stop func(), err error) {
	agent := &registrationAgent{hub: hub, spoke: spoke.Client, secrets: map[string]*corev1.Secret{}}
	return Run(l, cluster+"-registration-agent", hub.Config, cluster, func(mgr manager.Manager) error {
		agent.addons = mgr.GetClient()
		return builder.ControllerManagedBy(mgr).For(&addonv1alpha1.ManagedClusterAddOn{}).WithOptions(retryWithin(time.Second)).Complete(agent)
	})
}

type registrationAgent struct {
	hub           *lab.Identity
	addons, spoke client.Client
	// secrets holds what was written, by add-on.
	secrets map[string]*corev1.Secret
}

func (a *registrationAgent) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	addon := &addonv1alpha1.ManagedClusterAddOn{}
	err := a.addons.Get(ctx, request.NamespacedName, addon)
	if secret := a.secrets[request.Name]; secret != nil && apierrors.IsNotFound(err) {
		delete(a.secrets, request.Name)
		err = a.spoke.Delete(ctx, secret)
	}
	if err != nil || len(addon.Status.Registrations) == 0 {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if err := errors.Join(a.register(ctx, addon), a.checkLease(ctx, addon)); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: leasePoll}, nil
}

func (a *registrationAgent) register(ctx context.Context, addon *addonv1alpha1.ManagedClusterAddOn) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: addon.Status.Namespace, Name: addon.Name + "-hub-kubeconfig"}}
	if err := a.spoke.Get(ctx, client.ObjectKeyFromObject(secret), secret); !apierrors.IsNotFound(err) {
		return err
	}
	if err := a.spoke.Get(ctx, client.ObjectKey{Name: secret.Namespace}, &corev1.Namespace{}); err != nil {
		return err
	}
	csr, key, err := NewAddonRequest(addon.Namespace, addon.Name, addon.Status.Registrations[0].Subject) //nolint:staticcheck // Its successor is only in v1beta1.
	if err != nil {
		return err
	}
	if err := a.hub.Client.Create(ctx, csr); err != nil {
		return err
	}
	certificate, err := a.hub.WaitIssued(ctx, csr)
	if err != nil {
		return err
	}
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"hub": {Server: a.hub.Config.Host, CertificateAuthorityData: a.hub.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"agent": {ClientCertificate: corev1.TLSCertKey, ClientKey: corev1.TLSPrivateKeyKey}},
		Contexts:       map[string]*clientcmdapi.Context{"hub": {Cluster: "hub", AuthInfo: "agent"}},
		CurrentContext: "hub",
	})
	if err != nil {
		return err
	}
	secret.Data = map[string][]byte{"kubeconfig": kubeconfig, corev1.TLSCertKey: certificate, corev1.TLSPrivateKeyKey: key}
	a.secrets[addon.Name] = secret
	return a.spoke.Create(ctx, secret)
}

func (a *registrationAgent) checkLease(ctx context.Context, addon *addonv1alpha1.ManagedClusterAddOn) error {
	condition := metav1.Condition{Type: addonv1alpha1.ManagedClusterAddOnConditionAvailable}
	lease := &coordinationv1.Lease{}
	switch err := a.spoke.Get(ctx, client.ObjectKey{Namespace: addon.Status.Namespace, Name: addon.Name}, lease); {
	case apierrors.IsNotFound(err):
		condition.Status, condition.Reason = metav1.ConditionUnknown, addonv1alpha1.AddonAvailableReasonLeaseLeaseNotFound
	case err != nil:
		return err
	case time.Since(lease.Spec.RenewTime.Time) < leaseGrace:
		condition.Status, condition.Reason = metav1.ConditionTrue, addonv1alpha1.AddonAvailableReasonLeaseLeaseUpdated
	default:
		condition.Status, condition.Reason = metav1.ConditionFalse, addonv1alpha1.AddonAvailableReasonLeaseUpdateStopped
	}
	if !meta.SetStatusCondition(&addon.Status.Conditions, condition) {
		return nil
	}
	return a.addons.Status().Update(ctx, addon)
}
