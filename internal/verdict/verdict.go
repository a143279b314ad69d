// Package verdict decides whether a run is worse than its baseline.
//
// One round is one sample. [Judge] holds a run against the baseline; when it
// finds a regression, a fresh run of the same seeds is judged too, and
// [Confirm] gives the last word.
package verdict

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/perf/benchmath"

	"github.com/goodput/goodput/internal/metrics"
)

// A Status is the outcome of a gate or of one of its metrics.
type Status string

// The statuses. Only a [Line] can be NotJudged.
const (
	Pass         Status = "pass"
	Improved     Status = "improved"
	Regressed    Status = "regressed"
	Inconclusive Status = "inconclusive"
	NotJudged    Status = "not judged"
	Recorded     Status = "recorded" // the run became the baseline
)

// A Verdict is what a gate found.
type Verdict struct {
	Status Status   `json:"status"`           // Regressed whenever Judge or Confirm found Errors
	Reason string   `json:"reason,omitempty"` // why it is Inconclusive
	Errors []string `json:"errors,omitempty"` // causes that always fail a gate
	Notes  []string `json:"notes,omitempty"`  // what was loosened or not judged, and why
	Lines  []Line   `json:"lines,omitempty"`  // every metric of the run, judged or not
}

// A Line is one metric in one row.
type Line struct {
	Row       string   `json:"row"`
	Metric    string   `json:"metric"`
	Old       float64  `json:"old"` // the medians, as benchstat gives them
	New       float64  `json:"new"`
	OldRounds int      `json:"old_rounds"` // 0 when the baseline lacks the metric
	NewRounds int      `json:"new_rounds"`
	Status    Status   `json:"status"`
	Tolerance float64  `json:"tolerance"`
	Limit     *float64 `json:"limit,omitempty"`
	OverLimit bool     `json:"over_limit,omitempty"`
	Evidence  string   `json:"evidence,omitempty"` // such as "p=0.001 n=10"; empty when nothing moved

	test  *comparison // nil when the line was not held against the baseline
	moved Status      // what that showed, before other metrics and the limit are weighed
}

// Name is the metric's name, after its row's if that has one.
func (l Line) Name() string { return label(l.Row, l.Metric) }

func label(row, metric string) string {
	return strings.TrimSpace(strings.TrimPrefix(row, "/") + " " + metric)
}

// Failed reports whether the gate fails.
func (v Verdict) Failed() bool { return v.Status == Regressed || len(v.Errors) > 0 }

// Regressions lists the lines that fail the gate.
func (v Verdict) Regressions() []Line {
	return slices.DeleteFunc(slices.Clone(v.Lines), func(l Line) bool { return l.Status != Regressed })
}

// Median is the figure that benchstat shows for the values, of which there must be some.
func Median(values []float64) float64 {
	sample := benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
	return benchmath.AssumeNothing.Summary(sample, 0.95).Center
}

// A trend holds the ways in which each row's judged metrics moved.
type trend map[movement]bool

type movement struct {
	row, subject string // a metric, or a distribution for all of its statistics
	status       Status
}

func trendOf(lines []Line, status func(Line) Status) trend {
	t := trend{}
	for _, l := range lines {
		t[movement{l.Row, l.Metric, status(l)}] = true
		if _, rest, _ := strings.Cut(l.Metric, "-"); strings.HasSuffix(rest, "-sec") {
			t[movement{l.Row, strings.TrimSuffix(rest, "-sec"), status(l)}] = true
		}
	}
	return t
}

func (t trend) has(row string, status Status, subjects ...string) bool {
	return slices.ContainsFunc(subjects, func(s string) bool { return t[movement{row, s, status}] })
}

// queuesSooner reports whether a later first token is the price of a gain. In a
// closed loop, code that finishes sooner sends its next request sooner, and that
// then waits longer in upstream's queue. The time is not the code's if it
// forwards and relays as fast as before.
func (v *Verdict) queuesSooner(t trend, ttft Line) bool {
	forwards := 0
	for _, l := range v.Lines {
		if l.Row == ttft.Row && l.OldRounds > 0 && strings.HasSuffix(l.Metric, metrics.Stat("", metrics.Forward)) {
			if l.New > l.Old+ttft.test.around(l.Old) {
				return false
			}
			forwards++
		}
	}
	return forwards > 0 && t.has(ttft.Row, Improved, metrics.Latency, metrics.Throughput) &&
		!t.has(ttft.Row, Regressed, metrics.Latency, metrics.Throughput, metrics.Relay, metrics.CachedTokens)
}

