package process

import "strings"

// TailLines is how much of a process's output a message shows.
const TailLines = 40

// Tail returns the last lines of a process's output, indented.
func Tail(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return "    " + strings.Join(lines[max(0, len(lines)-TailLines):], "\n    ")
}
