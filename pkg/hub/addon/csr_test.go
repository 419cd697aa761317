package addon

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	operatorv1 "open-cluster-management.io/api/operator/v1"
)

// request is what cluster1's registration agent files.
type request struct {
	cluster clusterv1.ManagedCluster
	addon   addonv1alpha1.ManagedClusterAddOn
	csr     certificatesv1.CertificateSigningRequest
	x509    x509.CertificateRequest
}

func newRequest() *request {
	r := &request{}
	r.cluster.Name = "cluster1"
	r.csr.Spec = certificatesv1.CertificateSigningRequestSpec{
		SignerName: certificatesv1.KubeAPIServerClientSignerName,
		Usages:     []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageKeyEncipherment, certificatesv1.UsageClientAuth},
		Username:   "system:open-cluster-management:cluster1:x7k2p",
		Groups:     []string{"system:open-cluster-management:cluster1", "system:authenticated"},
	}
	r.x509.DNSNames = []string{"gitops-gc.addon.open-cluster-management.io"}
	r.x509.Subject = pkix.Name{
		CommonName:   "system:open-cluster-management:cluster:cluster1:addon:gitops-gc:agent:gitops-gc",
		Organization: []string{"system:open-cluster-management:cluster:cluster1:addon:gitops-gc"},
	}
	return r
}

func (r *request) pem(tb testing.TB) []byte {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(tb, err)
	der, err := x509.CreateCertificateRequest(rand.Reader, &r.x509, key)
	require.NoError(tb, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
}

func TestCheckRequest(t *testing.T) {
	throughGRPC := func(user string) func(*request) {
		return func(r *request) {
			r.csr.Spec.Username, r.csr.Spec.Groups = grpcServer, nil
			r.csr.Annotations = map[string]string{operatorv1.CSRUsernameAnnotation: user}
		}
	}
	for name, test := range map[string]struct {
		change  func(*request)
		refusal string
	}{
		"the registration agent": {func(*request) {}, ""},
		"through gRPC":           {throughGRPC("system:open-cluster-management:cluster1:x7k2p"), ""},
		"cluster10 through gRPC": {throughGRPC("system:open-cluster-management:cluster10:x7k2p"), "requester"},
		"cluster10": {func(r *request) {
			r.csr.Spec.Username = "system:open-cluster-management:cluster10:x7k2p"
			r.csr.Spec.Groups = []string{"system:open-cluster-management:cluster10"}
		}, "requester"},
		"the gRPC annotation from another user": {func(r *request) {
			throughGRPC(r.csr.Spec.Username)(r)
			r.csr.Spec.Username = "someone"
		}, "requester"},
		"outside the cluster's group": {func(r *request) { r.csr.Spec.Groups = nil }, "requester"},
		"the agent itself":            {func(r *request) { r.csr.Spec.Username = r.x509.Subject.CommonName }, "requester"},
		"an add-on, for a cluster named cluster": {func(r *request) {
			r.cluster.Name = "cluster"
			r.csr.Spec.Username, r.csr.Spec.Groups = r.x509.Subject.CommonName, []string{"system:open-cluster-management:cluster"}
		}, "requester"},
		"another signer":    {func(r *request) { r.csr.Spec.SignerName = certificatesv1.KubeletServingSignerName }, "signer"},
		"server usage":      {func(r *request) { r.csr.Spec.Usages[0] = certificatesv1.UsageServerAuth }, "usages"},
		"no client usage":   {func(r *request) { r.csr.Spec.Usages = r.csr.Spec.Usages[:2] }, "usages"},
		"cluster10's user":  {func(r *request) { r.x509.Subject.CommonName = Subject("cluster10").User }, "subject"},
		"cluster10's group": {func(r *request) { r.x509.Subject.Organization = Subject("cluster10").Groups }, "subject"},
		"one more group": {func(r *request) {
			r.x509.Subject.Organization = append(r.x509.Subject.Organization, "system:nodes")
		}, "subject"},
		"two common names": {func(r *request) {
			commonName := asn1.ObjectIdentifier{2, 5, 4, 3}
			r.x509.Subject.ExtraNames = []pkix.AttributeTypeAndValue{{Type: commonName, Value: "admin"}, {Type: commonName, Value: r.x509.Subject.CommonName}}
		}, "subject"},
		"another DNS name":  {func(r *request) { r.x509.DNSNames = []string{"example.com"} }, "alternative names"},
		"an IP address":     {func(r *request) { r.x509.IPAddresses = []net.IP{net.IPv6loopback} }, "alternative names"},
		"not PEM":           {func(r *request) { r.csr.Spec.Request = []byte("text") }, "PEM"},
		"a deleted add-on":  {func(r *request) { r.addon.DeletionTimestamp = new(metav1.Now()) }, "being deleted"},
		"a deleted cluster": {func(r *request) { r.cluster.DeletionTimestamp = new(metav1.Now()) }, "being deleted"},
		"a bad signature": {func(r *request) {
			block, _ := pem.Decode(r.pem(t))
			block.Bytes[len(block.Bytes)-1]++
			r.csr.Spec.Request = pem.EncodeToMemory(block)
		}, "signature"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRequest()
			test.change(r)
			if r.csr.Spec.Request == nil {
				r.csr.Spec.Request = r.pem(t)
			}
			if err := checkRequest(&r.cluster, &r.addon, &r.csr); test.refusal == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, test.refusal)
			}
		})
	}
}

// FuzzOneClusterPerRequester checks that no requester passes for two clusters.
func FuzzOneClusterPerRequester(f *testing.F) {
	f.Add("system:open-cluster-management:cluster10:x7k2p", "cluster1", "cluster10")
	f.Add(Subject("edge").User, "cluster", "edge")
	f.Fuzz(func(t *testing.T, user, a, b string) {
		csr := &certificatesv1.CertificateSigningRequest{Spec: certificatesv1.CertificateSigningRequestSpec{
			Username: user, Groups: []string{"system:open-cluster-management:" + a, "system:open-cluster-management:" + b},
		}}
		if checkRequester(a, csr) == nil && checkRequester(b, csr) == nil {
			require.Equal(t, a, b)
		}
	})
}

func TestReporterIgnoresTheSubjectInStatus(t *testing.T) {
	addon := &addonv1alpha1.ManagedClusterAddOn{ObjectMeta: metav1.ObjectMeta{Namespace: "cluster1"}}
	addon.Status.Registrations = []addonv1alpha1.RegistrationConfig{{Subject: addonv1alpha1.Subject{User: "someone"}}}
	require.Equal(t, Subject("cluster1").User, reporter(addon).Name)

	addon.Status.KubeClientDriver = "token"
	account := reporter(addon)
	require.Equal(t, "ServiceAccount cluster1/gitops-gc-agent", account.Kind+" "+account.Namespace+"/"+account.Name)
}
