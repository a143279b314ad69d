package gate

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/build"
	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/verdict"
)

// explain looks for where the regressions came from. The old sites are the
// baseline's, or are profiled now on the base's side.
func (g *gate) explain(old *baseline.File, base *side) {
	v := g.report.Verdict
	if v.Status != verdict.Regressed {
		return
	}
	g.report.Explanations = verdict.Patterns(v)
	grew := func(families ...metrics.Family) bool {
		return slices.ContainsFunc(v.Regressions(), func(l verdict.Line) bool {
			def, _ := metrics.Lookup(l.Metric)
			return slices.Contains(families, def.Family)
		})
	}
	if base != nil {
		old = new(baseline.File)
	}
	if grew(metrics.Work) {
		if err := g.explainWork(old, base); err != nil {
			g.note("the work is not broken down: " + err.Error())
		}
	}
	if grew(metrics.Allocs, metrics.Bytes) {
		now, err := g.sites(&g.own)
		if err == nil && base != nil {
			old.Sites, err = g.sites(base)
		}
		if err != nil {
			g.note("no allocation profile: " + err.Error())
		} else {
			g.report.Explanations = append(g.report.Explanations, verdict.GrownSites(old.Sites, now)...)
		}
	}
	if grew(metrics.CPU) {
		if path, err := g.profile(); err != nil {
			g.note("no CPU profile: " + err.Error())
		} else {
			g.report.Explanations = append(g.report.Explanations, "see where the CPU goes with: go tool pprof -top "+shellWord(path))
		}
	}
}

// explainWork names the functions behind the first few rows whose work has regressed.
func (g *gate) explainWork(old *baseline.File, base *side) error {
	const mostRows = 3
	now, err := g.workSites(&g.own, g.report.New)
	if err == nil && base != nil {
		old.Work, err = g.workSites(base, g.report.Old)
	}
	lines := slices.DeleteFunc(g.report.Verdict.Regressions(), func(l verdict.Line) bool {
		def, _ := metrics.Lookup(l.Metric)
		return def.Family != metrics.Work || l.OldRounds == 0
	})
	for _, l := range lines[:min(mostRows, len(lines))] {
		if err == nil {
			g.report.Explanations = append(g.report.Explanations, verdict.GrownWork(l, old.Work, now)...)
		}
	}
	return err
}

// workSites samples a round of each point. The rows tell how much work that is.
func (g *gate) workSites(s *side, rows []baseline.Row) (sites []baseline.WorkSite, err error) {
	if g.Benchmark != nil {
		out, err := g.ask(s, assignment{Count: true, Sample: 1})
		return out.Work, err
	}
	for i, point := range g.Workload.Points() {
		round := rows[slices.IndexFunc(rows, func(r baseline.Row) bool { return r.Name == point.Name })].Rounds[0]
		if work := round.Values[metrics.WorkPerReq] * float64(round.Requests); work > 0 {
			out, err := g.ask(s, assignment{Point: i, Sample: work})
			if err != nil {
				return nil, err
			}
			sites = append(sites, out.Work...)
		}
	}
	return sites, nil
}

// lastPoint is the one that gets profiled: sweeps usually end with the heaviest.
func (g *gate) lastPoint() int { return len(g.Workload.Points()) - 1 }

func (g *gate) sites(s *side) ([]baseline.Site, error) {
	out, err := g.ask(s, assignment{Point: g.lastPoint(), Sites: true})
	return out.Sites, err
}

// profile keeps a CPU profile beside the reports or, without those, in the user's cache.
func (g *gate) profile() (path string, err error) {
	dir := g.env.out
	if dir == "" {
		if dir, err = build.CacheDir(filepath.Join("profiles", filepath.Base(g.module.Root))); err != nil {
			return "", err
		}
	}
	path = filepath.Join(dir, strings.TrimSuffix(strings.TrimPrefix(g.report.Baseline, baseline.Dir), ".txt")+".pprof")
	_, err = g.ask(&g.own, assignment{Point: g.lastPoint(), CPUProfile: path})
	return path, err
}
