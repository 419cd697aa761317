package lab

import "github.com/prometheus/procfs"

// PeakMiB returns the most resident memory that a running process has had. It needs Linux.
func (p *Process) PeakMiB() (float64, error) { return PeakMiB(p.PID()) }

// PeakMiB is Process.PeakMiB for a process that was started through Cmd.
func PeakMiB(pid int) (float64, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	status, err := process.NewStatus()
	return float64(status.VmHWM) / (1 << 20), err
}

// CPUSeconds returns the processor time that a running process has used. It needs Linux.
func (p *Process) CPUSeconds() (float64, error) {
	process, err := procfs.NewProc(p.PID())
	if err != nil {
		return 0, err
	}
	stat, err := process.Stat()
	return stat.CPUTime(), err
}
