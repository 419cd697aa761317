package lab

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// noKubeconfig makes a client fail. With an empty or missing file it would try localhost:8080 instead.
const noKubeconfig = "apiVersion: v1\nkind: Config\ncurrent-context: the-lab-gave-this-process-no-kubeconfig\n"

// Command describes a process. It inherits PATH and nothing else, so it cannot find the user's clusters.
type Command struct {
	// Name names the log. It defaults to the binary's name.
	Name string
	Path string
	Args []string
	// Env holds KEY=value entries, which override the lab's.
	Env []string
	// Kubeconfig becomes KUBECONFIG.
	Kubeconfig string
}

// Process is a started Command.
type Process struct {
	// Command starts the same process again when passed to Lab.Start.
	Command Command
	// LogPath holds its standard output and error.
	LogPath string

	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

// Start runs a command in the background until it is stopped or the lab closes.
func (l *Lab) Start(command Command) (*Process, error) {
	if command.Name == "" {
		command.Name = filepath.Base(command.Path)
	}
	cmd, err := l.Cmd(context.Background(), command)
	if err != nil {
		return nil, err
	}
	log, err := l.CreateLog(command.Name)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, childAttributes()

	p := &Process{Command: command, LogPath: log.Name(), cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The parent-death signal fires when the starting thread ends, so that thread must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", command.Name, err)
	}
	l.OnClose(p.Kill)
	return p, nil
}

// Run runs a command to its end and returns its standard output. An error carries its standard error.
func (l *Lab) Run(ctx context.Context, command Command) (string, error) {
	cmd, err := l.Cmd(ctx, command)
	if err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(command.Path), strings.Join(command.Args, " "), err, lastLines(stderr.String()))
	}
	return string(out), err
}

// Cmd prepares a command in the lab's environment, for callers that wire its streams themselves.
func (l *Lab) Cmd(ctx context.Context, command Command) (*exec.Cmd, error) {
	if command.Kubeconfig == "" {
		command.Kubeconfig = filepath.Join(l.Dir, l.unique("no-kubeconfig"))
		if err := os.WriteFile(command.Kubeconfig, []byte(noKubeconfig), 0o600); err != nil {
			return nil, err
		}
	}
	cmd := exec.CommandContext(ctx, command.Path, command.Args...)
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + l.Dir, "TMPDIR=" + l.Dir, "KUBECONFIG=" + command.Kubeconfig,
		"GORACE=halt_on_error=1",
	}, command.Env...)
	return cmd, nil
}

// CreateLog makes a new file in LogDir.
func (l *Lab) CreateLog(name string) (*os.File, error) {
	return os.Create(filepath.Join(l.LogDir, l.unique(name)+".log"))
}

// PID returns the process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait blocks until the process ends, and returns its exit error.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// State returns the ended process's exit code and resource usage. It blocks until then.
func (p *Process) State() *os.ProcessState {
	<-p.done
	return p.cmd.ProcessState
}

// Alive returns nil while the process runs, and after that an error with the end of its log.
func (p *Process) Alive() error {
	select {
	case <-p.done:
		return fmt.Errorf("%s ended (%s):\n%s", p.Command.Name, p.cmd.ProcessState, lastLines(p.Log()))
	default:
		return nil
	}
}

// Signal sends a signal to the process and its children. SIGSTOP freezes it and SIGCONT thaws it.
func (p *Process) Signal(signal syscall.Signal) {
	select {
	case <-p.done:
	default:
		// The only failure is that it has just ended.
		_ = syscall.Kill(-p.PID(), signal)
	}
}

// Stop asks the process to shut down, and returns its exit error. One that takes a minute is killed.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	overdue := time.AfterFunc(time.Minute, p.Kill)
	defer overdue.Stop()
	return p.Wait()
}

// Kill ends the process as a crash would.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Log returns what the process has printed so far.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.LogPath)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// WaitUntil polls ready until it returns nil, and gives up at once if the process ends.
func (p *Process) WaitUntil(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-p.done:
			cancel()
		case <-ctx.Done():
		}
	}()
	err := Wait(ctx, p.Command.Name+" to be ready", func() error { return ready(ctx) })
	if ended := p.Alive(); ended != nil {
		return ended
	}
	return err
}

func lastLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
}