// allocationWork is about the fewest operations that take as long as an allocation, which is not counted as work.
const allocationWork = 50

// savesAllocations reports whether more work is the price of allocating less.
func (v *Verdict) savesAllocations(work Line) bool {
	_, per, isWork := strings.Cut(work.Metric, "work/")
	return isWork && slices.ContainsFunc(v.Lines, func(l Line) bool {
		return l.Row == work.Row && l.Metric == "allocs/"+per && l.moved == Improved && work.New-work.Old <= allocationWork*(l.Old-l.New)
	})
}

// paysForStreaming reports whether more work or CPU is what the end of buffering costs. A write for each token does not double either.
func (t trend) paysForStreaming(l Line) bool {
	family := l.test.def.Family
	return (family == metrics.Work || family == metrics.CPU) && l.New < 2*l.Old &&
		t.has(l.Row, Improved, metrics.TTFT, metrics.Relay) && t.has(l.Row, Regressed, metrics.Gap) &&
		!t.has(l.Row, Regressed, metrics.TTFT, metrics.Relay, metrics.Latency)
}

// settle derives each line's status, and the verdict's, from how the lines moved.
func (v *Verdict) settle() {
	t := trendOf(v.Lines, func(l Line) Status { return l.moved })
	seen := map[Status]bool{}
	for i := range v.Lines {
		l := &v.Lines[i]
		l.Status = l.moved
		if l.test != nil && l.test.def.Pace {
			later := t.has(l.Row, Regressed, metrics.TTFT, metrics.Relay, metrics.Latency)
			sooner := t.has(l.Row, Improved, metrics.TTFT, metrics.Relay)
			switch {
			case l.moved == Improved && later:
				l.Status, l.Evidence = Pass, "no gain: tokens arrive later"
			case l.moved == Regressed && sooner && !later:
				l.Status, l.Evidence = Pass, "no loss: tokens arrive sooner"
			}
		}
		if l.moved == Regressed && v.savesAllocations(*l) {
			l.Status, l.Evidence = Pass, "no loss: fewer allocations make up for it"
		}
		if l.moved == Regressed && t.paysForStreaming(*l) {
			l.Status, l.Evidence = Pass, "no loss: the price of passing each token on as it comes"
		}
		if l.moved == Regressed && strings.HasSuffix(l.Metric, metrics.Stat("", metrics.TTFT)) && v.queuesSooner(t, *l) {
			l.Status, l.Evidence = Pass, "no loss: requests reach upstream's queue sooner"
		}
		switch {
		case l.OverLimit && l.Status != Regressed:
			l.Status, l.Evidence = Regressed, ""
		case l.Limit != nil && l.Status == NotJudged:
			l.Status = Pass
		}
		seen[l.Status] = true
	}
	switch {
	case seen[Regressed] || len(v.Errors) > 0:
		v.Status, v.Reason = Regressed, ""
	case v.Reason != "":
		v.Status = Inconclusive
	case seen[Improved]:
		v.Status = Improved
	default:
		v.Status = Pass
	}
}

// remarks gathers names under what is to be said of them, so that each thing is said once.
type remarks struct {
	order []string
	names map[string][]string
	seen  map[[2]string]bool
}

func (r *remarks) add(remark, name string) {
	if r.names == nil {
		r.names, r.seen = map[string][]string{}, map[[2]string]bool{}
	}
	if r.names[remark] == nil {
		r.order = append(r.order, remark)
	}
	if key := [2]string{remark, name}; !r.seen[key] {
		r.seen[key] = true
		r.names[remark] = append(r.names[remark], name)
	}
}

func (r *remarks) list() []string {
	const most = 24
	var list []string
	for _, remark := range r.order {
		names := r.names[remark]
		if len(names) > most {
			names = append(names[:most:most], fmt.Sprintf("and %d more", len(names)-most))
		}
		list = append(list, remark+": "+strings.Join(names, ", "))
	}
	return list
}
