//go:build !linux

package lab

import "syscall"

// childAttributes gives a child its own process group. Only Linux can also end it when the lab crashes.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
