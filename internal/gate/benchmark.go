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

// benchTime is the length of a benchmark's round. It is a time only until the
// number of iterations is known: later runs repeat that, so that what is spent
// once weighs the same on a faster machine.
func benchTime(iterations int, a assignment) string {
	switch {
	case a.CPUProfile != "":
		return "1s"
	case iterations == 0:
		return "40ms"
	case a.Sites:
		iterations = min(iterations, 2000) // recording every allocation is slow
	}
	return strconv.Itoa(iterations) + "x"
}

// benchmark runs an ordinary Go benchmark as one round.
func (s Spec) benchmark(a assignment, reply func(answer)) error {
	const referenceSteps = 3000
	reference := cost.NewReference()
	var (
		busy  float64 // the share of the last call's time that was spent on a core
		sites map[string]cost.Spent
	)
	reference.Run(referenceSteps)
	result := testing.Benchmark(func(b *testing.B) {
		if a.Sites {
			stop := cost.ProfileAllocations()
			defer func() { sites = stop() }()
		}
		start, cpu := time.Now(), cost.CPU()
		s.Benchmark(b)
		busy = float64(cost.CPU()-cpu) / float64(time.Since(start))
	})
	reference.Run(referenceSteps)
	if result.N == 0 {
		return errors.New("the benchmark failed or was skipped; run it with go test -bench to see why")
	}
	n := float64(result.N)
	values := metrics.Set{
		metrics.TimePerOp:   result.T.Seconds() / n,
		metrics.AllocsPerOp: float64(result.MemAllocs) / n,
		metrics.BytesPerOp:  float64(result.MemBytes) / n,
	}
	if cost.FineCPU {
		// Only the benchmark knows when its timer ran, so its time is scaled instead of measured.
		values[metrics.CPURatioPerOp] = reference.Units(time.Duration(busy*float64(result.T))) / n
	}
	out := answer{
		Setup:    baseline.Here(false),
		Settings: map[string]string{"Target": "Benchmark"},
		Summary:  metrics.Summary{Requests: result.N, OK: result.N, Values: values},
		Sites:    topSites(sites, result.N),
	}
	s.describe(out.Settings)
	reply(out)
	return nil
}
