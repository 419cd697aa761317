package addon

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	"open-cluster-management.io/addon-framework/pkg/agent"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	operatorv1 "open-cluster-management.io/api/operator/v1"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

const (
	// grpcServer files requests for the clusters that register over gRPC, and names the cluster's
	// identity in an annotation that it overwrites.
	grpcServer = "system:serviceaccount:open-cluster-management-hub:grpc-server-sa"
	// requestDNSName is the name that the registration agent puts in every request.
	requestDNSName = v1alpha1.AddonName + ".addon.open-cluster-management.io"
)

// Subject is the identity of a cluster's agent. It leaves out the framework's fleet-wide group.
func Subject(cluster string) addonv1alpha1.Subject {
	return addonv1alpha1.Subject{
		User:   agent.DefaultUser(cluster, v1alpha1.AddonName, v1alpha1.AddonName),
		Groups: []string{"system:open-cluster-management:cluster:" + cluster + ":addon:" + v1alpha1.AddonName},
	}
}

// checkRequest returns why a request must not be approved, or nil. The registration agent files the
// first request and each renewal under its own identity, so an agent cannot renew itself.
func checkRequest(cluster *clusterv1.ManagedCluster, addon *addonv1alpha1.ManagedClusterAddOn, csr *certificatesv1.CertificateSigningRequest) error {
	switch {
	case cluster.DeletionTimestamp != nil || addon.DeletionTimestamp != nil:
		return errors.New("the cluster or its add-on is being deleted")
	case csr.Spec.SignerName != certificatesv1.KubeAPIServerClientSignerName:
		return fmt.Errorf("the signer is %q", csr.Spec.SignerName)
	case !clientUsagesOnly(csr.Spec.Usages):
		return fmt.Errorf("the usages %q are not those of a client certificate", csr.Spec.Usages)
	}
	if err := checkRequester(cluster.Name, csr); err != nil {
		return err
	}
	return checkSubject(cluster.Name, csr.Spec.Request)
}

func clientUsagesOnly(usages []certificatesv1.KeyUsage) bool {
	return slices.Contains(usages, certificatesv1.UsageClientAuth) && !slices.ContainsFunc(usages, func(usage certificatesv1.KeyUsage) bool {
		return usage != certificatesv1.UsageClientAuth && usage != certificatesv1.UsageDigitalSignature && usage != certificatesv1.UsageKeyEncipherment
	})
}

// checkRequester accepts system:open-cluster-management:<cluster>:<agent> alone. A bare prefix would
// let cluster10 pass for cluster1, and any add-on pass for a cluster named "cluster".
func checkRequester(cluster string, csr *certificatesv1.CertificateSigningRequest) error {
	group := "system:open-cluster-management:" + cluster
	user, inGroup := csr.Spec.Username, slices.Contains(csr.Spec.Groups, group)
	if user == grpcServer {
		user, inGroup = csr.Annotations[operatorv1.CSRUsernameAnnotation], true
	}
	name, ok := strings.CutPrefix(user, group+":")
	if !ok || name == "" || strings.Contains(name, ":") || !inGroup {
		return fmt.Errorf("the requester %q is not the cluster's registration agent", user)
	}
	return nil
}

func checkSubject(cluster string, request []byte) error {
	block, _ := pem.Decode(request)
	if block == nil || block.Type != "CERTIFICATE REQUEST" {
		return errors.New("the request is not a PEM certificate request")
	}
	parsed, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return fmt.Errorf("parsing the request: %w", err)
	}
	if err := parsed.CheckSignature(); err != nil {
		return fmt.Errorf("checking the request's signature: %w", err)
	}
	want, got := Subject(cluster), parsed.Subject
	// Counting the attributes rules out a second common name, and every other kind.
	if got.CommonName != want.User || !slices.Equal(got.Organization, want.Groups) || len(got.Names) != 1+len(want.Groups) {
		return fmt.Errorf("the subject %q is not that of the cluster's agent", got)
	}
	if len(parsed.IPAddresses)+len(parsed.EmailAddresses)+len(parsed.URIs) > 0 ||
		slices.ContainsFunc(parsed.DNSNames, func(name string) bool { return name != requestDNSName }) {
		return errors.New("the request has alternative names")
	}
	return nil
}
