package fleet

import (
	"context"
	"fmt"
	"net"
	"os"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/test/lab"
)

// startRealAddons runs OCM's "addon" and "registration" binaries, and lets each cluster join as a
// klusterlet would.
func (f *Fleet) startRealAddons(ctx context.Context) error {
	hub, err := f.Hub.Administrator(ctx, "open-cluster-management-hub", "cluster-manager")
	if err != nil {
		return err
	}
	if err := f.serveAddonV1beta1(ctx, hub); err != nil {
		return err
	}
	bootstrap, err := f.Hub.Administrator(ctx, hubNamespace, "cluster-bootstrap")
	if err != nil {
		return err
	}
	if err := f.runOCM("addon-manager", "addon", hub, "open-cluster-management-hub", "manager"); err != nil {
		return err
	}
	if err := f.runOCM("registration-controller", "registration", hub, "open-cluster-management-hub", "controller",
		"--feature-gates=ManagedClusterAutoApproval=true", "--auto-approved-csr-users="+bootstrap.Username); err != nil {
		return err
	}
	for _, spoke := range f.Spokes {
		local, err := spoke.Administrator(ctx, agentNamespace, "klusterlet-registration-sa")
		if err != nil {
			return err
		}
		dir, err := os.MkdirTemp(f.Lab.Dir, spoke.Name+"-hub-kubeconfig-")
		if err != nil {
			return err
		}
		if err := f.runOCM(spoke.Name+"-registration-agent", "registration", local, agentNamespace, "agent",
			"--spoke-cluster-name="+spoke.Name, "--bootstrap-kubeconfig="+bootstrap.Kubeconfig, "--hub-kubeconfig-dir="+dir); err != nil {
			return err
		}
	}
	return nil
}

func (f *Fleet) runOCM(name, binary string, identity *lab.Identity, namespace string, args ...string) error {
	address, err := f.Lab.FreeAddress()
	if err != nil {
		return err
	}
	_, err = f.runReal(lab.Command{Name: name, Path: binary, Kubeconfig: identity.Kubeconfig, Args: append(args,
		"--kubeconfig="+identity.Kubeconfig, "--namespace="+namespace, "--listen="+address.String(), "--disable-leader-election")})
	return err
}

// serveAddonV1beta1 adds the API version that current OCM speaks, behind OCM's own conversion webhook.
func (f *Fleet) serveAddonV1beta1(ctx context.Context, hub *lab.Identity) error {
	address, err := f.Lab.FreeAddress()
	if err != nil {
		return err
	}
	certs, err := f.Hub.ServingCertDir()
	if err != nil {
		return err
	}
	path, err := RealBinary("addon")
	if err != nil {
		return err
	}
	// Upstream's webhook binds every interface and has no --host, so a build without that flag stops here.
	webhook, err := f.Lab.Start(lab.Command{Name: "addon-webhook", Path: path, Kubeconfig: hub.Kubeconfig, Args: []string{
		"webhook-server", "--host=" + address.Addr().String(), fmt.Sprint("--port=", address.Port()),
		"--certdir=" + certs, "--metrics-port=0", "--health-probe-port=0",
	}})
	if err != nil {
		return err
	}
	if err := webhook.WaitUntil(ctx, func(ctx context.Context) error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", address.String())
		if err != nil {
			return err
		}
		return connection.Close()
	}); err != nil {
		return err
	}

	if err := f.Hub.InstallCRDs(ctx, lab.AddonV1beta1CRDs); err != nil {
		return err
	}
	for _, plural := range []string{"clustermanagementaddons", "managedclusteraddons"} {
		if err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			crd := &apiextensionsv1.CustomResourceDefinition{}
			if err := f.Hub.Client.Get(ctx, client.ObjectKey{Name: plural + ".addon.open-cluster-management.io"}, crd); err != nil {
				return err
			}
			crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
				Strategy: apiextensionsv1.WebhookConverter,
				Webhook: &apiextensionsv1.WebhookConversion{
					ConversionReviewVersions: []string{"v1"},
					ClientConfig:             &apiextensionsv1.WebhookClientConfig{URL: new("https://" + address.String() + "/convert"), CABundle: f.Hub.CACertificate()},
				},
			}
			return f.Hub.Client.Update(ctx, crd)
		}); err != nil {
			return err
		}
	}
	return nil
}
