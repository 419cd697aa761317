package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"open-cluster-management.io/gitops-gc/pkg/cli/source"
	"open-cluster-management.io/gitops-gc/pkg/version"
)

// requestTimeout keeps a hub that never answers from hanging a script. Lists come in pages.
const requestTimeout = time.Minute

// addConnectionFlags takes kubectl's, but for two that filter here: --cluster is a managed cluster.
func (p *plugin) addConnectionFlags(root *cobra.Command) {
	p.connection = genericclioptions.NewConfigFlags(false)
	cluster := p.connection.ClusterName
	p.connection.ClusterName, p.connection.Namespace = nil, nil
	p.connection.AddFlags(root.PersistentFlags())
	p.connection.ClusterName = cluster
	root.PersistentFlags().StringVar(cluster, "kubeconfig-cluster", "", "The name of the kubeconfig cluster to use")
	_ = root.RegisterFlagCompletionFunc("context", p.completeContexts) // The flag was just added.
}

func (p *plugin) connect(hub *source.Hub, timeout time.Duration) error {
	config, err := p.connection.ToRESTConfig()
	if err != nil {
		return err
	}
	// Where kubectl would try localhost:8080.
	if *p.connection.APIServer == "" && config.Host == clientcmd.ClusterDefaults.Server {
		if raw, _ := p.connection.ToRawKubeConfigLoader().RawConfig(); raw.CurrentContext == "" && *p.connection.Context == "" {
			return errors.New("no hub is configured: set KUBECONFIG, --kubeconfig or --context, or read a dump with -f")
		}
	}
	if config.Timeout == 0 {
		config.Timeout = timeout
	}
	config.UserAgent = "kubectl-gitops_gc/" + version.Version
	config.WarningHandler = rest.NewWarningWriter(p.log, rest.WarningWriterOptions{Deduplicate: true})
	return hub.Connect(config)
}
