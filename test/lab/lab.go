// Package lab runs real Kubernetes control planes and the gitops-gc binaries on loopback, for tests,
// benchmarks and the demo. Package fleet adds Argo CD and OCM on top of it.
//
// A test package shares one control plane:
//
//	var hub *lab.Cluster
//
//	func TestMain(m *testing.M) {
//		lab.Main(m, func(ctx context.Context, l *lab.Lab) (err error) {
//			hub, err = l.StartCluster(ctx, lab.ClusterOptions{Name: "hub", CRDs: lab.HubCRDs})
//			return err
//		})
//	}
package lab

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// KeepLogsEnv names the variable that, when set, keeps the logs of a run that succeeded too.
const KeepLogsEnv = "GITOPS_GC_LAB_KEEP_LOGS"

// Lab owns a temporary folder and every process started in it.
type Lab struct {
	// Dir holds kubeconfigs, keys and etcd's data. It is always removed.
	Dir string
	// LogDir holds one log per process. It is kept after a failure.
	LogDir string

	signals chan os.Signal
	closing sync.Once

	mu       sync.Mutex
	closed   bool
	cleanups []func()
	names    map[string]int
}

// New makes an empty lab. Ctrl-C and SIGTERM close it and end the program.
func New() (*Lab, error) {
	root, err := os.MkdirTemp("", "gitops-gc-lab-")
	if err != nil {
		return nil, err
	}
	l := &Lab{
		Dir:     filepath.Join(root, "state"),
		LogDir:  filepath.Join(root, "logs"),
		signals: make(chan os.Signal, 1),
		names:   map[string]int{},
	}
	if err := errors.Join(os.Mkdir(l.Dir, 0o700), os.Mkdir(l.LogDir, 0o700)); err != nil {
		return nil, err
	}
	// Without a logger, controller-runtime prints a stack trace after 30 seconds.
	ctrllog.SetLogger(logr.Discard())

	signal.Notify(l.signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		if _, interrupted := <-l.signals; interrupted {
			l.Close(false)
			os.Exit(130)
		}
	}()
	return l, nil
}

// Main is a package's TestMain: it runs setup in a new lab, then the tests, and cleans up.
func Main(m *testing.M, setup func(context.Context, *Lab) error) {
	flag.Parse()
	l, err := New()
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
	code := 1
	if err := setup(context.Background(), l); err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
	} else {
		code = m.Run()
	}
	l.Close(code != 0)
	os.Exit(code)
}

// For makes a lab that ends with one test or benchmark.
func For(tb testing.TB) *Lab {
	tb.Helper()
	l, err := New()
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { l.Close(tb.Failed()) })
	return l
}

// OnClose registers a clean-up. They run last to first; in a closed lab it runs at once.
func (l *Lab) OnClose(cleanup func()) {
	l.mu.Lock()
	closed := l.closed
	l.cleanups = append(l.cleanups, cleanup)
	l.mu.Unlock()
	if closed {
		cleanup()
	}
}

// Close kills every process and removes the lab's files. After a failure it keeps the logs and says where.
func (l *Lab) Close(failed bool) {
	l.closing.Do(func() {
		l.mu.Lock()
		l.closed = true
		cleanups := l.cleanups
		l.mu.Unlock()
		for _, cleanup := range slices.Backward(cleanups) {
			cleanup()
		}

		remove := filepath.Dir(l.Dir)
		if failed || os.Getenv(KeepLogsEnv) != "" {
			remove = l.Dir
			fmt.Fprintln(os.Stderr, "lab: logs are in", l.LogDir)
		}
		if err := os.RemoveAll(remove); err != nil {
			fmt.Fprintln(os.Stderr, "lab:", err)
		}
		signal.Stop(l.signals)
		close(l.signals)
	})
}

// unique returns name the first time, and name-2, name-3 and so on after that.
func (l *Lab) unique(name string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.names[name]++
	if n := l.names[name]; n > 1 {
		return fmt.Sprintf("%s-%d", name, n)
	}
	return name
}

// Root returns the top folder of the checkout that holds the working directory.
var Root = sync.OnceValues(func() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "test", "lab")); err == nil {
			return dir, nil
		}
	}
	return "", fmt.Errorf("%s is not inside a gitops-gc checkout", start)
})
