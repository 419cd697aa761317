package main

import (
	"fmt"
	"os"
	"slices"

	// The image has no CA certificates, and a hub with a public one sends a kubeconfig that names none.
	_ "golang.org/x/crypto/x509roots/fallback"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"open-cluster-management.io/addon-framework/pkg/utils"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
)

// hubAccess is how the agent reaches its hub.
type hubAccess struct {
	kubeconfig string
	proxyCA    string
}

// connect makes no request, so the agent starts while its hub is away.
func (h hubAccess) connect(mgr ctrl.Manager) (client.WithWatch, error) {
	config := mgr.GetConfig()
	if h.kubeconfig != "" {
		var err error
		if config, err = h.config(); err != nil {
			return nil, err
		}
		// client-go follows rotated certificate files by itself. A new address or CA needs a restart.
		unchanged, err := utils.NewConfigChecker("hub-kubeconfig", h.kubeconfig)
		if err != nil {
			return nil, err
		}
		if err := mgr.AddHealthzCheck(unchanged.Name(), unchanged.Check); err != nil {
			return nil, err
		}
	}
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	// With a fixed mapping, no agent of the fleet asks the hub for discovery.
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(v1alpha1.GroupVersion.WithKind("ClusterReport"), meta.RESTScopeNamespace)
	return client.NewWithWatch(config, client.Options{Scheme: scheme, Mapper: mapper})
}

func (h hubAccess) config() (*rest.Config, error) {
	stored, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: h.kubeconfig}).Load()
	if err != nil {
		return nil, fmt.Errorf("reading --hub-kubeconfig: %w", err)
	}
	// Unlike the usual loader, this one does not take an empty file to mean the cluster that it runs in.
	config, err := clientcmd.NewDefaultClientConfig(*stored, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("reading --hub-kubeconfig: %w", err)
	}
	if h.proxyCA == "" {
		return config, nil
	}
	bundle, err := os.ReadFile(h.proxyCA)
	if err != nil {
		return nil, fmt.Errorf("reading --hub-proxy-ca: %w", err)
	}
	if len(config.CAData) == 0 && config.CAFile != "" {
		if config.CAData, err = os.ReadFile(config.CAFile); err != nil {
			return nil, fmt.Errorf("reading the CA of --hub-kubeconfig: %w", err)
		}
	}
	config.CAData, config.CAFile = slices.Concat(config.CAData, []byte("\n"), bundle), ""
	return config, nil
}
