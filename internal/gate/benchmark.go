package gate

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/cost"
	"github.com/goodput/goodput/internal/metrics"
)

// A round runs the benchmark this many times, with the reference in between.
const benchmarkSlices = 10

// benchTime is the length of each of those runs. It is a time only until the
// number of iterations is known: later runs repeat that, so that what is spent
// once weighs the same on a faster machine.
func benchTime(iterations int, a assignment) string {
	switch {
	case a.CPUProfile != "":
		return "1s"
	case a.Sites:
		iterations = min(iterations, 2000) // recording every allocation is slow
	case a.Calibrate, iterations == 1: // package testing sums sub-benchmarks up as one iteration, however many each had
		return "5ms"
	}
	return strconv.Itoa(iterations) + "x"
}

// benchmark runs an ordinary Go benchmark as one round.
func (s Spec) benchmark(a assignment, reply func(answer)) error {
	reference := cost.NewReference()
	var (
		total testing.BenchmarkResult
		cpu   time.Duration
		sites map[string]cost.Spent
	)
	slices := benchmarkSlices
	if a.Sites || a.CPUProfile != "" || a.Calibrate {
		slices = 1
	}
	for range slices {
		const referenceSteps = 60
		var busy float64 // the share of the last call's time that was spent on a core
		reference.Run(referenceSteps)
		result := testing.Benchmark(func(b *testing.B) {
			if a.Sites {
				stop := cost.ProfileAllocations()
				defer func() { sites = stop() }()
			}
			start, before := time.Now(), cost.CPU()
			s.Benchmark(b)
			busy = float64(cost.CPU()-before) / float64(time.Since(start))
		})
		reference.Run(referenceSteps)
		if result.N == 0 {
			return errors.New("the benchmark failed or was skipped; run it with go test -bench to see why")
		}
		total.N, total.T = total.N+result.N, total.T+result.T
		total.MemAllocs, total.MemBytes = total.MemAllocs+result.MemAllocs, total.MemBytes+result.MemBytes
		// Only the benchmark knows when its timer ran, so its time is scaled instead of measured.
		cpu += time.Duration(busy * float64(result.T))
	}
	n := float64(total.N)
	values := metrics.Set{
		metrics.TimePerOp:   total.T.Seconds() / n,
		metrics.AllocsPerOp: float64(total.MemAllocs) / n,
		metrics.BytesPerOp:  float64(total.MemBytes) / n,
	}
	if cost.FineCPU {
		values[metrics.CPUPerOp], values[metrics.CPURatioPerOp] = cpu.Seconds()/n, reference.Units(cpu)/n
	}
	out := answer{
		Setup:    baseline.Here(false),
		Settings: map[string]string{"Target": "Benchmark"},
		Summary:  metrics.Summary{Requests: total.N, OK: total.N, Values: values},
		Sites:    topSites(sites, total.N),
	}
	if slices == benchmarkSlices {
		out.Slowdown = cost.Slowdown(1) // its own time would count the benchmark's sleeps
	}
	s.describe(out.Settings)
	reply(out)
	return nil
}
