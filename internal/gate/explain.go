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
// baseline's, or are profiled now from the base binary.
func (g *gate) explain(old []baseline.Site, base *build.Binary) {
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
	if grew(metrics.Allocs, metrics.Bytes) {
		now, err := g.sites(nil)
		if err == nil && base != nil {
			old, err = g.sites(base)
		}
		if err != nil {
			g.note("no allocation profile: " + err.Error())
		} else {
			g.report.Explanations = append(g.report.Explanations, verdict.GrownSites(old, now)...)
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

// lastPoint is the one that gets profiled: sweeps usually end with the heaviest.
func (g *gate) lastPoint() int { return len(g.Workload.Points()) - 1 }

func (g *gate) sites(binary *build.Binary) ([]baseline.Site, error) {
	out, err := g.ask(binary, assignment{Point: g.lastPoint(), Sites: true})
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
	_, err = g.ask(nil, assignment{Point: g.lastPoint(), CPUProfile: path})
	return path, err
}
