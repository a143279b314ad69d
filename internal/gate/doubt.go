package gate

import (
	"fmt"
	"slices"

	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/verdict"
)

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
	switch def, _ := metrics.Lookup(l.Metric); {
	case def.Family == metrics.Allocs, def.Family == metrics.Bytes,
		slices.Contains([]string{metrics.UpstreamCalls, metrics.Tokens, metrics.AddedPrompt, metrics.LostPrompt}, l.Metric):
		return true
	case l.OldRounds == 0:
		return false
	case def.Family == metrics.CPU:
		return r.overstretched(l)
	case def.Time:
		// Only the part of a time that is spent computing stretches, and which part that is is unknown.
		waits := (l.New - l.Old) / (0.010 * r.slowdown) // for a core, at 10 ms for each process on it
		return waits > 1 && r.overstretched(l) || waits > 3 && !def.Tail && r.idle()
	}
	return false
}

// overstretched reports whether a figure grew by twice what the control did.
func (r *run) overstretched(l verdict.Line) bool { return l.New > 2*r.slowdown*l.Old }

// idle reports whether the run mostly waited, so that sharing the cores cannot have stretched it.
func (r *run) idle() bool {
	return !slices.ContainsFunc(r.now, func(p pass) bool {
		share, measured := p.first.Summary.Values[metrics.CPUShare]
		return !measured || share*r.slowdown > 0.5
	})
}
