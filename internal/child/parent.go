package child

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goodput/goodput/internal/build"
	"github.com/goodput/goodput/internal/process"
)

// A Call says which test a child runs, and how.
type Call struct {
	Test, Verb string
	OneCore    bool // GOMAXPROCS=1, which makes costs repeat
}

// Reasons why a binary cannot answer.
var (
	ErrNotReached = errors.New("the test did not make the same call when it was run again in a child process; its name, and its way to the call, must be the same in every run")
	ErrProtocol   = errors.New("it was built with a version of goodput that speaks another protocol")
)

// Children of parallel tests take turns, or they would starve each other.
var cores = make(chan struct{}, runtime.GOMAXPROCS(0))

// Ask runs the test in a child process, and returns what its [Serve] answers.
func Ask[Answer, Assignment any](ctx context.Context, b build.Binary, c Call, a Assignment) (Answer, error) {
	var answer Answer
	assignment, err := json.Marshal(a)
	if err != nil {
		return answer, err
	}
	cores <- struct{}{}
	defer func() { <-cores }()
	data, err := run(ctx, b, c, assignment)
	if err == nil {
		err = json.Unmarshal(data, &answer)
	}
	return answer, err
}

// exitLimit is how long a child may take to exit after its last message.
// After an error its test may be waiting for the very code that is stuck.
func (e *ending) exitLimit() time.Duration {
	if e.err != "" {
		return 3 * time.Second
	}
	return 15 * time.Second
}

func run(parent context.Context, b build.Binary, c Call, assignment json.RawMessage) (json.RawMessage, error) {
	if err := b.Check(); err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(parent)
	defer kill()
	job, _ := json.Marshal(Job{protocol, c.Test, c.Verb, assignment}) // assignment is valid JSON
	words := slices.Concat(b.Command(), []string{"-test.run=" + Pattern(c.Test)}, usersArguments())
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir = b.Dir
	cmd.Env = append(cmd.Environ(), jobVariable+"="+string(job), "GORACE="+os.Getenv("GORACE")+" atexit_sleep_ms=0")
	if c.OneCore {
		cmd.Env = append(cmd.Env, "GOMAXPROCS=1")
	}
	if dir := build.WorkFolder(); dir != "" {
		cmd.Env = append(cmd.Env, "GOTMPDIR="+dir) // a child that crashes or is killed cannot remove its t.TempDir
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	defer w.Close()
	var printed, stderr tail
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = w, &stderr, 100*time.Millisecond
	release, err := process.Tether(cmd) // and with it, the programs that the round starts
	if err == nil {
		release = sync.OnceFunc(release)
		defer release()
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting a child process: %w", err)
	}
	w.Close()
	exited := make(chan error, 1)
	go func() {
		err := cmd.Wait()
		release()
		_ = r.SetReadDeadline(time.Now().Add(5 * time.Second)) // a program that has left the group may hold the pipe
		exited <- err
	}()

	var e ending
	for m := range messages(r, &printed) {
		if e.add(m); m.Done {
			defer time.AfterFunc(e.exitLimit(), kill).Stop()
		}
	}
	e.exit, e.output = <-exited, printed.String()+stderr.String()
	if parent.Err() != nil && !e.done {
		return nil, context.Cause(parent)
	}
	return e.result(b.Special || !c.OneCore)
}

// messages yields the child's messages, and copies all that it printed besides to rest.
func messages(r io.Reader, rest io.Writer) func(yield func(message) bool) {
	return func(yield func(message) bool) {
		for lines := bufio.NewReader(r); ; {
			line, err := lines.ReadBytes('\n')
			text, data, found := bytes.Cut(line, []byte(marker))
			_, _ = rest.Write(bytes.ReplaceAll(text, []byte(heartbeat), nil))
			var m message
			if found && json.Unmarshal(data, &m) == nil && !yield(m) || err != nil {
				return
			}
		}
	}
}

// Pattern is the -run pattern that selects exactly the named test.
func Pattern(test string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(test), "/", "$/^") + "$"
}

// usersArguments returns the command line without the flags of package testing, but for -short.
func usersArguments() []string {
	var kept []string
	for args := os.Args[1:]; len(args) > 0; args = args[1:] {
		name, _, hasValue := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
		f := flag.Lookup(name)
		if f == nil || !strings.HasPrefix(name, "test.") || name == "test.short" {
			kept = append(kept, args[0])
			continue
		}
		if b, ok := f.Value.(interface{ IsBoolFlag() bool }); !hasValue && (!ok || !b.IsBoolFlag()) && len(args) > 1 {
			args = args[1:]
		}
	}
	return kept
}
