package e2e_test

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gotest.tools/v3/poll"
)

func TestNothingOutlivesAGate(t *testing.T) {
	for name, c := range map[string]struct {
		timeout string
		end     func(parent int) error
	}{
		"deadline": {timeout: "3s"},
		"kill":     {"2m", func(parent int) error { return syscall.Kill(parent, syscall.SIGKILL) }},
		"ctrl-c":   {"2m", func(parent int) error { return syscall.Kill(-parent, syscall.SIGINT) }}, // as a terminal does, to the whole group
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			pids, tmp := t.TempDir(), t.TempDir()
			spec := s.command("SHOP_PIDS="+pids, "TMPDIR="+tmp, "GOTMPDIR="+tmp, binary, "-test.run=^TestEndless$", "-test.timeout="+c.timeout)
			// A shell makes its background jobs ignore SIGINT, and only a handler keeps a child from inheriting that.
			_, stop := signal.NotifyContext(t.Context(), os.Interrupt)
			var output strings.Builder
			parent := exec.CommandContext(t.Context(), spec.Command[0], spec.Command[1:]...)
			parent.Dir, parent.Env, parent.Stdout = spec.Dir, spec.Env, &output
			parent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
			err := parent.Start()
			stop()
			require.NoError(t, err)
			var child int
			poll.WaitOn(t, func(poll.LogT) poll.Result {
				if entries, _ := os.ReadDir(pids); len(entries) > 0 {
					child, _ = strconv.Atoi(entries[0].Name())
					return poll.Success()
				}
				return poll.Continue("no child has started")
			}, poll.WithTimeout(time.Minute))
			if c.end != nil {
				require.NoError(t, c.end(parent.Process.Pid))
			}
			require.Error(t, parent.Wait())
			if c.end == nil {
				assert.Contains(t, output.String(), "raise go test's -timeout")
			}
			poll.WaitOn(t, func(poll.LogT) poll.Result {
				if stat, err := os.ReadFile(filepath.Join("/proc", strconv.Itoa(child), "stat")); err == nil && !strings.Contains(string(stat), ") Z ") {
					return poll.Continue("process %d is still running", child)
				}
				return poll.Success()
			}, poll.WithTimeout(time.Minute))
			left, err := os.ReadDir(tmp)
			require.NoError(t, err)
			assert.Empty(t, left)
		})
	}
}
