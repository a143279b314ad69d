package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/usertest"
	"github.com/goodput/goodput/internal/zoo"
)

const subject = `package subject

import (
	"testing"

	"` + usertest.Module + `/internal/zoo"
)

func TestGate(t *testing.T)       { zoo.Gates(t) }
func BenchmarkPlain(b *testing.B) { zoo.Bench(b) }
`

// A lab is a repository with the sound gateway committed, and its test binary.
type lab struct {
	ctx               context.Context
	dir, repo, binary string
	foreign           string // the architecture of foreign baselines
}

func newLab(ctx context.Context, dir, foreign string) (*lab, error) {
	l := &lab{ctx, dir, filepath.Join(dir, "repo"), filepath.Join(dir, "subject.test.exe"), foreign}
	if err := prepare(l.repo, zoo.Variant{}); err != nil {
		return nil, err
	}
	// A module path below ours may import our internal packages.
	err := errors.Join(usertest.NewModule(l.repo, usertest.Module+"/subject"), os.WriteFile(filepath.Join(l.repo, "subject_test.go"), []byte(subject), 0o600))
	if err == nil {
		_, err = usertest.Command(l.repo, "go", "test", "-c", "-o", l.binary)
	}
	if err == nil {
		_, err = usertest.Command(l.repo, "env", "GOARCH="+foreign, "go", "test", "-c", "-o", l.binary+foreign)
	}
	return l, errors.Join(err, usertest.Commit(l.repo))
}

// prepare makes dir a module whose gateway is the variant.
func prepare(dir string, v zoo.Variant) error {
	data, err := json.Marshal(v)
	err = errors.Join(err, os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, zoo.VariantFile), data, 0o600))
	if _, missing := os.Stat(filepath.Join(dir, "go.mod")); missing != nil {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module subject\n"), 0o600))
	}
	return err
}

// test runs the binary in dir, or the foreign one if env has its GOARCH. A failed test is no error.
func (l *lab) test(dir string, env []string, args ...string) (string, error) {
	if slices.Contains(env, "GOARCH="+l.foreign) {
		return l.run(dir, env, l.binary+l.foreign, args...)
	}
	return l.run(dir, env, l.binary, args...)
}

func (l *lab) run(dir string, env []string, program string, args ...string) (string, error) {
	goCache, err := usertest.GoCache()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(l.ctx, program, args...)
	cmd.Dir, cmd.Env = dir, usertest.Environ(append(env, "XDG_CACHE_HOME="+l.dir, "GOCACHE="+goCache)...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() == 1 {
		err = nil
	}
	return string(out), err
}

func (l *lab) record(dir, gate string, v zoo.Variant, env ...string) error {
	if err := errors.Join(prepare(dir, v), os.RemoveAll(filepath.Join(dir, baseline.Dir))); err != nil {
		return err
	}
	out, err := l.test(dir, append(env, "GOODPUT_UPDATE=1", "TMPDIR="+dir), "-test.v", "-test.run=TestGate/"+gate)
	if err == nil && !strings.Contains(out, "Recorded ") {
		err = errors.New(out)
	}
	return err
}

// A batch is some gates that share a folder and a baseline.
type batch struct {
	dir  string
	env  []string
	runs int
}

// batches prepares a case. A baseline is a sample too, so each serves only some gates.
func (l *lab) batches(c trialCase) (all []batch, err error) {
	const perBaseline = 10
	for left := c.runs; left > 0; left -= perBaseline {
		dir, err := os.MkdirTemp(l.dir, "batch")
		if err != nil {
			return nil, err
		}
		b := batch{dir, []string{"TMPDIR=" + dir}, min(left, perBaseline)} // a lock of its own
		var env []string
		if c.foreign {
			env = []string{"GOARCH=" + l.foreign}
		}
		if c.paired {
			b.dir, b.env = l.repo, append(b.env, "GOODPUT_BASE=HEAD")
		} else if err := l.record(dir, c.gate, zoo.Variant{}, env...); err != nil {
			return nil, err
		}
		if err := prepare(b.dir, c.variant); err != nil {
			return nil, err
		}
		all = append(all, b)
	}
	return all, nil
}

// gates runs a case's batches, in so many processes at once.
func (l *lab) gates(c trialCase, batches []batch, processes int) (failed, inconclusive int, err error) {
	var mu sync.Mutex
	var running sync.WaitGroup
	turns := make(chan struct{}, processes)
	for _, b := range batches {
		turns <- struct{}{}
		running.Go(func() {
			reports, batchErr := l.reports(c, b)
			<-turns
			mu.Lock()
			defer mu.Unlock()
			err = cmp.Or(err, batchErr)
			for _, report := range reports {
				didFail := strings.Contains(report, "--- FAIL") && (c.names == "" || strings.Contains(report, c.names+" does more work"))
				if didFail {
					failed++
				} else if strings.Contains(report, "--- SKIP") {
					inconclusive++
				}
				if didFail != c.worse {
					log.Print(c.name, report)
				}
			}
		})
	}
	running.Wait()
	return failed, inconclusive, err
}

func (l *lab) reports(c trialCase, b batch) ([]string, error) {
	out, err := l.test(b.dir, b.env, "-test.v", "-test.run=TestGate/"+c.gate, "-test.count="+strconv.Itoa(b.runs))
	reports := strings.Split(out, "=== RUN   TestGate/"+c.gate)[1:]
	if err == nil && (len(reports) != b.runs || strings.Contains(out, "not GOODPUT_BASE") || strings.Contains(out, "could not be made")) {
		err = errors.New(out)
	}
	return reports, err
}
