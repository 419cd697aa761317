package lab

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
)

// The product's binaries, and the namespaces that the lab runs them in unless told otherwise.
const (
	ManagerBinary = "gitops-gc-manager"
	AgentBinary   = "gitops-gc-agent"
	PluginBinary  = "kubectl-gitops_gc"

	ManagerNamespace = "gitops-gc"
	AgentNamespace   = "open-cluster-management-agent-addon"
)

// Binary returns the path of a product binary that make build has made.
func Binary(name string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, "bin", name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("run make build first: %w", err)
	}
	return path, nil
}

// ServiceOptions is what the manager and the agent have in common.
type ServiceOptions struct {
	// Identity is who it runs as on its own cluster. The default is a user named as the binary, with every
	// right, or under ClusterOptions.ChartRights its real ServiceAccount.
	Identity *Identity
	// Namespace is its own, and is created.
	Namespace string
	// Args come after the lab's own, and so override them. Leader election is off.
	Args []string
	// Env holds KEY=value entries.
	Env []string
}

// AgentOptions describes an agent.
type AgentOptions struct {
	ServiceOptions
	// HubKubeconfig is the path of its credentials for the hub.
	HubKubeconfig string
	// ClusterName defaults to the name of the cluster that it runs on.
	ClusterName string
	// Settings, under ClusterOptions.ChartRights, add the rights that the add-on grants for them.
	Settings []addonv1alpha1.CustomizedVariable
}

// Service is a running manager or agent.
type Service struct {
	*Process
	// Identity is who it runs as.
	Identity *Identity
	// MetricsURL ends in /metrics. ProbeURL has no path.
	MetricsURL, ProbeURL string

	lab *Lab
}

// StartManager runs bin/gitops-gc-manager against this cluster. It does not wait: see Service.WaitReady.
func (c *Cluster) StartManager(ctx context.Context, options ServiceOptions) (_ *Service, err error) {
	options.Namespace = cmp.Or(options.Namespace, ManagerNamespace)
	if options.Identity == nil && c.chartRights {
		if options.Identity, err = c.ChartAccount(ctx, ManagerBinary); err != nil {
			return nil, err
		}
	}
	return c.startService(ctx, ManagerBinary, options)
}

// StartAgent runs bin/gitops-gc-agent on this cluster. It does not wait: see Service.WaitReady.
func (c *Cluster) StartAgent(ctx context.Context, options AgentOptions) (_ *Service, err error) {
	options.Namespace = cmp.Or(options.Namespace, AgentNamespace)
	if options.Identity == nil && c.chartRights {
		if options.Identity, err = c.AgentAccount(ctx, options.Namespace, options.Settings...); err != nil {
			return nil, err
		}
	}
	return c.startService(ctx, AgentBinary, options.ServiceOptions,
		"--hub-kubeconfig="+options.HubKubeconfig, "--cluster-name="+cmp.Or(options.ClusterName, c.Name))
}

func (c *Cluster) startService(ctx context.Context, binary string, options ServiceOptions, args ...string) (*Service, error) {
	path, err := Binary(binary)
	if err != nil {
		return nil, err
	}
	if err := c.CreateNamespaces(ctx, options.Namespace); err != nil {
		return nil, err
	}
	if options.Identity == nil {
		if options.Identity, err = c.User(binary, "system:masters"); err != nil {
			return nil, err
		}
	}
	metrics, err := c.Lab.FreeAddress()
	if err != nil {
		return nil, err
	}
	probes, err := c.Lab.FreeAddress()
	if err != nil {
		return nil, err
	}
	args = append(args, "--kubeconfig="+options.Identity.Kubeconfig, "--namespace="+options.Namespace, "--leader-elect=false",
		"--metrics-bind-address="+metrics.String(), "--health-probe-bind-address="+probes.String())
	process, err := c.Lab.Start(Command{Name: c.Name + "-" + binary, Path: path, Args: append(args, options.Args...), Env: options.Env})
	if err != nil {
		return nil, err
	}
	return &Service{
		Process: process, Identity: options.Identity, lab: c.Lab,
		MetricsURL: "http://" + metrics.String() + "/metrics", ProbeURL: "http://" + probes.String(),
	}, nil
}

// WaitReady waits until /readyz answers.
func (s *Service) WaitReady(ctx context.Context) error {
	return s.WaitUntil(ctx, func(ctx context.Context) error {
		_, err := HTTPGet(ctx, s.ProbeURL+"/readyz")
		return err
	})
}

// Restart kills the process if it is running, and starts it again with the same flags and a new log.
func (s *Service) Restart() error {
	s.Kill()
	process, err := s.lab.Start(s.Command)
	if err == nil {
		s.Process = process
	}
	return err
}

// Helm runs helm as the cluster's administrator, and returns its standard output.
func (c *Cluster) Helm(ctx context.Context, args ...string) (string, error) {
	path, err := Helm.Path()
	if err != nil {
		return "", err
	}
	return c.Lab.Run(ctx, Command{Path: path, Args: args, Kubeconfig: c.Kubeconfig})
}

// Plugin runs bin/kubectl-gitops_gc as the cluster's administrator, and returns its standard output.
func (c *Cluster) Plugin(ctx context.Context, args ...string) (string, error) {
	path, err := Binary(PluginBinary)
	if err != nil {
		return "", err
	}
	return c.Lab.Run(ctx, Command{Path: path, Args: args, Kubeconfig: c.Kubeconfig})
}
