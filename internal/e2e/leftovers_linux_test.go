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

// ctrlC signals the whole group, as a terminal does.
func ctrlC(leader int) error { return syscall.Kill(-leader, syscall.SIGINT) }

func kill(pid int) error { return syscall.Kill(pid, syscall.SIGKILL) }

// interrupt runs a command until some process below it has made a file named by
// its id in $SHOP_PIDS, and then calls end. That process and all temporary files must go.
func (s shop) interrupt(end func(leader, named int) error, words ...string) (output string) {
	t := s.t
	pids, tmp := t.TempDir(), t.TempDir()
	spec := s.command(append([]string{"SHOP_PIDS=" + pids, "TMPDIR=" + tmp, "GOTMPDIR=" + tmp}, words...)...)
	// A shell makes its background jobs ignore SIGINT, and only a handler keeps a child from inheriting that.
	_, stop := signal.NotifyContext(t.Context(), os.Interrupt)
	var printed strings.Builder
	leader := exec.CommandContext(t.Context(), spec.Command[0], spec.Command[1:]...)
	leader.Dir, leader.Env, leader.Stdout = spec.Dir, spec.Env, &printed
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	err := leader.Start()
	stop()
	require.NoError(t, err)
	var named int
	poll.WaitOn(t, func(poll.LogT) poll.Result {
		if entries, _ := os.ReadDir(pids); len(entries) > 0 {
			named, _ = strconv.Atoi(entries[0].Name())
			return poll.Success()
		}
		return poll.Continue("no process has named itself")
	}, poll.WithTimeout(3*time.Minute))
	require.Greater(t, named, 1)
	require.NoError(t, end(leader.Process.Pid, named))
	require.Error(t, leader.Wait())
	poll.WaitOn(t, func(poll.LogT) poll.Result {
		if stat, err := os.ReadFile(filepath.Join("/proc", strconv.Itoa(named), "stat")); err == nil && !strings.Contains(string(stat), ") Z ") {
			return poll.Continue("process %d is still running", named)
		}
		return poll.Success()
	}, poll.WithTimeout(time.Minute))
	left, err := os.ReadDir(tmp)
	require.NoError(t, err)
	assert.Empty(t, left)
	return printed.String()
}

func TestNoChildOutlivesAGate(t *testing.T) {
	t.Run("deadline", func(t *testing.T) {
		s := newShop(t)
		output := s.interrupt(func(_, _ int) error { return nil }, s.binary, "-test.run=^TestEndless$", "-test.timeout=3s")
		assert.Contains(t, output, "raise go test's -timeout")
	})
	t.Run("kill", func(t *testing.T) {
		s := newShop(t)
		s.interrupt(func(leader, _ int) error { return kill(leader) }, s.binary, "-test.run=^TestEndless$")
	})
}

func TestNoFileOfAChildOutlivesGoTest(t *testing.T) {
	s := newShop(t)
	goTest := []string{"go", "test", "-vet=off", "-run=^TestEndless$", ".", "-temp"}
	s.interrupt(func(leader, _ int) error { return ctrlC(leader) }, goTest...)
	assert.Contains(t, s.interrupt(func(_, child int) error { return kill(child) }, goTest...), "crashed")
}

func TestNoCompilerOutlivesAPairedRun(t *testing.T) {
	s := newShop(t)
	s.commit()
	tool := filepath.Join(t.TempDir(), "slow-compiler")
	s.passes(s.run("sh", "-c", `printf '#!/bin/sh\n: >"$SHOP_PIDS/$$"\nexec sleep 200\n' >"$0" && chmod +x "$0"`, tool))
	for _, end := range []func(int) error{ctrlC, kill} {
		s.interrupt(func(leader, _ int) error { return end(leader) }, "GOFLAGS=-toolexec="+tool, "GOODPUT_BASE=HEAD", s.binary, "-test.run=^TestGate$")
	}
}
