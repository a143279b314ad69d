package gate

import (
	"strings"
	"testing"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/cost"
	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/special"
	"github.com/goodput/goodput/internal/stack"
)

// countBenchmark counts the work and the allocations while each sub-benchmark's timer runs.
func (s Spec) countBenchmark(a assignment) (rows []benchmarkRow, sites []baseline.WorkSite, err error) {
	c := &counter{iterations: a.Iterations, results: map[string]counted{}}
	special.WatchBenchmarks(c)
	// The first run fills caches, and tells how much work there is to sample.
	for _, sample := range []bool{false, a.Sample > 0} {
		c.sample = sample
		if rows, _, err = runBenchmark(s.Benchmark, benchTime(0)); err != nil {
			return nil, nil, err
		}
	}
	for i, row := range rows {
		r := c.results[row.Name]
		per := func(amount uint64) float64 { return float64(amount) / float64(r.N) }
		rows[i].Values = metrics.Set{
			metrics.WorkPerOp: per(r.work.All), metrics.OwnWorkPerOp: per(r.work.Own),
			metrics.AllocsPerOp: per(r.MemAllocs), metrics.BytesPerOp: per(r.MemBytes),
		}
		sites = append(sites, topWork(row.Name, r.shares, per(r.work.All))...)
	}
	return rows, sites, nil
}

// A counter follows the timers of benchmarks, which run one at a time.
type counter struct {
	iterations map[string]int
	results    map[string]counted // of each one's last run
	sample     bool

	on         bool
	from, work cost.Work
	sampler    *cost.Sampler
}

type counted struct {
	testing.BenchmarkResult
	work   cost.Work
	shares map[stack.Call]float64
}

func (c *counter) Begin(name string) (iterations int) {
	name = strings.TrimPrefix(name, rootName)
	c.Timer(false, true) // that of the benchmark around it
	c.sampler = nil
	if last, ran := c.results[name]; c.sample && ran {
		c.sampler = cost.NewSampler(float64(last.work.All))
	}
	return c.iterations[name]
}

func (c *counter) Timer(on, reset bool) {
	now := cost.Worked()
	if c.on {
		c.work = c.work.Plus(now.Since(c.from))
	}
	if reset {
		c.work = cost.Work{}
	}
	if c.sampler != nil {
		if reset {
			c.sampler.Reset()
		}
		c.sampler.Turn(on)
	}
	c.on, c.from = on, cost.Worked()
}

func (c *counter) Ran(name string, r testing.BenchmarkResult) {
	result := counted{BenchmarkResult: r, work: c.work}
	if c.sampler != nil {
		result.shares = c.sampler.Shares()
	}
	c.results[strings.TrimPrefix(name, rootName)] = result
}
