package child

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

// Uncache keeps go test from caching this run of the package, whose result
// depends on what the go command cannot see: the network, and the files that
// children read. The go command caches a result only with the log of what the
// test read, so this takes the log away.
var Uncache = sync.OnceFunc(func() {
	f := flag.Lookup("test.testlogfile")
	if f == nil || f.Value.String() == "" {
		return
	}
	log := f.Value.String()
	if os.Remove(log) == nil {
		_ = os.WriteFile(log, nil, 0o600) // a second m.Run expects a file
		return
	}
	// Windows does not remove an open file, but a log must also end in a newline.
	_ = os.Truncate(log, 32<<20)
})

// ErrDeadline is the cause of a [Context] that has ended.
var ErrDeadline = errors.New("the test's deadline is too near to finish; raise go test's -timeout, or make the workload smaller")

// Context ends shortly before the test's deadline, in time to stop children and say why.
func Context(t *testing.T) context.Context {
	deadline, ok := t.Deadline()
	if !ok {
		return t.Context()
	}
	margin := min(time.Until(deadline)/10, 2*time.Second)
	ctx, cancel := context.WithDeadlineCause(t.Context(), deadline.Add(-margin), ErrDeadline)
	t.Cleanup(cancel)
	return ctx
}

// calls holds the verbs that running tests have used, as "verb test".
var calls sync.Map

// Note records that the test has used a verb, and reports whether it had before.
func Note(t *testing.T, verb string) (again bool) {
	key := verb + " " + t.Name()
	_, again = calls.LoadOrStore(key, true)
	t.Cleanup(func() { calls.Delete(key) })
	return again
}

// RefuseAfterRun returns an error if the test, or one around it, has called
// Run: every child would repeat that round ahead of its own.
func RefuseAfterRun(t *testing.T, verb string) error {
	for name := t.Name(); name != ""; name = name[:max(0, strings.LastIndexByte(name, '/'))] {
		if _, ran := calls.Load("Run " + name); ran {
			return fmt.Errorf("%s calls Run ahead of %s, so each of %[2]s's child processes would repeat it; move Run to a test or subtest of its own", name, verb)
		}
	}
	return nil
}
