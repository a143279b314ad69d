package gate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/cost"
	"github.com/goodput/goodput/internal/load"
	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/report"
	"github.com/goodput/goodput/internal/rounds"
)

// ask runs one round: in a child of the binary, or of this one if that is nil.
func (g *gate) ask(binary *rounds.Binary, a assignment) (out answer, err error) {
	if !g.inChildren() {
		err = g.work(g.ctx, g.t, a, func(got answer) { out = got })
		return out, err
	}
	if binary == nil {
		self, err := rounds.Self()
		if err != nil {
			return out, err
		}
		binary = &self
	}
	call := rounds.Call{Test: g.t.Name(), Verb: verb, OneCore: !g.wall()}
	if g.Benchmark != nil {
		if g.iterations == 0 && !a.Calibrate {
			if out, err = g.ask(binary, assignment{Calibrate: true}); err != nil {
				return out, err
			}
			g.iterations = out.Summary.Requests
		}
		call.Flags = []string{"-test.benchtime=" + benchTime(g.iterations, a)}
	}
	return rounds.Ask[answer](g.ctx, *binary, call, a)
}

func (g *gate) useIterationsOf(old *baseline.File) {
	if old.Settings["Target"] == "Benchmark" && len(old.Rows) > 0 && len(old.Rows[0].Rounds) > 0 {
		g.iterations = old.Rows[0].Rounds[0].Requests / benchmarkSlices
	}
}

// trial runs a single round for its faults.
func (g *gate) trial() error {
	out, err := g.ask(nil, assignment{})
	if err != nil {
		return err
	}
	return out.faults(g.AllowFailures > 0 || g.Workload.Capacity.Share > 0)
}

// A pass is one round of each point, under one seed.
type pass struct {
	rows     []metrics.Row
	first    answer // of the first point
	failures string
}

func (g *gate) pass(binary *rounds.Binary, seed int) (pass, error) {
	var p pass
	for i, point := range g.Workload.Points() {
		a := assignment{Point: i, Round: uint64(seed), Describe: seed == 0 && i == 0}
		out, err := g.point(binary, point.Workload, a)
		if err != nil && point.Name != "" {
			err = fmt.Errorf("at %s: %w", point.Name[1:], err)
		}
		if err != nil {
			return p, err
		}
		if i == 0 {
			p.first = out
		}
		p.rows, p.failures = append(p.rows, out.Summary.Rows(point.Name)...), cmp.Or(p.failures, out.Failures)
	}
	return p, nil
}

func (g *gate) point(binary *rounds.Binary, w load.Workload, a assignment) (answer, error) {
	if w.Capacity.Share == 0 {
		out, err := g.ask(binary, a)
		if err != nil {
			return out, err
		}
		return out, out.faults(g.AllowFailures > 0)
	}
	// In a search, failed requests count against the SLO.
	best, err := metrics.SearchCapacity(w.Capacity, func(rate float64) (*answer, error) {
		a.Rate = rate
		trial, err := g.ask(binary, a)
		if err == nil && trial.Mismatches != "" {
			err = errors.New(trial.Mismatches)
		}
		return &trial, err
	}, func(trial *answer) *metrics.Summary { return &trial.Summary })
	// The other figures belong to a rate that differs from run to run.
	s := best.Summary
	best.Summary = metrics.Summary{Requests: s.Requests, Behind: s.Behind, Notes: s.Notes, Values: metrics.Set{metrics.Capacity: s.Values[metrics.Capacity]}}
	return *best, err
}

// A run is all the passes of this commit and, in a paired run, of the base.
type run struct {
	now, base []pass
	slowdown  float64       // the worst that the control saw beside a pass that was kept
	crowding  float64       // the mean of those, less 1
	quickest  time.Duration // of the passes
	behind    bool          // the driver fell behind in such a pass
}

// disturbedAbove is the control's slowdown from which a machine counts as busy.
const disturbedAbove = 1.3

// measure runs n seeds. It may repeat so many passes that
// the control shows were disturbed. After the first pass it calls check.
func (g *gate) measure(base *rounds.Binary, n, repeats int, check func(settings map[string]string) error) (*run, error) {
	r := &run{slowdown: 1, quickest: math.MaxInt64}
	for seed := 0; seed < n; {
		slowdown := g.awaitQuiet(&repeats)
		start := time.Now()
		now, old, err := g.passes(base, seed)
		if err == nil && seed == 0 {
			err = check(now.first.Settings)
		}
		if err != nil {
			return nil, err
		}
		r.quickest = min(r.quickest, time.Since(start))
		slowdown = max(slowdown, g.control())
		behind := slices.ContainsFunc(now.rows, func(row metrics.Row) bool { return row.Behind })
		if (slowdown > disturbedAbove || behind) && repeats > 0 && g.hasTimeFor(2*n, r.quickest) {
			repeats--
			continue
		}
		r.now, r.slowdown, r.behind = append(r.now, now), max(r.slowdown, slowdown), r.behind || behind
		r.crowding += (slowdown - 1) / float64(n)
		if base != nil {
			r.base = append(r.base, old)
		}
		if seed++; !g.hasTimeFor(n-seed, r.quickest) {
			return nil, fmt.Errorf("%d more rounds of %v each are needed: %w", n-seed, r.quickest.Round(time.Millisecond), rounds.ErrDeadline)
		}
	}
	return r, g.checkFailures(r.now)
}

// passes runs a seed on both sides, in random order, so that drift favours neither.
func (g *gate) passes(base *rounds.Binary, seed int) (now, old pass, err error) {
	sides := []func(){func() { now, err = g.pass(nil, seed) }}
	if base != nil {
		sides = slices.Insert(sides, rand.IntN(2), func() {
			if old, err = g.pass(base, seed); err != nil {
				err = baseError{err}
			}
		})
	}
	for _, side := range sides {
		if side(); err != nil {
			break
		}
	}
	return now, old, err
}

func (g *gate) control() float64 {
	switch {
	case g.wall():
		return cost.Slowdown(4)
	case g.confirmingCPU:
		return cost.Slowdown(1)
	}
	return 1
}

// awaitQuiet waits for the control to show a quiet machine. Each second of that uses up a repeat.
func (g *gate) awaitQuiet(repeats *int) (slowdown float64) {
	for looks := 1; ; looks++ {
		if slowdown = g.control(); slowdown <= disturbedAbove || *repeats == 0 || !g.hasTimeFor(30, time.Second) {
			return slowdown
		}
		time.Sleep(40 * time.Millisecond)
		if looks%20 == 0 {
			*repeats--
		}
	}
}

func (g *gate) hasTimeFor(passes int, each time.Duration) bool {
	deadline, ok := g.ctx.Deadline()
	return !ok || passes == 0 || time.Duration(passes)*each <= time.Until(deadline)
}

func (g *gate) checkFailures(passes []pass) error {
	var failed, requests int
	var example string
	for _, p := range passes {
		example = cmp.Or(example, p.failures)
		for _, row := range p.rows {
			if row.Kind == "" {
				failed, requests = failed+row.Failed, requests+row.Requests
			}
		}
	}
	if float64(failed)/float64(requests) > g.AllowFailures {
		return fmt.Errorf("%d of %d requests failed, more than the share of %v that AllowFailures allows. In one round, %s", failed, requests, g.AllowFailures, example)
	}
	return nil
}

// notes gathers what the first pass had to say, since the others say the same with other counts.
func (r *run) notes() (notes []string, trace []report.Request) {
	for _, row := range r.now[0].rows {
		for _, note := range row.Notes {
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	return notes, r.now[0].first.Trace
}
