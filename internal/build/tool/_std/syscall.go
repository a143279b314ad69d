// A signal takes a moment of real time to arrive and to end a process.

package syscall

import _ "unsafe"

//go:linkname goodputSignalled runtime.goodputSignalled
func goodputSignalled()

func Kill(pid int, sig Signal) error {
	if sig != 0 {
		goodputSignalled()
	}
	return KillOriginal(pid, sig)
}
