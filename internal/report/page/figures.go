package page

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/report"
	"github.com/goodput/goodput/internal/verdict"
)

// figures draws each chart for which the gate has data.
func figures(g report.Gate, requests int) ([]figure, error) {
	var all []figure
	for _, f := range slices.Concat([]*figure{changes(g), percentiles(g)}, sweep(g), []*figure{distribution(g), timeline(g, requests)}) {
		if f == nil {
			continue
		}
		if err := f.draw(); err != nil {
			return nil, err
		}
		all = append(all, *f)
	}
	return all, nil
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// percent is infinite for a move away from zero.
func percent(l verdict.Line) float64 {
	if l.New == l.Old {
		return 0
	}
	return 100 * (l.New - l.Old) / math.Abs(l.Old)
}

// largest lists the highlighted lines that have a baseline: regressions first, then by the size of the change.
func largest(g report.Gate) []verdict.Line {
	lines, _ := report.Highlights(g.Verdict)
	lines = slices.DeleteFunc(slices.Clone(lines), func(l verdict.Line) bool { return l.OldRounds == 0 })
	order := []verdict.Status{verdict.Improved, verdict.Regressed}
	slices.SortStableFunc(lines, func(a, b verdict.Line) int {
		return cmp.Or(
			cmp.Compare(slices.Index(order, b.Status), slices.Index(order, a.Status)),
			cmp.Compare(math.Abs(percent(b)), math.Abs(percent(a))))
	})
	return lines
}

// changes shows how far each highlighted metric is from its baseline.
func changes(g report.Gate) *figure {
	const most, reach = 12, 100.0
	lines := largest(g)
	if len(lines) == 0 {
		return nil
	}
	lines = lines[:min(most, len(lines))]
	slices.Reverse(lines) // the first on top
	f := newFigure("Baseline against now", fmt.Sprintf("change in the median, %% (cut off at %g)", reach), "")
	f.key("■", red, "regressed")
	f.key("■", green, "improved")
	f.key("■", grey, "neither")
	var names []string
	extent := 5.0
	for i, l := range lines {
		change := max(-reach, min(reach, percent(l)))
		c := map[verdict.Status]color.RGBA{verdict.Regressed: red, verdict.Improved: green}[l.Status]
		bar := strokes(cmp.Or(c, grey), 8)
		bar.add(0, float64(i), change, float64(i))
		f.plot.Add(bar)
		names, extent = append(names, l.Name()), max(extent, math.Abs(change))
	}
	x, y := &f.plot.X, &f.plot.Y
	x.Min, x.Max, y.Min, y.Max = -1.05*extent, 1.05*extent, -0.6, float64(len(lines))-0.4
	y.Tick.Marker = named(names)
	zero := strokes(slate, 0.6)
	zero.add(0, y.Min, 0, y.Max)
	f.plot.Add(zero)
	return f
}

// point appends the median of a row's metric, if it has one.
func point(points plotter.XYs, x float64, row baseline.Row, metric string) plotter.XYs {
	samples := row.Samples(metric)
	if len(samples) == 0 {
		return points
	}
	y := verdict.Median(samples)
	if def, _ := metrics.Lookup(metric); def.Time {
		y *= 1000
	}
	return append(points, plotter.XY{X: x, Y: y})
}

// both adds a curve for the baseline and one for the run.
func (f *figure) both(g report.Gate, c color.RGBA, name string, points func([]baseline.Row) plotter.XYs) {
	f.curve(points(g.Old), c, name, true)
	f.curve(points(g.New), c, name, false)
}

// fromZero finishes a chart of curves, or returns nil if it got none.
func (f *figure) fromZero() *figure {
	if len(f.Keys) == 0 {
		return nil
	}
	f.plot.Y.Min, f.plot.Y.Max = 0, 1.08*cmp.Or(f.plot.Y.Max, 1)
	return f
}

// percentiles shows the row that moved most, or else the first.
func percentiles(g report.Gate) *figure {
	if len(g.New) == 0 {
		return nil
	}
	name := g.New[0].Name
	if lines := largest(g); len(lines) > 0 && lines[0].Status != verdict.Pass {
		name = lines[0].Row
	}
	stats := []string{"p50", "p90", "p95", "p99", "max"}
	f := newFigure(strings.TrimSpace("Percentiles "+report.Printable(strings.TrimPrefix(name, "/"))), "", "ms")
	f.grid()
	f.plot.X.Tick.Marker = named(stats)
	of := func(distribution string) func([]baseline.Row) plotter.XYs {
		return func(rows []baseline.Row) (points plotter.XYs) {
			if at := slices.IndexFunc(rows, func(r baseline.Row) bool { return r.Name == name }); at >= 0 {
				for i, stat := range stats {
					points = point(points, float64(i), rows[at], metrics.Stat(stat, distribution))
				}
			}
			return points
		}
	}
	f.both(g, blue, "latency", of(metrics.Latency))
	f.both(g, orange, "TTFT", of(metrics.TTFT))
	return f.fromZero()
}

// swept parses the name of a sweep's row, such as "/concurrency=8".
func swept(row baseline.Row) (setting string, value float64, ok bool) {
	setting, number, _ := strings.Cut(strings.TrimPrefix(row.Name, "/"), "=")
	value, err := strconv.ParseFloat(number, 64)
	return setting, value, err == nil && setting != "kind" && baseline.Finite(value)
}

// sweep shows rates and times against the swept setting.
func sweep(g report.Gate) []*figure {
	var setting string
	points := 0
	for _, row := range g.New {
		if name, _, ok := swept(row); ok {
			setting = report.Printable(name)
			points++
		}
	}
	if points < 2 {
		return nil
	}
	of := func(metric string) func([]baseline.Row) plotter.XYs {
		return func(rows []baseline.Row) (points plotter.XYs) {
			for _, row := range rows {
				if _, x, ok := swept(row); ok {
					points = point(points, x, row, metric)
				}
			}
			slices.SortFunc(points, func(a, b plotter.XY) int { return cmp.Compare(a.X, b.X) })
			return points
		}
	}
	rates := newFigure("Sweep: throughput", setting, "requests/s")
	rates.grid()
	rates.both(g, blue, "throughput", of(metrics.Throughput))
	rates.both(g, green, "goodput", of(metrics.Goodput))
	times := newFigure("Sweep: p99", setting, "ms")
	times.grid()
	times.both(g, blue, "latency", of(metrics.Stat("p99", metrics.Latency)))
	times.both(g, orange, "TTFT", of(metrics.Stat("p99", metrics.TTFT)))
	return []*figure{rates.fromZero(), times.fromZero()}
}

const succeeded = "ok"

// distribution shows the share of the traced requests that were done, or had begun, by each time.
func distribution(g report.Gate) *figure {
	const steps = 100
	var latencies, firsts []float64
	for _, r := range g.Trace {
		if r.Outcome == succeeded {
			latencies = append(latencies, ms(r.Latency))
			if len(r.Tokens) > 0 {
				firsts = append(firsts, ms(r.Tokens[0]))
			}
		}
	}
	if len(latencies) == 0 {
		return nil
	}
	f := newFigure(fmt.Sprintf("Latency distribution of %d successful requests", len(latencies)), "ms", "% of requests")
	f.Wide, f.height = true, 140
	f.grid()
	add := func(values []float64, c color.RGBA, name string) {
		if len(values) == 0 {
			return
		}
		slices.Sort(values)
		n := min(steps, len(values))
		line := &plotter.Line{XYs: plotter.XYs{{X: values[0]}}, StepStyle: plotter.PostStep}
		line.Color, line.Width = c, 1.5
		for i := 1; i <= n; i++ {
			done := i * len(values) / n
			line.XYs = append(line.XYs, plotter.XY{X: values[done-1], Y: 100 * float64(done) / float64(len(values))})
		}
		f.plot.Add(line)
		f.key("━", c, name)
	}
	add(latencies, blue, "latency")
	add(firsts, orange, "TTFT")
	f.plot.X.Min, f.plot.X.Max = 0, 1.03*cmp.Or(f.plot.X.Max, 1)
	return f
}

// timeline shows the first requests as bars, with a stroke where a token arrived.
func timeline(g report.Gate, most int) *figure {
	const resolution = 600 // strokes across the chart; closer ones would merge anyway
	if len(g.Trace) == 0 {
		return nil
	}
	trace := slices.SortedStableFunc(slices.Values(g.Trace), func(a, b report.Request) int { return cmp.Compare(a.Origin, b.Origin) })
	trace = trace[:min(most, len(trace))]
	f := newFigure(fmt.Sprintf("Timeline of the first %d requests", len(trace)), "ms", "request")
	f.Wide, f.height = true, 60+5*vg.Length(len(trace))
	span := 0.0
	for _, r := range trace {
		span = max(span, ms(r.Origin-trace[0].Origin+r.Latency))
	}
	good, bad, left := strokes(pale, 3.6), strokes(red, 3.6), strokes(grey, 3.6)
	firsts, tokens := strokes(orange, 2), strokes(blue, 0.7)
	for i, r := range trace {
		start, y := ms(r.Origin-trace[0].Origin), float64(i+1)
		cmp.Or(map[string]*segments{succeeded: good, "cancelled": left}[r.Outcome], bad).add(start, y, start+max(ms(r.Latency), span/resolution), y)
		last, into := math.Inf(-1), firsts
		for _, at := range r.Tokens {
			if x := start + ms(at); x-last > span/resolution {
				into.add(x, y-0.4, x, y+0.4)
				last, into = x, tokens
			}
		}
	}
	f.plot.Add(good, bad, left, tokens, firsts)
	f.key("■", pale, "ok")
	f.key("■", red, "failed")
	f.key("■", grey, "cancelled")
	f.key("┃", orange, "first token")
	f.key("│", blue, "later tokens")
	x, y := &f.plot.X, &f.plot.Y
	x.Min, x.Max, y.Min, y.Max = 0, 1.005*cmp.Or(span, 1), 0.4, float64(len(trace))+0.6
	y.Scale = plot.InvertedScale{Normalizer: y.Scale}
	y.Tick.Marker = plot.TickerFunc(func(low, high float64) []plot.Tick {
		return slices.DeleteFunc(roundTicks(low, high), func(t plot.Tick) bool { return t.Value != math.Trunc(t.Value) })
	})
	return f
}
