package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/client-go/discovery"
)

// Sets of kube-controller-manager's controllers, for ClusterOptions.Controllers.
var (
	// DeletionControllers finish foreground and Namespace deletion, and follow owner references.
	DeletionControllers = []string{"garbagecollector", "namespace"}
	// SigningControllers issue a certificate for each approved CertificateSigningRequest.
	SigningControllers = []string{"csrsigning"}
)

// ClusterOptions describes a control plane. The zero value is a bare API server with RBAC.
type ClusterOptions struct {
	// Name prefixes its logs. It defaults to "cluster".
	Name string
	// CRDs are installed before StartCluster returns. InstallCRDs adds more later.
	CRDs []CRDSet
	// Controllers are run in a kube-controller-manager. Without any, none is started.
	Controllers []string
	// Audit records every request, for Requests.
	Audit bool
	// ChartRights gives the manager and the agent only the rights of the chart and the add-on, by default.
	ChartRights bool
	// APIServerFlags and ControllerManagerFlags come after the lab's own.
	APIServerFlags, ControllerManagerFlags []string
}

// Cluster is an etcd and a kube-apiserver. Nothing runs its Pods.
type Cluster struct {
	// Identity is the administrator: Client, Config and Kubeconfig have every right.
	*Identity
	Name string
	Lab  *Lab
	// Address is where the API server listens, also after a restart.
	Address netip.AddrPort
	// EtcdURL is where its etcd listens.
	EtcdURL string
	// Etcd, APIServer and ControllerManager are its processes. The last is nil without Controllers.
	Etcd, APIServer, ControllerManager *Process

	dir         string
	authority   *authority
	audited     bool
	chartRights bool
}

// StartCluster starts a control plane and waits until it serves its CRDs.
func (l *Lab) StartCluster(ctx context.Context, options ClusterOptions) (*Cluster, error) {
	c := &Cluster{Name: cmp.Or(options.Name, "cluster"), Lab: l, audited: options.Audit, chartRights: options.ChartRights}
	if err := c.start(ctx, options); err != nil {
		return nil, fmt.Errorf("starting %s: %w", c.Name, err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, options ClusterOptions) (err error) {
	if c.Address, err = c.Lab.FreeAddress(); err != nil {
		return err
	}
	if err := c.writeFiles(); err != nil {
		return err
	}
	if c.Identity, err = c.User("lab-admin", "system:masters"); err != nil {
		return err
	}
	if c.EtcdURL, err = c.startEtcd(ctx); err != nil {
		return err
	}
	command, err := c.apiServerCommand(c.EtcdURL, options.APIServerFlags)
	if err != nil {
		return err
	}
	if err := c.runAPIServer(ctx, command); err != nil {
		return err
	}
	// The garbage collector looks for new kinds only every 30 seconds, so the CRDs go first.
	if err := c.InstallCRDs(ctx, options.CRDs...); err != nil {
		return err
	}
	if len(options.Controllers) == 0 {
		return nil
	}
	return c.startControllerManager(options)
}

func (c *Cluster) file(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) writeFiles() (err error) {
	if c.dir, err = os.MkdirTemp(c.Lab.Dir, c.Name+"-"); err != nil {
		return err
	}
	if c.authority, err = newAuthority(c.Name); err != nil {
		return err
	}
	serving, err := c.authority.issue("kube-apiserver", nil)
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{
		"ca.crt": c.authority.pem.cert, "ca.key": c.authority.pem.key,
		"serving.crt": serving.cert, "serving.key": serving.key,
		auditPolicyFile: []byte(auditPolicy),
	} {
		err = errors.Join(err, os.WriteFile(c.file(name), content, 0o600))
	}
	return err
}

func (c *Cluster) startEtcd(ctx context.Context) (url string, err error) {
	path, err := Etcd.Path()
	if err != nil {
		return "", err
	}
	address, err := c.Lab.FreeAddress()
	if err != nil {
		return "", err
	}
	url = "http://" + address.String()
	c.Etcd, err = c.Lab.Start(Command{Name: c.Name + "-etcd", Path: path, Args: []string{
		"--data-dir=" + c.file("etcd"),
		"--listen-client-urls=" + url, "--advertise-client-urls=" + url,
		"--listen-peer-urls=http://127.0.0.1:0",
		"--unsafe-no-fsync", "--quota-backend-bytes=8589934592", "--log-level=error",
	}})
	if err != nil {
		return "", err
	}
	return url, c.Etcd.WaitUntil(ctx, func(ctx context.Context) error {
		_, err := HTTPGet(ctx, url+"/health")
		return err
	})
}

func (c *Cluster) apiServerCommand(etcdURL string, flags []string) (Command, error) {
	path, err := APIServer.Path()
	args := []string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", fmt.Sprint("--secure-port=", c.Address.Port()),
		"--tls-cert-file=" + c.file("serving.crt"), "--tls-private-key-file=" + c.file("serving.key"),
		"--client-ca-file=" + c.file("ca.crt"), "--authorization-mode=RBAC",
		"--service-account-issuer=https://" + c.Address.String(),
		"--service-account-key-file=" + c.file("serving.key"), "--service-account-signing-key-file=" + c.file("serving.key"),
		"--service-cluster-ip-range=10.0.0.0/16", "--endpoint-reconciler-type=none",
		// No controller makes each Namespace's default account, which this plugin demands for a Pod.
		"--disable-admission-plugins=ServiceAccount",
	}
	if c.audited {
		args = append(args, "--audit-policy-file="+c.file(auditPolicyFile), "--audit-log-path="+c.file(auditLogFile), "--audit-log-maxsize=100000")
	}
	// A lab is short of CPU before it is short of memory.
	return Command{Name: c.Name + "-kube-apiserver", Path: path, Args: append(args, flags...), Env: []string{"GOGC=200", "GOMEMLIMIT=10GiB"}}, err
}

func (c *Cluster) runAPIServer(ctx context.Context, command Command) error {
	client, err := discovery.NewDiscoveryClientForConfig(c.Config)
	if err != nil {
		return err
	}
	if c.APIServer, err = c.Lab.Start(command); err != nil {
		return err
	}
	return c.APIServer.WaitUntil(ctx, func(ctx context.Context) error {
		return client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

// RestartAPIServer kills the API server if it is running, and starts it on the same port with the
// same data. For an outage, call APIServer.Kill first and this later.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.APIServer.Kill()
	return c.runAPIServer(ctx, c.APIServer.Command)
}

func (c *Cluster) startControllerManager(options ClusterOptions) error {
	path, err := ControllerManager.Path()
	if err != nil {
		return err
	}
	identity, err := c.User("system:kube-controller-manager", "system:masters")
	if err != nil {
		return err
	}
	c.ControllerManager, err = c.Lab.Start(Command{Name: c.Name + "-kube-controller-manager", Path: path, Args: append([]string{
		"--kubeconfig=" + identity.Kubeconfig, "--controllers=" + strings.Join(options.Controllers, ","),
		"--secure-port=0", "--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=1000",
		"--cluster-signing-cert-file=" + c.file("ca.crt"), "--cluster-signing-key-file=" + c.file("ca.key"),
	}, options.ControllerManagerFlags...)})
	return err
}

// Stop ends the cluster's processes before the lab closes.
func (c *Cluster) Stop() {
	for _, process := range []*Process{c.ControllerManager, c.APIServer, c.Etcd} {
		if process != nil {
			process.Kill()
		}
	}
}
