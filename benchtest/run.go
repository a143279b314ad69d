package benchtest

import (
	"context"
	"errors"
	"testing"

	"github.com/goodput/goodput/internal/child"
	"github.com/goodput/goodput/internal/engine"
	"github.com/goodput/goodput/internal/load"
	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/stack"
	"github.com/goodput/goodput/internal/target"
)

// Run sends the workload once, in this process, and returns what happened.
// Failed requests are part of the result; a bad workload, a panic or a stalled
// clock ends the test.
//
// A simulated target borrows http.DefaultTransport and net.DefaultResolver, so
// the test cannot be parallel, and its goroutines must end with the round. A private
// transport needs [Env.DialContext]. Run cannot come ahead of [Gate] or [Conform] in one test.
func Run(t *testing.T, target Target, w Workload) *Result {
	t.Helper()
	child.SkipIfServed(t)
	if stack.Current().Bubble != "" {
		t.Fatal("goodput: Run keeps its own clock, and cannot be called inside synctest.Test")
	}
	spec := resolve(t, target, w)
	child.Note(t, "Run")
	if spec.Simulated() && isParallel(t) {
		t.Fatal("goodput: Run with a simulated target changes http.DefaultTransport for the whole process, so it cannot be in a parallel test; drop t.Parallel, or use Gate")
	}
	ctx := child.Context(t)
	result := &Result{Parts: map[string]*Result{}}
	for _, point := range load.Workload(w).Points() {
		round, err := measure(ctx, t, spec, point.Workload, 0, false)
		if err != nil {
			t.Fatalf("goodput: %v", err)
		}
		result.add(point.Name, round)
	}
	return result
}

// resolve ends the test unless the target and the workload can run.
func resolve(t testing.TB, given Target, w Workload) target.Target {
	t.Helper()
	if !given.spec.Simulated() {
		child.Uncache()
	}
	spec, err := given.spec.Resolve(load.Workload(w))
	if errors.Is(err, target.ErrUnset) {
		t.Skipf("goodput: %v", err)
	} else if err != nil {
		t.Fatalf("goodput: %v", err)
	}
	return spec
}

// isParallel asks in the only way that package testing offers, which also keeps
// the test from becoming parallel later.
func isParallel(t *testing.T) (parallel bool) {
	defer func() { parallel = recover() != nil }()
	t.Setenv("GOODPUT_SIMULATING", "1")
	return false
}

// measure runs one point in this process. For a capacity search it returns the round at the rate found.
func measure(ctx context.Context, t *testing.T, spec target.Target, w load.Workload, seed uint64, warm bool) (*engine.Round, error) {
	once := func(w load.Workload) (round *engine.Round, err error) {
		err = engine.Open(ctx, t, spec, w, target.Options{Round: seed}, func(stage *engine.Stage) (err error) {
			if warm {
				w = stage.Warm(w)
			}
			round, err = stage.Measure(w, engine.Probes{})
			return err
		})
		return round, err
	}
	if w.Capacity.Share == 0 {
		return once(w)
	}
	return metrics.SearchCapacity(w.Capacity,
		func(rate float64) (*engine.Round, error) { return once(w.Trial(rate)) },
		func(round *engine.Round) *metrics.Summary { return &round.Summary })
}
