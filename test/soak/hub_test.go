package soak

import (
	"io"
	"log"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	certutil "k8s.io/client-go/util/cert"

	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/soak/oracle"
	"open-cluster-management.io/gitops-gc/test/soak/proxy"
	"open-cluster-management.io/gitops-gc/test/soak/sim"
)

type controlPlane struct {
	*lab.Cluster
	etcd    *clientv3.Client
	manager *lab.Identity
	// clean is its last revision before any run.
	clean int64
}

func startControlPlane(t *testing.T, l *lab.Lab) *controlPlane {
	cluster, err := l.StartCluster(t.Context(), lab.ClusterOptions{Name: "hub", CRDs: slices.Concat(lab.HubCRDs, lab.OptionalCRDs)})
	must(t, err)
	manager, err := cluster.Administrator(t.Context(), lab.ManagerNamespace, lab.ManagerBinary)
	must(t, err)
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{cluster.EtcdURL}, Logger: zap.NewNop()})
	must(t, err)
	l.OnClose(func() { etcd.Close() })
	clean, err := oracle.New(etcd).Revision(t.Context())
	must(t, err)
	return &controlPlane{Cluster: cluster, etcd: etcd, manager: manager, clean: clean}
}

// wipe removes what a run has created. It goes to etcd, since finalizers would keep much of it.
func (c *controlPlane) wipe(t *testing.T) {
	created, err := c.etcd.Get(t.Context(), "/registry/", clientv3.WithPrefix(), clientv3.WithKeysOnly(), clientv3.WithMinCreateRev(c.clean+1))
	must(t, err)
	var group errgroup.Group
	for _, kv := range created.Kvs {
		group.Go(func() error {
			_, err := c.etcd.Delete(t.Context(), string(kv.Key))
			return err
		})
	}
	must(t, group.Wait())
}

// newHub readies the control plane for one run, with a proxy that the given manager reaches it through.
func (c *controlPlane) newHub(t *testing.T, manager lab.Command) *sim.Hub {
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	must(t, err)
	faulty := proxy.New(&url.URL{Scheme: "https", Host: c.Address.String()}, transport)
	server := httptest.NewUnstartedServer(faulty)
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)

	kubeconfig, err := clientcmd.LoadFromFile(c.manager.Kubeconfig)
	must(t, err)
	kubeconfig.Clusters[c.Name].Server = server.URL
	kubeconfig.Clusters[c.Name].CertificateAuthorityData, err = certutil.EncodeCertificates(server.Certificate())
	must(t, err)
	path := filepath.Join(c.Lab.Dir, "proxied.kubeconfig")
	must(t, clientcmd.WriteToFile(*kubeconfig, path))

	manager.Name = "manager"
	manager.Args = []string{
		"--kubeconfig=" + path, "--namespace=" + lab.ManagerNamespace, "--leader-elect=true",
		"--metrics-bind-address=0", "--health-probe-bind-address=0",
	}
	hub := &sim.Hub{Cluster: c.Cluster, Proxy: faulty, Patience: 8 * time.Second, Oracle: oracle.New(c.etcd), Managers: &sim.Managers{Cluster: c.Cluster, Command: manager}}
	must(t, hub.Prepare(t.Context()))
	must(t, hub.Oracle.Load(t.Context()))
	return hub
}
