package child

import (
	"regexp"
	"strings"

	"github.com/goodput/goodput/internal/process"
)

// A tail keeps the end of a child's output, in bounded memory however much the
// code under test logs. From the start of a crash on, it keeps the beginning.
type tail struct {
	buf     []byte
	crashed bool
}

const tailBytes = 32 << 10

var crashStart = regexp.MustCompile(`(?m)^(panic: |fatal error: |WARNING: DATA RACE)`)

func (t *tail) Write(p []byte) (int, error) {
	if t.crashed {
		return len(p), nil
	}
	if t.buf = append(t.buf, p...); len(t.buf) > 2*tailBytes {
		from := len(t.buf) - tailBytes
		if at := crashStart.FindIndex(t.buf); at != nil {
			from, t.crashed = min(from, at[0]), at[0] < from
		}
		t.buf = append(t.buf[:0], t.buf[from:]...)
	}
	return len(p), nil
}

func (t *tail) String() string { return string(t.buf) }

// excerpt returns the first lines of a crash, or else the last lines, indented.
func excerpt(output string) string {
	at := crashStart.FindStringIndex(output)
	if at == nil {
		return process.Tail(output)
	}
	lines := strings.SplitAfterN(output[at[0]:], "\n", process.TailLines+1)
	return process.Tail(strings.Join(lines[:min(len(lines), process.TailLines)], ""))
}
