package gate

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/cost"
	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/rounds"
	"github.com/goodput/goodput/internal/verdict"
)

// judge measures, and holds the run against the base binary if there is one,
// else against old, else against the limits alone. Whatever moved is measured
// again before it counts.
func (g *gate) judge(old *baseline.File, base *rounds.Binary) (*run, error) {
	sameSettings := func(now map[string]string) error {
		if old == nil || g.env.update {
			return nil
		}
		if changes := baseline.DiffSettings(old.Settings, now); len(changes) > 0 {
			g.report.Command = recordCommand(g.module, g.t.Name())
			return errors.New("the settings differ from the baseline's:\n    " + strings.Join(changes, "\n    "))
		}
		return nil
	}
	// A disturbance only makes this side look worse, so a first run against a file can bear it.
	repeats := 0
	if g.env.update || base != nil {
		repeats = g.Rounds
	}
	n := g.Rounds
	r, err := g.measure(base, n, repeats, sameSettings)
	if err != nil {
		return nil, err
	}
	v := g.verdictOf(r, old)
	// Ten pairs cannot tell a few percent of CPU from noise. When it looks worse
	// and nothing else does, the judging starts over with three times as many.
	if base != nil && !g.wall() && onlyCPULooksWorse(v) && g.hasTimeFor(2*3*n, 2*r.quickest) {
		n *= 3
		if r, err = g.measure(base, n, repeats, sameSettings); err != nil {
			return nil, err
		}
		v = g.verdictOf(r, old)
	}
	if len(v.Errors) == 0 && (v.Status == verdict.Regressed || v.Status == verdict.Improved || r.behind) {
		repeats = 2 * g.Rounds
		// Sharing a core costs a round its caches, and the reference less. In a pair both sides pay.
		if g.confirmingCPU = base == nil && !g.wall() && onlyCPURegressed(v); g.confirmingCPU {
			repeats = g.Rounds
		}
		if r, err = g.measure(base, n, repeats, sameSettings); err != nil {
			return nil, err
		}
		v = verdict.Confirm(v, g.verdictOf(r, old))
	}
	notes, trace := r.notes()
	v.Notes = slices.Concat(g.report.Verdict.Notes, notes, v.Notes)
	if !cost.FineCPU && g.inChildren() {
		v.Notes = append(v.Notes, "CPU is not judged: this system counts processor time too coarsely")
	}
	if g.wall() {
		r.doubt(&v)
	}
	g.report.Verdict, g.report.Trace = v, trace
	overLimit := slices.ContainsFunc(v.Lines, func(l verdict.Line) bool { return l.OverLimit }) // which no baseline changes
	if !g.env.update && !overLimit && (v.Failed() || v.Status == verdict.Improved) {
		g.report.Command = recordCommand(g.module, g.t.Name())
	}
	return r, nil
}

func onlyCPURegressed(v verdict.Verdict) bool {
	return v.Status == verdict.Regressed && !slices.ContainsFunc(v.Regressions(), func(l verdict.Line) bool {
		def, _ := metrics.Lookup(l.Metric)
		return def.Family != metrics.CPU
	})
}

func onlyCPULooksWorse(v verdict.Verdict) bool {
	suspect := false
	for _, l := range v.Lines {
		if def, _ := metrics.Lookup(l.Metric); def.Family == metrics.CPU && l.Status != verdict.NotJudged && !l.OverLimit {
			suspect = suspect || l.New > l.Old*(1+l.Tolerance*3/4) && l.New < l.Old*(1.25+l.Tolerance)
		} else if l.Status == verdict.Regressed {
			return false
		}
	}
	return suspect && len(v.Errors) == 0
}

func (g *gate) verdictOf(r *run, old *baseline.File) verdict.Verdict {
	rules := g.Rules
	if g.confirmingCPU {
		rules.Crowding = r.crowding
	}
	g.measured, g.report.Old = g.file(r.now), nil
	if r.base != nil {
		old, rules.Paired = g.file(r.base), true
	}
	if old != nil && len(baseline.DiffSettings(old.Settings, g.measured.Settings)) == 0 {
		rules.Old, g.report.Old = old.Setup, old.Rows
	}
	if !cost.FineCPU {
		rules.Ignore = append(slices.Clip(rules.Ignore), "cpu-ref/*")
	}
	if _, set := rules.Limits[metrics.FailedShare]; g.wall() && g.AllowFailures > 0 && !set {
		// Real failures come at random: with a limit, they are ranked against the baseline's instead of summed.
		rules.Limits = maps.Clone(rules.Limits)
		rules.Limits[metrics.FailedShare] = 1
	}
	g.report.New = g.measured.Rows
	return verdict.Judge(g.report.Old, g.measured.Rows, rules)
}

// doubt makes a verdict inconclusive when the machine or the driver could be behind it.
func (r *run) doubt(v *verdict.Verdict) {
	switch {
	case len(v.Errors) > 0:
	case r.behind:
		v.Status, v.Reason = verdict.Inconclusive, "the driver kept falling behind its schedule, so the times are partly its own; lower the rate, or use a quieter machine"
	case v.Status == verdict.Regressed && r.slowdown > disturbedAbove && !slices.ContainsFunc(v.Regressions(), r.beyondDisturbance):
		v.Status, v.Reason = verdict.Inconclusive, fmt.Sprintf("other processes kept this machine busy (a control ran %.1f times slower), which could explain the figures", r.slowdown)
	}
}

// beyondDisturbance reports whether a regression is too large for a busy machine to explain.
func (r *run) beyondDisturbance(l verdict.Line) bool {
	const timeSlices = 0.010 // seconds that waiting for a core can add, per unit of slowdown
	def, _ := metrics.Lookup(l.Metric)
	switch {
	case def.Family == metrics.Allocs, def.Family == metrics.Bytes, l.Metric == metrics.UpstreamCalls, l.Metric == metrics.Tokens:
		return true
	case l.OldRounds == 0:
		return false
	case def.Time:
		// Only the part of a time that is spent computing stretches, and which part that is is unknown.
		return l.New-l.Old > timeSlices*r.slowdown && (l.New > l.Old*2*r.slowdown || !def.Tail && l.New-l.Old > 3*timeSlices*r.slowdown && r.idle())
	}
	return l.Metric != metrics.UpstreamConns && math.Abs(math.Log(l.New/l.Old)) > math.Log(2*r.slowdown) && def.Family == metrics.CPU
}

// idle reports whether the run mostly waited, so that sharing the cores cannot have stretched it.
func (r *run) idle() bool {
	return !slices.ContainsFunc(r.now, func(p pass) bool {
		share, measured := p.first.Summary.Values[metrics.CPUShare]
		return !measured || share*r.slowdown > 0.5
	})
}
