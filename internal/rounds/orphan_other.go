//go:build !linux

package rounds

import "os/exec"

// dieWithUs does nothing here: a build that is under way when this process ends runs to its own end.
func dieWithUs(*exec.Cmd) (done func()) { return func() {} }
