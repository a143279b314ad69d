package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchmath"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/usertest"
	"github.com/goodput/goodput/internal/verdict"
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
}

func newLab(ctx context.Context, dir string) (*lab, error) {
	l := &lab{ctx, dir, filepath.Join(dir, "repo"), filepath.Join(dir, "subject.test.exe")}
	if err := prepare(l.repo, zoo.Variant{}); err != nil {
		return nil, err
	}
	// A module path below ours may import our internal packages.
	err := errors.Join(usertest.NewModule(l.repo, usertest.Module+"/subject"), os.WriteFile(filepath.Join(l.repo, "subject_test.go"), []byte(subject), 0o600))
	if err == nil {
		_, err = usertest.Command(l.repo, "go", "test", "-c", "-o", l.binary)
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

// test runs the binary in dir. A failed test is no error.
func (l *lab) test(dir string, env []string, args ...string) (string, error) {
	goCache, err := usertest.GoCache()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(l.ctx, l.binary, args...)
	cmd.Dir, cmd.Env = dir, usertest.Environ(append(env, "XDG_CACHE_HOME="+l.dir, "GOCACHE="+goCache)...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() == 1 {
		err = nil
	}
	return string(out), err
}

func (l *lab) record(dir, gate string, v zoo.Variant) error {
	if err := errors.Join(prepare(dir, v), os.RemoveAll(filepath.Join(dir, baseline.Dir))); err != nil {
		return err
	}
	out, err := l.test(dir, []string{"GOODPUT_UPDATE=1", "TMPDIR=" + dir}, "-test.v", "-test.run=TestGate/"+gate)
	if err == nil && !strings.Contains(out, "Recorded ") {
		err = errors.New(out)
	}
	return err
}

// gates runs a case, in so many processes at once. A baseline is a sample too,
// so each serves only some gates and is recorded on the machine as it is.
func (l *lab) gates(c trialCase, processes int) (failed, inconclusive int, err error) {
	const perBaseline = 10
	if err := prepare(l.repo, c.variant); err != nil {
		return 0, 0, err
	}
	var mu sync.Mutex
	var batches sync.WaitGroup
	turns := make(chan struct{}, processes)
	for left := c.runs; left > 0; left -= perBaseline {
		turns <- struct{}{}
		batches.Go(func() {
			reports, batchErr := l.batch(c, min(left, perBaseline))
			<-turns
			mu.Lock()
			defer mu.Unlock()
			err = cmp.Or(err, batchErr)
			for _, report := range reports {
				didFail := strings.Contains(report, "--- FAIL")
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
	batches.Wait()
	return failed, inconclusive, err
}

func (l *lab) batch(c trialCase, runs int) (reports []string, err error) {
	dir, err := os.MkdirTemp(l.dir, "batch")
	if err != nil {
		return nil, err
	}
	env := []string{"TMPDIR=" + dir} // a lock of its own
	if c.paired {
		dir, env = l.repo, append(env, "GOODPUT_BASE=HEAD")
	} else if err := cmp.Or(l.record(dir, c.gate, zoo.Variant{}), prepare(dir, c.variant)); err != nil {
		return nil, err
	}
	out, err := l.test(dir, env, "-test.v", "-test.run=TestGate/"+c.gate, "-test.count="+strconv.Itoa(runs))
	reports = strings.Split(out, "=== RUN   TestGate/"+c.gate)[1:]
	if err == nil && (len(reports) != runs || strings.Contains(out, "not GOODPUT_BASE")) {
		err = errors.New(out)
	}
	return reports, err
}

// benchstats counts the runs of a variant in which benchstat's own test finds
// the median TTFT, median latency or allocations worse than in a stored run, at p < 0.05.
func (l *lab) benchstats(v zoo.Variant, runs int) (flagged int, err error) {
	var old map[string][]float64
	for i := range runs {
		if i%2 == 0 {
			if old, err = l.bench(zoo.Variant{}); err != nil {
				return 0, err
			}
		}
		now, err := l.bench(v)
		if err != nil {
			return 0, err
		}
		for _, unit := range []string{metrics.Stat("p50", metrics.TTFT), metrics.Stat("p50", metrics.Latency), metrics.AllocsPerReq} {
			sample := func(values []float64) *benchmath.Sample {
				return benchmath.NewSample(values, &benchmath.DefaultThresholds)
			}
			if benchmath.AssumeNothing.Compare(sample(old[unit]), sample(now[unit])).P < 0.05 && verdict.Median(now[unit]) > verdict.Median(old[unit]) {
				flagged++
				break
			}
		}
	}
	return flagged, nil
}

func (l *lab) bench(v zoo.Variant) (map[string][]float64, error) {
	dir := filepath.Join(l.dir, "plain")
	if err := prepare(dir, v); err != nil {
		return nil, err
	}
	out, err := l.test(dir, nil, "-test.run=^$", "-test.bench=.", "-test.benchtime=1x", "-test.count=10")
	values := map[string][]float64{}
	for r := benchfmt.NewReader(strings.NewReader(out), ""); r.Scan(); {
		if result, ok := r.Result().(*benchfmt.Result); ok {
			for _, value := range result.Values {
				values[value.Unit] = append(values[value.Unit], value.Value)
			}
		}
	}
	if err == nil && len(values[metrics.AllocsPerReq]) != 10 {
		err = fmt.Errorf("the benchmark did not run ten times:\n%s", out)
	}
	return values, err
}
