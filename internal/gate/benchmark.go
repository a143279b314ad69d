package gate

import (
	"errors"
	"testing"
	"time"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/cost"
	"github.com/goodput/goodput/internal/metrics"
)

// benchTime is how long a benchmark's round takes when it is recorded. Later
// runs repeat its number of iterations instead, so that what is spent only once
// weighs the same on a faster machine.
const benchTime = 40 * time.Millisecond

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
