package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	certificatesv1 "k8s.io/api/certificates/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// WaitIssued returns a request's certificate, once it is approved and signed. Signing needs SigningControllers.
func (i *Identity) WaitIssued(ctx context.Context, csr *certificatesv1.CertificateSigningRequest) ([]byte, error) {
	err := Wait(ctx, "the certificate of "+csr.Name, func() error {
		if err := i.Client.Get(ctx, client.ObjectKeyFromObject(csr), csr); err != nil || len(csr.Status.Certificate) > 0 {
			return err
		}
		return fmt.Errorf("its conditions are %v", csr.Status.Conditions)
	})
	return csr.Status.Certificate, err
}

// ServingCertDir returns a new folder with a tls.crt and a tls.key for a loopback server. CACertificate signs it.
func (c *Cluster) ServingCertDir() (string, error) {
	pair, err := c.authority.issue("webhook", nil)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(c.dir, "serving-")
	if err != nil {
		return "", err
	}
	return dir, errors.Join(os.WriteFile(filepath.Join(dir, "tls.crt"), pair.cert, 0o600), os.WriteFile(filepath.Join(dir, "tls.key"), pair.key, 0o600))
}
