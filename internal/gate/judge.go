package gate

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/build"
	"github.com/goodput/goodput/internal/cost"
	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/verdict"
)

// judge measures, and holds the run against the base binary if there is one,
// else against old, else against the limits alone.
func (g *gate) judge(old *baseline.File, base *build.Binary) (*run, error) {
	r, v, err := g.confirmed(old, base)
	if err != nil {
		return nil, err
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
		if base != nil && v.Failed() {
			g.report.Command = "GOODPUT_BASE=" + shellWord(g.env.base) + " " + g.report.Command
		}
	}
	return r, nil
}

// confirmed judges a run, and measures whatever moved again before it counts.
//
// A round that shares its core loses its caches, and uses more CPU for the same
// work. So disturbed passes are repeated where a baseline or a verdict rests on them.
func (g *gate) confirmed(old *baseline.File, base *build.Binary) (r *run, v verdict.Verdict, err error) {
	n := g.Rounds
	measure := func(repeats int) bool {
		r, err = g.measure(base, n, repeats, func(now map[string]string) error { return g.sameSettings(old, now) })
		return err == nil
	}
	repeats := 0 // a disturbance only makes this side look worse, so a first run against a file can bear it
	if g.env.update || base != nil && g.wall() {
		repeats = n
	}
	if !measure(repeats) {
		return nil, v, err
	}
	v = g.verdictOf(r, old, 0)
	// Ten pairs cannot tell a few percent of CPU from noise, so the judging starts over with twice as many.
	if base != nil && !g.wall() && onlyCPU(v, slightlyWorse) && g.hasTimeFor(2*2*n, 2*r.quickest) {
		if n *= 2; !measure(n) {
			return nil, v, err
		}
		v = g.verdictOf(r, old, 0)
	}
	if len(v.Errors) > 0 || v.Status != verdict.Regressed && v.Status != verdict.Improved && !r.behind {
		return r, v, nil
	}
	if g.wall() || g.env.update || onlyCPU(v, regressed) {
		repeats = 2 * n
	}
	if !measure(repeats) {
		return nil, v, err
	}
	var crowding float64
	if r.contended && base == nil { // in a pair both sides pay
		crowding = r.crowding
	}
	return r, verdict.Confirm(v, g.verdictOf(r, old, crowding)), nil
}

func (g *gate) sameSettings(old *baseline.File, now map[string]string) error {
	if old == nil || g.env.update {
		return nil
	}
	if changes := baseline.DiffSettings(old.Settings, now); len(changes) > 0 {
		g.report.Command = recordCommand(g.module, g.t.Name())
		return errors.New("the settings differ from the baseline's:\n    " + strings.Join(changes, "\n    "))
	}
	return nil
}

// onlyCPU reports whether the verdict hangs on a line of CPU that looks a certain way: nothing else fails it.
func onlyCPU(v verdict.Verdict, looks func(verdict.Line) bool) bool {
	found := false
	for _, l := range v.Lines {
		if def, _ := metrics.Lookup(l.Metric); def.Family == metrics.CPU && l.Status != verdict.NotJudged {
			found = found || looks(l)
		} else if regressed(l) {
			return false
		}
	}
	return found && len(v.Errors) == 0
}

func regressed(l verdict.Line) bool { return l.Status == verdict.Regressed }

// slightlyWorse is from just inside the tolerance to where no more evidence is needed.
func slightlyWorse(l verdict.Line) bool {
	return l.New > l.Old*(1+l.Tolerance*3/4) && l.New < l.Old*(1.25+l.Tolerance)
}

func (g *gate) verdictOf(r *run, old *baseline.File, crowding float64) verdict.Verdict {
	rules := g.Rules
	rules.Crowding = crowding
	rules.Disturbed = g.disturbances > 1 && r.base == nil // one happens on a quiet machine too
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
	if _, set := rules.Limits[metrics.FailedShare]; g.wall() && g.AllowFailures > 0 && g.Workload.Capacity.Share == 0 && !set {
		// Real failures come at random: with a limit, they are ranked against the baseline's instead of summed.
		rules.Limits = maps.Clone(rules.Limits)
		rules.Limits[metrics.FailedShare] = 1
	}
	g.report.New = g.measured.Rows
	return verdict.Judge(g.report.Old, g.measured.Rows, rules)
}
