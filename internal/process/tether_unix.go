//go:build unix

package process

import (
	"os/exec"
	"syscall"
)

// Tether ties a command that has not started to this process. The command and
// all that it starts are killed on release, or when this process ends in any way.
//
// They join the process group of a shell that waits for a pipe of ours to close.
func Tether(cmd *exec.Cmd) (release func(), err error) {
	keeper := exec.Command("/bin/sh", "-c", `read -r line; kill -s KILL -- "-$$"`)
	keeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := keeper.StdinPipe()
	if err == nil {
		err = keeper.Start()
	}
	if err != nil {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: keeper.Process.Pid}
	return func() {
		pipe.Close()
		_ = keeper.Wait() // it kills itself too
	}, nil
}
