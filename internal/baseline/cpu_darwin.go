package baseline

import "syscall"

func cpuModel() string {
	model, _ := syscall.Sysctl("machdep.cpu.brand_string") // unknown is a model like any other
	return model
}
