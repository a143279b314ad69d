package rounds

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
	"strings"
	"time"
)

// A Binary is a compiled test package, and the folder that it runs in.
type Binary struct{ Path, Dir string }

// Self returns the running test binary.
func Self() (Binary, error) {
	path, err := os.Executable()
	return Binary{path, packageDir}, err
}

// A Call says which test a child runs, and how.
type Call struct {
	Test, Verb string
	OneCore    bool     // GOMAXPROCS=1, which makes costs repeat
	Flags      []string // for the test binary
}

// Reasons why a binary cannot answer.
var (
	ErrNotReached = errors.New("the test did not make the same call when it was run again in a child process; its name, and its way to the call, must be the same in every run")
	ErrProtocol   = errors.New("it was built with a version of goodput that speaks another protocol")
)

// Children of parallel tests take turns, or they would starve each other.
var cores = make(chan struct{}, runtime.GOMAXPROCS(0))

// Ask runs the test in a child process, and returns what its [Serve] answers.
func Ask[Answer, Assignment any](ctx context.Context, b Binary, c Call, a Assignment) (Answer, error) {
	var answer Answer
	assignment, err := json.Marshal(a)
	if err != nil {
		return answer, err
	}
	cores <- struct{}{}
	defer func() { <-cores }()
	data, err := b.run(ctx, c, assignment)
	if err == nil {
		err = json.Unmarshal(data, &answer)
	}
	return answer, err
}

// teardownLimit is how long a child may take to exit once it has answered.
// After an error its clean-up may be waiting for the very code that is stuck.
func teardownLimit(m message) time.Duration {
	if m.Error != "" {
		return 3 * time.Second
	}
	return time.Minute
}

func (b Binary) run(parent context.Context, c Call, assignment json.RawMessage) (json.RawMessage, error) {
	ctx, kill := context.WithCancel(parent)
	defer kill()
	job, _ := json.Marshal(Job{protocol, c.Test, c.Verb, assignment}) // assignment is valid JSON
	cmd := exec.CommandContext(ctx, b.Path, append(append([]string{"-test.run=" + Pattern(c.Test)}, c.Flags...), usersArguments()...)...)
	cmd.Dir = b.Dir
	cmd.Env = append(cmd.Environ(), jobVariable+"="+string(job), "GORACE="+os.Getenv("GORACE")+" atexit_sleep_ms=0")
	if c.OneCore {
		cmd.Env = append(cmd.Env, "GOMAXPROCS=1")
	}
	if dir := WorkFolder(); dir != "" {
		cmd.Env = append(cmd.Env, "GOTMPDIR="+dir) // a child that crashes or is killed cannot remove its t.TempDir
	}
	var printed, stderr tail
	r, w := io.Pipe()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = w, &stderr, time.Second
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting a child process: %w", err)
	}
	exited := make(chan error, 1)
	go func() {
		exited <- cmd.Wait()
		w.Close()
	}()

	var first *message
	failed := false
	for m := range messages(r, &printed) {
		if failed = failed || m.Failed; first == nil {
			first = &m
			defer time.AfterFunc(teardownLimit(m), kill).Stop()
		}
	}
	exit := <-exited
	output := excerpt(printed.String() + stderr.String())
	switch {
	case first != nil && first.Protocol != protocol:
		return nil, ErrProtocol
	case first != nil && first.Error != "" && !failed:
		return nil, errors.New(first.Error)
	case failed:
		return nil, fmt.Errorf("the test failed in the round's process:\n%s", output)
	case first != nil && first.Answer != nil:
		return first.Answer, nil
	case parent.Err() != nil:
		return nil, context.Cause(parent)
	case exit == nil:
		return nil, ErrNotReached
	}
	return nil, fmt.Errorf("the round's process crashed (%w):\n%s%s", exit, output, crashRemedy(output))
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
