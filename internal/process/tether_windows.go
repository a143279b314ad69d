package process

import "os/exec"

// Tether does nothing here: a command that is under way when this process ends runs to its own end.
func Tether(*exec.Cmd) (release func(), err error) { return func() {}, nil }
