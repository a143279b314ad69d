package rounds

import (
	"os/exec"
	"runtime"
	"syscall"
)

// dieWithUs has the command killed if this process ends before done is called.
func dieWithUs(cmd *exec.Cmd) (done func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // the signal goes by the thread that starts the command
	return runtime.UnlockOSThread
}
