package lab

import "syscall"

// childAttributes gives a child its own process group, and has the kernel kill it if the lab crashes.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
