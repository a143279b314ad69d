// On Linux, Process.Signal does not go through syscall.Kill.

package os

import (
	"syscall"
	_ "unsafe"
)

//go:linkname goodputSignalled runtime.goodputSignalled
func goodputSignalled()

func (p *Process) signal(sig Signal) error {
	if sig != syscall.Signal(0) {
		goodputSignalled()
	}
	return p.signalOriginal(sig)
}
