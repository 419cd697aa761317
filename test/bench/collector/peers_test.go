package collector

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"open-cluster-management.io/gitops-gc/test/lab"
)

// peersEnv names a folder with the peers' binaries. One that is not there is skipped.
const peersEnv = "GITOPS_GC_BENCH_PEERS"

type peer struct {
	binary string
	args   []string
	// manifests are files of that folder to apply first, in order.
	manifests []string
}

var pullIntegration = []string{"--mode=basic", "--health-probe-bind-address=0", "--metrics-bind-address=0", "--manifestwork-cleanup-interval=1"}

// As shipped, argocd-pull-integration rewrites every work, so it comes last.
var peers = []peer{
	{binary: "argocd-pull-integration-sweep", args: pullIntegration},
	{
		binary:    "k8s-cleaner",
		args:      []string{"--disable-telemetry", "--diagnostics-address=0", "--insecure-diagnostics", "--health-addr=0"},
		manifests: []string{"k8s-cleaner-crds.yaml", "k8s-cleaner-policy.yaml"},
	},
	{binary: "argocd-pull-integration", args: pullIntegration},
}

func (p peer) run(b *testing.B, w *world) {
	folder := os.Getenv(peersEnv)
	path := filepath.Join(folder, p.binary)
	if _, err := os.Stat(path); folder == "" || err != nil {
		b.Skipf("%s has no %s", peersEnv, p.binary)
	}
	w.releak()
	for _, name := range p.manifests {
		text, err := os.ReadFile(filepath.Join(folder, name))
		w.must(err)
		lab.Eventually(b, name, func() error { return w.hub.Apply(w.ctx, string(text)) })
	}
	identity, err := w.cluster.User(p.binary, "system:masters")
	w.must(err)
	process, err := w.cluster.Lab.Start(lab.Command{Path: path, Args: p.args, Kubeconfig: identity.Kubeconfig, Env: []string{"NAMESPACE=" + namespace}})
	w.must(err)
	defer process.Kill()
	w.collection(b, process, identity.Username)
	time.Sleep(5 * time.Second)
	w.idleRequests(b, identity.Username)
}
