package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/perf/benchunit"

	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/verdict"
)

// Cells are one line of a table, as printable text.
type Cells struct {
	Name, Old, New, Change, Remark string
	Status                         verdict.Status
}

// headlines stand for a run in which nothing moved.
var headlines = []string{
	metrics.Stat("p50", metrics.TTFT), metrics.Stat("p99", metrics.TTFT),
	metrics.Stat("p50", metrics.Latency), metrics.Stat("p99", metrics.Latency),
	metrics.Stat("p50", metrics.TPOT), metrics.Throughput, metrics.Goodput, metrics.Capacity,
	metrics.AllocsPerReq, metrics.BytesPerReq, metrics.WorkPerReq, metrics.CPURatio,
	metrics.TimePerOp, metrics.AllocsPerOp, metrics.BytesPerOp, metrics.WorkPerOp, metrics.CPURatioPerOp,
}

// Highlights picks the lines for a short table: those that moved, regressions
// first, or else the headline metrics. It also counts those that did not fit.
func Highlights(v verdict.Verdict) (lines []verdict.Line, more int) {
	const most = 40
	pick := func(keep func(verdict.Line) bool) {
		for i, l := range v.Lines {
			if keep(l) && !repeatsTail(l, v.Lines[max(0, i-5):i]) {
				lines = append(lines, l)
			}
		}
	}
	pick(func(l verdict.Line) bool { return l.Status == verdict.Regressed })
	pick(func(l verdict.Line) bool {
		return l.Status == verdict.Improved || l.Status == verdict.Pass && l.Evidence != ""
	})
	if len(lines) == 0 {
		pick(func(l verdict.Line) bool { return l.Limit != nil || slices.Contains(headlines, l.Metric) })
	}
	if len(lines) == 0 {
		lines = v.Lines
	}
	return lines[:min(most, len(lines))], max(0, len(lines)-most)
}

// repeatsTail reports whether a line on the slowest request says no more than one of those just before it, on p99.
func repeatsTail(l verdict.Line, before []verdict.Line) bool {
	distribution, isMax := strings.CutPrefix(l.Metric, "max-")
	return isMax && l.Limit == nil && slices.ContainsFunc(before, func(tail verdict.Line) bool {
		return tail.Row == l.Row && tail.Metric == "p99-"+distribution && tail.Old != tail.New &&
			tail.Status == l.Status && (tail.Evidence == "") == (l.Evidence == "")
	})
}

// Format lays a line out as benchstat would, with "~" for a change that does not count.
func Format(l verdict.Line) Cells {
	class := benchunit.ClassOf(l.Metric)
	c := Cells{Name: Printable(l.Name()), Old: "-", New: benchunit.Scale(l.New, class), Status: l.Status}
	if l.OldRounds > 0 {
		c.Old = benchunit.Scale(l.Old, class)
		// benchstat's digits, except where a shared prefix would spell a second in nanoseconds.
		if max(l.Old, l.New) < 1000*min(l.Old, l.New) || l.Old == 0 || l.New == 0 {
			scale := benchunit.CommonScale([]float64{l.Old, l.New}, class)
			c.Old, c.New = scale.Format(l.Old), scale.Format(l.New)
		}
		switch {
		case l.Old == l.New, l.Status == verdict.Pass && l.Evidence == "":
			c.Change = "~"
		case l.Old == 0:
			c.Change = "from 0"
		default:
			c.Change = fmt.Sprintf("%+.2f%%", 100*(l.New-l.Old)/math.Abs(l.Old))
		}
	}
	var details []string
	if l.Evidence != "" {
		details = append(details, Printable(l.Evidence))
	}
	if l.Limit != nil {
		side := "within"
		if l.OverLimit {
			side = "past"
		}
		details = append(details, side+" its limit of "+benchunit.Scale(*l.Limit, class))
	}
	if l.Status != verdict.Pass && (l.Status != verdict.NotJudged || l.OldRounds > 0) {
		c.Remark = Printable(string(l.Status))
	}
	if len(details) > 0 {
		c.Remark = strings.TrimSpace(c.Remark + " (" + strings.Join(details, "; ") + ")")
	}
	return c
}
