package lab

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// Modules that the lab takes programs or CRDs from, at the versions in test/go.mod.
const (
	ArgoCDModule     = "github.com/argoproj/argo-cd/v3"
	ocmAPIModule     = "open-cluster-management.io/api"
	etcdModule       = "go.etcd.io/etcd/server/v3"
	helmModule       = "helm.sh/helm/v3"
	kubernetesModule = "k8s.io/kubernetes"
)

// Tool is a program built from a tool line of test/go.mod.
type Tool struct {
	Name, Module, Package string
}

// The lab's tools.
var (
	Etcd              = Tool{"etcd", etcdModule, etcdModule}
	APIServer         = Tool{"kube-apiserver", kubernetesModule, kubernetesModule + "/cmd/kube-apiserver"}
	ControllerManager = Tool{"kube-controller-manager", kubernetesModule, kubernetesModule + "/cmd/kube-controller-manager"}
	ArgoCD            = Tool{"argocd", ArgoCDModule, ArgoCDModule + "/cmd"}
	Helm              = Tool{"helm", helmModule, helmModule + "/cmd/helm"}
)

// Path returns the tool's binary. The first call builds it into the user's cache folder, where every
// checkout shares it. The folder named by KUBEBUILDER_ASSETS overrides the Kubernetes tools that it holds.
func (t Tool) Path() (string, error) {
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" && (t.Module == kubernetesModule || t == Etcd) {
		path, err := filepath.Abs(filepath.Join(assets, t.Name))
		if err != nil {
			return "", err
		}
		if _, err := os.Stat(path); err == nil {
			return path, nil
		} else if t == APIServer {
			// Falling back would pass off a run on our version as a run on the one asked for.
			return "", fmt.Errorf("KUBEBUILDER_ASSETS: %w", err)
		}
	}
	module, err := FindModule(t.Module)
	if err != nil {
		return "", err
	}
	ldflags := ""
	if t.Module == kubernetesModule {
		// Unstamped, the server calls itself v0.0.0, and Helm refuses charts that name a minimum.
		ldflags = "-X k8s.io/component-base/version.gitVersion=" + module.Version
	}
	return Build(t.Name, module.Version, t.Package, ldflags)
}

// Build builds a package of the test module once for each name and version, and returns the binary.
// Programs that ask at the same time wait for one build.
func Build(name, version, pkg, ldflags string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "gitops-gc-lab", name+"@"+version)
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}

	fmt.Fprintf(os.Stderr, "lab: building %s %s, once, into %s\n", name, version, dir)
	cmd, err := goCommand("build", "-v", "-buildvcs=false", "-ldflags=-s -w "+ldflags, "-o", path+".new", pkg)
	if err != nil {
		return "", err
	}
	if err := runWithProgress(name, cmd); err != nil {
		return "", fmt.Errorf("building %s: %w", name, err)
	}
	return path, os.Rename(path+".new", path)
}

// runWithProgress runs go build -v, which prints one line per package, and reports the count now and then.
func runWithProgress(name string, cmd *exec.Cmd) error {
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	var output strings.Builder
	start, reported := time.Now(), time.Now()
	for lines, count := bufio.NewScanner(stderr), 1; lines.Scan(); count++ {
		output.WriteString(lines.Text() + "\n")
		if time.Since(reported) > 10*time.Second {
			reported = time.Now()
			fmt.Fprintf(os.Stderr, "lab: %s: %d packages in %s\n", name, count, time.Since(start).Round(time.Second))
		}
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("%w\n%s", err, lastLines(output.String()))
	}
	return nil
}

// Module is a downloaded dependency of the test module.
type Module struct {
	Path, Version, Dir string
}

// FindModule returns one of the modules that the lab takes programs or CRDs from.
func FindModule(path string) (Module, error) {
	all, err := modules()
	if err != nil {
		return Module{}, err
	}
	module, found := all[path]
	if !found {
		return Module{}, fmt.Errorf("the lab does not use module %s", path)
	}
	return module, nil
}

var modules = sync.OnceValues(func() (map[string]Module, error) {
	cmd, err := goCommand("mod", "download", "-json", ArgoCDModule, ocmAPIModule, etcdModule, helmModule, kubernetesModule)
	if err != nil {
		return nil, err
	}
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go mod download: %w\n%s", err, out)
	}
	all := map[string]Module{}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var module Module
		if err := decoder.Decode(&module); err != nil {
			return nil, err
		}
		all[module.Path] = module
	}
	return all, nil
})

func goCommand(args ...string) (*exec.Cmd, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command("go", args...)
	cmd.Dir = filepath.Join(root, "test")
	return cmd, nil
}
