package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"open-cluster-management.io/gitops-gc/test/lab"
	"open-cluster-management.io/gitops-gc/test/lab/standin"
)

// RealEnv names a folder of real upstream binaries, to run in place of the stand-ins: OCM's "work" and
// ACM's "propagation".
const RealEnv = "GITOPS_GC_LAB_REAL"

const (
	hubNamespace   = "open-cluster-management"
	agentNamespace = "open-cluster-management-agent"
)

// Real says whether the fleet runs the real binaries.
func Real() bool { return os.Getenv(RealEnv) != "" }

// RealBinary returns the path of a binary in the folder that RealEnv names.
func RealBinary(name string) (string, error) {
	path, err := filepath.Abs(filepath.Join(os.Getenv(RealEnv), name))
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", RealEnv, err)
	}
	return path, nil
}

// Component is a controller that is either a stand-in or the real binary.
type Component struct {
	// Identity is who it is on the hub.
	Identity *lab.Identity

	start   func() (stop func(), err error)
	stop    func()
	pausing sync.Mutex
}

// Start starts it, or restarts it.
func (c *Component) Start() (err error) {
	c.Stop()
	c.stop, err = c.start()
	return err
}

// Stop stops it. A cluster whose work agent is stopped is, for its works, offline.
func (c *Component) Stop() {
	if c.stop != nil {
		c.stop()
	}
}

// Paused stops it, runs do, and starts it again. Parallel tests may call it: they take turns.
func (c *Component) Paused(do func() error) error {
	c.pausing.Lock()
	defer c.pausing.Unlock()
	c.Stop()
	return errors.Join(do(), c.Start())
}

// runReal runs command.Path from the folder of real binaries.
func (f *Fleet) runReal(command lab.Command) (stop func(), err error) {
	if command.Path, err = RealBinary(command.Path); err != nil {
		return nil, err
	}
	process, err := f.Lab.Start(command)
	if err != nil {
		return nil, err
	}
	return process.Kill, nil
}

func (f *Fleet) startPropagation(ctx context.Context) (*Component, error) {
	hub, err := f.Hub.Administrator(ctx, hubNamespace, "multicluster-applications")
	if err != nil {
		return nil, err
	}
	component := &Component{Identity: hub, start: func() (func(), error) {
		if !Real() {
			return standin.StartPropagation(f.Lab, hub)
		}
		return f.runReal(lab.Command{Path: "propagation", Kubeconfig: hub.Kubeconfig, Env: []string{"POD_NAMESPACE=" + hubNamespace}})
	}}
	return component, component.Start()
}

func (f *Fleet) startWorkAgent(ctx context.Context, spoke *Spoke) (*Component, error) {
	hub, err := f.Hub.User("system:open-cluster-management:"+spoke.Name+":work-agent", "system:masters")
	if err != nil {
		return nil, err
	}
	local, err := spoke.Administrator(ctx, agentNamespace, "klusterlet-work-sa")
	if err != nil {
		return nil, err
	}
	address, err := f.Lab.FreeAddress()
	if err != nil {
		return nil, err
	}
	component := &Component{Identity: hub, start: func() (func(), error) {
		if !Real() {
			return standin.StartWorkAgent(f.Lab, spoke.Name, hub, local)
		}
		return f.runReal(lab.Command{Name: spoke.Name + "-work-agent", Path: "work", Kubeconfig: local.Kubeconfig, Args: []string{
			"agent", "--kubeconfig=" + local.Kubeconfig, "--namespace=" + agentNamespace, "--listen=" + address.String(),
			"--workload-source-driver=kube", "--workload-source-config=" + hub.Kubeconfig,
			"--spoke-cluster-name=" + spoke.Name, "--agent-id=" + spoke.Name, "--disable-leader-election",
		}})
	}}
	return component, component.Start()
}
