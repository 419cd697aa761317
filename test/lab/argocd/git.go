package argocd

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"

	"open-cluster-management.io/gitops-gc/test/lab"
)

// Git is a local repository and the real repo server that reads it. Every Instance can share one.
type Git struct {
	// URL is the repoURL for Applications.
	URL string
	// RepoServer is the process.
	RepoServer *lab.Process

	lab     *lab.Lab
	dir     string
	address string
	mu      sync.Mutex
}

// StartGit makes an empty repository and starts its repo server.
func StartGit(ctx context.Context, l *lab.Lab) (*Git, error) {
	home, err := os.MkdirTemp(l.Dir, "git-")
	if err != nil {
		return nil, err
	}
	g := &Git{lab: l, dir: filepath.Join(home, "apps")}
	g.URL = "file://" + g.dir
	if _, err := l.Run(ctx, lab.Command{Path: "git", Args: []string{"init", "--initial-branch=main", g.dir}}); err != nil {
		return nil, err
	}
	if err := g.Commit(ctx, nil); err != nil {
		return nil, err
	}
	return g, g.startRepoServer(ctx, home)
}

// Commit writes files, keyed by their path in the repository, and commits them. An empty text removes
// a file. Argo CD sees the commit at an Application's next refresh: see Instance.Refresh.
func (g *Git) Commit(ctx context.Context, files map[string]string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for name, text := range files {
		if err := writeOrRemove(filepath.Join(g.dir, name), text); err != nil {
			return err
		}
	}
	for _, args := range [][]string{
		{"add", "--all"},
		{"-c", "user.name=lab", "-c", "user.email=lab@example.com", "commit", "--allow-empty", "--message=Change the manifests"},
	} {
		if _, err := g.lab.Run(ctx, lab.Command{Path: "git", Args: append([]string{"-C", g.dir}, args...)}); err != nil {
			return err
		}
	}
	return nil
}

// Head returns the newest commit. Syncing to it passes by the repo server's cache of HEAD.
func (g *Git) Head(ctx context.Context) (string, error) {
	out, err := g.lab.Run(ctx, lab.Command{Path: "git", Args: []string{"-C", g.dir, "rev-parse", "HEAD"}})
	return strings.TrimSpace(out), err
}

func writeOrRemove(path, text string) error {
	if text == "" {
		return os.Remove(path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}

func (g *Git) startRepoServer(ctx context.Context, home string) error {
	path, err := lab.ArgoCD.Path()
	if err != nil {
		return err
	}
	module, err := lab.FindModule(lab.ArgoCDModule)
	if err != nil {
		return err
	}
	// The repo server runs this script from PATH, and a module's copy is not executable.
	script, err := os.ReadFile(filepath.Join(module.Dir, "hack", "git-verify-wrapper.sh"))
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(home, "git-verify-wrapper.sh"), script, 0o755); err != nil {
		return err
	}
	redis, err := startRedis(g.lab)
	if err != nil {
		return err
	}
	address, err := g.lab.FreeAddress()
	if err != nil {
		return err
	}
	g.address = address.String()
	g.RepoServer, err = g.lab.Start(lab.Command{
		Name: "argocd-repo-server", Path: path,
		Args: []string{
			"--address=127.0.0.1", fmt.Sprint("--port=", address.Port()), "--metrics-address=127.0.0.1", "--metrics-port=0",
			"--disable-tls", "--client-ca-path=", "--redis=" + redis, "--revision-cache-expiration=1s", "--logformat=text", "--loglevel=warn",
		},
		Env: []string{
			"ARGOCD_BINARY_NAME=argocd-repo-server", "ARGOCD_GPG_ENABLED=false",
			"ARGOCD_ASK_PASS_SOCK=" + filepath.Join(home, "s"), "ARGOCD_PLUGINSOCKFILEPATH=" + home,
			"TMPDIR=" + home, "PATH=" + home + string(os.PathListSeparator) + os.Getenv("PATH"),
		},
	})
	if err != nil {
		return err
	}
	return g.RepoServer.WaitUntil(ctx, func(ctx context.Context) error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", g.address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

// startRedis runs a stand-in for Redis inside this process, and returns its loopback address.
func startRedis(l *lab.Lab) (string, error) {
	server, err := miniredis.Run()
	if err != nil {
		return "", err
	}
	// Its keys expire only when it is told that time has passed.
	ticker, done := time.NewTicker(time.Second), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				server.FastForward(time.Second)
			case <-done:
				return
			}
		}
	}()
	l.OnClose(func() {
		close(done)
		server.Close()
	})
	return server.Addr(), nil
}
