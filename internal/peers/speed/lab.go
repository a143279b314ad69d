//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A lab starts the processes of a run.
type lab struct {
	settings
	dir                    string // temporary
	self, goodput          string // executables
	serverCore, clientCore int
	servers                []*server
}

func newLab(ctx context.Context, s settings) (l *lab, err error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return nil, err
	}
	var cores []int
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, core)
		}
	}
	if len(cores) < 2 {
		return nil, errors.New("the server and the client need a core each, and there is only one")
	}
	l = &lab{settings: s, serverCore: cores[0], clientCore: cores[1]}
	if l.self, err = os.Executable(); err != nil {
		return nil, err
	}
	root, err := output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/goodput/goodput"))
	if err != nil {
		return nil, err
	}
	if l.dir, err = os.MkdirTemp("", "goodput-speed"); err != nil {
		return nil, err
	}
	l.goodput = filepath.Join(l.dir, "goodput")
	build := exec.CommandContext(ctx, "go", "build", "-C", strings.TrimSpace(string(root)), "-o", l.goodput, "./benchtest/cmd/goodput")
	if _, err := output(build); err != nil {
		return nil, errors.Join(err, os.RemoveAll(l.dir))
	}
	return l, nil
}

func machine() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // not every architecture names its model
	name := runtime.GOARCH
	if m := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); m != nil {
		name = string(m[1])
	}
	return name + ", " + runtime.Version()
}

// pinned returns a command that runs on one core, and ends with ctx or with this process.
func pinned(ctx context.Context, core int, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "taskset", append([]string{"-c", strconv.Itoa(core)}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.WaitDelay = time.Second
	return cmd
}

// worker returns a command in which this program does j.
func (l *lab) worker(ctx context.Context, core int, j job) *exec.Cmd {
	spec, _ := json.Marshal(j) // a job is plain data
	cmd := pinned(ctx, core, l.self)
	cmd.Env = append(os.Environ(), jobVariable+"="+string(spec))
	return cmd
}

// output runs cmd, and puts what it complained of into the error.
func output(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%v: %w: %s", cmd, err, bytes.TrimSpace(append(exit.Stderr, out...)))
	}
	return out, err
}

// decodeLastLine runs cmd, whose last line of output is JSON.
func decodeLastLine(cmd *exec.Cmd, into any) error {
	out, err := output(cmd)
	if err != nil {
		return err
	}
	out = bytes.TrimSpace(out)
	return json.Unmarshal(out[bytes.LastIndexByte(out, '\n')+1:], into)
}

// client runs one of this program's clients on the client's core.
func (l *lab) client(ctx context.Context, j job) (t tally, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute+4*j.Duration)
	defer cancel()
	err = decodeLastLine(l.worker(ctx, l.clientCore, j), &t)
	return t, err
}

const wrkScript = `
wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.body = [==[%s]==]
function done(s)
  local e = s.errors
  io.write(string.format('{"Requests":%%d,"Micros":%%d,"Errors":%%d}\n',
    s.requests, s.duration, e.connect + e.read + e.write + e.status + e.timeout))
end
`

// wrk does j with wrk, on the client's core.
func (l *lab) wrk(ctx context.Context, j job) (tally, error) {
	script := filepath.Join(l.dir, "post.lua")
	if err := os.WriteFile(script, fmt.Appendf(nil, wrkScript, j.body()), 0o600); err != nil {
		return tally{}, err
	}
	seconds := int((j.Duration + time.Second - 1) / time.Second)
	cmd := pinned(ctx, l.clientCore, "wrk", "-t1", "-c"+strconv.Itoa(j.Concurrency), "-d"+strconv.Itoa(seconds),
		"--timeout", "30", "-s", script, j.endpoint())
	var summary struct{ Requests, Micros, Errors int }
	if err := decodeLastLine(cmd, &summary); err != nil {
		return tally{}, err
	}
	if summary.Errors > 0 || summary.Requests == 0 {
		return tally{}, fmt.Errorf("wrk had %d replies and %d errors", summary.Requests, summary.Errors)
	}
	return tally{
		Requests: summary.Requests,
		Wall:     time.Duration(summary.Micros) * time.Microsecond,
		CPU:      cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(),
	}, nil
}

// lacking returns the first of the programs that is not installed, or "".
func lacking(programs ...string) string {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			return program
		}
	}
	return ""
}
