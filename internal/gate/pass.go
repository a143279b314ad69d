package gate

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/build"
	"github.com/goodput/goodput/internal/child"
	"github.com/goodput/goodput/internal/load"
	"github.com/goodput/goodput/internal/metrics"
)

// ask runs one round: in a child of the binary, or of this one if that is nil.
func (g *gate) ask(binary *build.Binary, a assignment) (out answer, err error) {
	if !g.inChildren() {
		err = g.work(g.ctx, g.t, a, func(got answer) { out = got })
		return out, err
	}
	if binary == nil {
		binary = &g.own
	}
	call := child.Call{Test: g.t.Name(), Verb: verb, OneCore: !g.wall()}
	if g.Benchmark != nil {
		if g.iterations == 0 && !a.Calibrate {
			if out, err = g.ask(binary, assignment{Calibrate: true}); err != nil {
				return out, err
			}
			g.iterations = out.Summary.Requests
		}
		call.Flags = []string{"-test.benchtime=" + benchTime(g.iterations, a)}
	}
	a.Surveys = load.Surveys()
	return child.Ask[answer](g.ctx, *binary, call, a)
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
	slowdown float64 // the worst that a round saw
}

func (g *gate) pass(binary *build.Binary, seed int) (pass, error) {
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
		p.slowdown = max(p.slowdown, out.Slowdown)
	}
	return p, nil
}

func (g *gate) point(binary *build.Binary, w load.Workload, a assignment) (answer, error) {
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
