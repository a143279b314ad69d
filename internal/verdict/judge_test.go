package verdict_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/verdict"
)

const (
	ttft    = "p50-ttft-sec"
	tail    = "p99-ttft-sec"
	latency = "p50-latency-sec"
	gap     = "p50-gap-sec"
	failed  = metrics.FailedShare
)

type set = metrics.Set

// steady is ten equal rounds.
func steady(values set) []baseline.Row {
	row := baseline.Row{}
	for range 10 {
		row.Rounds = append(row.Rounds, baseline.Round{Requests: 100, Values: maps.Clone(values)})
	}
	return []baseline.Row{row}
}

func series(metric string, values ...float64) []baseline.Row {
	row := baseline.Row{}
	for _, v := range values {
		row.Rounds = append(row.Rounds, baseline.Round{Requests: 100, Values: set{metric: v}})
	}
	return []baseline.Row{row}
}

func gate(old, first, fresh []baseline.Row, r verdict.Rules) verdict.Verdict {
	v := verdict.Judge(old, first, r)
	if v.Failed() {
		return verdict.Confirm(v, verdict.Judge(old, fresh, r))
	}
	return v
}

func regressed(v verdict.Verdict) (names []string) {
	for _, l := range v.Regressions() {
		names = append(names, l.Name())
	}
	return names
}

var (
	sim  = verdict.Rules{}
	wall = verdict.Rules{Old: baseline.Setup{Wall: true}, New: baseline.Setup{Wall: true}}
)

func asking(r verdict.Rules, metric string, tolerance float64) verdict.Rules {
	r.Tolerances = map[string]float64{metric: tolerance}
	return r
}

func TestTolerances(t *testing.T) {
	builds := func(old, now string) verdict.Rules {
		return verdict.Rules{Old: baseline.Setup{Go: old}, New: baseline.Setup{Go: now}}
	}
	otherCPU := verdict.Rules{Old: baseline.Setup{CPU: "laptop"}, New: baseline.Setup{CPU: "runner"}}
	disturbed := wall
	disturbed.Delay = 0.0025
	for _, c := range []struct {
		name                string
		rules               verdict.Rules
		metric              string
		old, within, beyond float64
		note                string
	}{
		{"time", sim, ttft, 0.1, 0.101, 0.1011, ""},
		{"time from zero", sim, "p50-relay-sec", 0, 10e-6, 11e-6, ""},
		{"rate", sim, metrics.Throughput, 100, 99, 98.9, ""},
		{"count from zero", sim, metrics.UpstreamCalls, 0, 0, 0.005, ""},
		{"a probe's connections", sim, metrics.UpstreamConns, 0, 0.02, 0.03, ""},
		{"the slowest request on the wall clock", wall, "max-ttft-sec", 0.1, 0.35, 0.36, ""},
		{"allocations", sim, metrics.AllocsPerReq, 100, 102, 102.1, ""},
		{"allocations from zero", sim, metrics.AllocsPerOp, 0, 0.001, 1, ""},
		{"bytes", sim, metrics.BytesPerReq, 1000, 1050, 1051, ""},
		{"another patch release", builds("go1.26.1", "go1.26.8 X:jsonv2"), metrics.AllocsPerReq, 100, 102, 103, ""},
		{"another Go", builds("go1.26.8", "go1.27rc1"), metrics.AllocsPerReq, 100, 125, 126, "25% because the baseline is from go1.26.8"},
		{"time under another Go", builds("go1.26.8", "go1.27.0"), ttft, 1, 1.01, 1.02, ""},
		{"another method", verdict.Rules{New: baseline.Setup{Method: 2}}, metrics.BytesPerReq, 100, 125, 126, "measuring method"},
		{"work", counting, metrics.WorkPerReq, 1000, 1020, 1021, ""},
		{"work on another architecture", verdict.Rules{Old: baseline.Setup{Arch: "arm64", Special: true}, New: counting.New}, metrics.WorkPerOp, 1000, 1020, 1021, ""},
		{"bytes with other pointers", verdict.Rules{Old: baseline.Setup{Arch: "386"}}, metrics.BytesPerReq, 100, 200, 201, "100% because only one side has 32-bit"},
		{"retained bytes", sim, metrics.Retained, 0, 64, 65, ""},
		{"CPU", sim, metrics.CPURatio, 1, 1.25, 1.26, ""},
		{"paired CPU", verdict.Rules{Paired: true}, metrics.CPURatio, 1, 1.06, 1.07, ""},
		{"another CPU", otherCPU, metrics.CPURatio, 1, 2, 2.01, "100% because the baseline is from laptop"},
		{"another architecture", verdict.Rules{Old: baseline.Setup{Arch: "arm64"}}, metrics.CPURatio, 1, 2, 2.01, "100% because"},
		{"CPU against a bubble's", counting, metrics.CPURatio, 1, 2, 2.01, "100% because only one side counted work"},
		{"allocations on another CPU", otherCPU, metrics.AllocsPerReq, 100, 102, 103, ""},
		{"wall CPU", wall, metrics.CPURatio, 1, 1.5, 1.51, ""},
		{"wall time", wall, ttft, 0.1, 0.11, 0.111, ""},
		{"wall tail", wall, tail, 0.1, 0.125, 0.126, ""},
		{"wall tail between bursts", disturbed, tail, 0.003, 0.013, 0.0131, "25% and 10.0 ms because the machine"},
		{"wall median between bursts", disturbed, ttft, 0.003, 0.004, 0.0041, ""},
		{"short wall time", wall, ttft, 0.001, 0.002, 0.0021, ""},
		{"wall connections", wall, metrics.UpstreamConns, 0.005, 0.08, 0.9, ""},
		{"wall allocations", wall, metrics.AllocsPerReq, 100, 110, 111, ""},
		{"no slack for sec/op", asking(wall, metrics.TimePerOp, 0.1), metrics.TimePerOp, 1e-8, 1.1e-8, 1.2e-8, ""},
		{"no slack for CPU", asking(wall, metrics.CPUPerToken, 0.1), metrics.CPUPerToken, 1e-6, 1.1e-6, 1.2e-6, ""},
		{"tighter on request", asking(sim, ttft, 0.001), ttft, 1, 1.001, 1.002, ""},
		{"wider on request", asking(sim, ttft, 0.5), ttft, 1, 1.5, 1.6, "50% on request"},
		{"server timing", sim, "p50-server-queue-sec", 1, 1.01, 1.02, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			old, within, beyond := steady(set{c.metric: c.old}), steady(set{c.metric: c.within}), steady(set{c.metric: c.beyond})
			v := verdict.Judge(old, within, c.rules)
			assert.Equal(t, verdict.Pass, v.Status)
			if c.note == "" {
				assert.Empty(t, v.Notes)
			} else {
				assert.Contains(t, strings.Join(v.Notes, "\n"), c.note)
			}
			assert.Equal(t, []string{c.metric}, regressed(gate(old, beyond, beyond, c.rules)))
			assert.Equal(t, verdict.Pass, gate(old, beyond, within, c.rules).Status, "not confirmed")
		})
	}
}

var counting = verdict.Rules{New: baseline.Setup{Special: true}}

func TestOneQuietRoundClearsCPU(t *testing.T) {
	old, crowded := steady(set{metrics.CPURatio: 1}), steady(set{metrics.CPURatio: 1.6})
	assert.Equal(t, verdict.Regressed, gate(old, crowded, crowded, sim).Status)
	once := steady(set{metrics.CPURatio: 1.6})
	once[0].Rounds[7].Values = set{metrics.CPURatio: 1.2}
	assert.Equal(t, verdict.Pass, gate(old, crowded, once, sim).Status)
}

func TestWorkMayBeTradedForAllocations(t *testing.T) {
	costs := func(work, allocs float64) []baseline.Row {
		return steady(set{metrics.WorkPerOp: work, metrics.AllocsPerOp: allocs})
	}
	assert.Equal(t, verdict.Improved, gate(costs(1000, 20), costs(1500, 10), costs(1500, 10), counting).Status)
	assert.Equal(t, verdict.Regressed, gate(costs(1000, 20), costs(1501, 10), costs(1501, 10), counting).Status)
}

func TestUnderAnotherGoOnlyOwnWorkIsJudged(t *testing.T) {
	rules := verdict.Rules{Old: baseline.Setup{Go: "go1.26.8", Special: true}, New: baseline.Setup{Go: "go1.27.3", Special: true}}
	work := func(all, own float64) []baseline.Row {
		return steady(set{metrics.WorkPerReq: all, metrics.OwnWorkPerReq: own})
	}
	old := work(10_000, 1000)
	v := gate(old, work(15_000, 1200), work(15_000, 1200), rules)
	assert.Equal(t, verdict.Pass, v.Status)
	assert.Equal(t, []string{"work in the standard library is not judged, because the baseline is from go1.26.8 and this run from go1.27.3: work/req"}, v.Notes)
	assert.Equal(t, verdict.Regressed, gate(old, work(9000, 1201), work(9000, 1201), rules).Status)

	rules.New.Go = "go1.26.9"
	assert.Equal(t, verdict.Pass, gate(old, work(10_000, 5000), work(10_000, 5000), rules).Status)
}

func TestImproved(t *testing.T) {
	for _, r := range []verdict.Rules{sim, wall} {
		assert.Equal(t, verdict.Improved, verdict.Judge(steady(set{ttft: 1}), steady(set{ttft: 0.5}), r).Status)
		assert.Equal(t, verdict.Improved, verdict.Judge(steady(set{metrics.Goodput: 0}), steady(set{metrics.Goodput: 1}), r).Status)
		assert.Equal(t, verdict.Regressed, verdict.Judge(steady(set{ttft: 1, tail: 1}), steady(set{ttft: 0.5, tail: 2}), r).Status)
	}
}

func TestSeedsAreMatched(t *testing.T) {
	old := series(tail, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
	all := series(tail, 1.2, 2.2, 3.2, 4.2, 5.2, 6.2, 7.2, 8.2, 9.2, 10.2, 0, 0)
	v := gate(old, all, all, sim)
	assert.Equal(t, verdict.Regressed, v.Status)
	assert.Contains(t, v.Notes[0], "only 10 are matched")

	most := series(tail, 1, 3, 4, 5, 6, 7, 8, 9, 10, 11)
	v = gate(old, most, most, sim)
	assert.Equal(t, verdict.Pass, v.Status)
	assert.Equal(t, []string{"worse under most seeds but not all, so not counted: " + tail}, v.Notes)
}

func TestOutliers(t *testing.T) {
	some := func(metric string, rounds int) []baseline.Row {
		return series(metric, append(slices.Repeat([]float64{2.08}, rounds), slices.Repeat([]float64{0.08}, 10-rounds)...)...)
	}
	for metric, fewest := range map[string]int{tail: 4, "max-relay-sec": 1} {
		assert.False(t, gate(some(metric, 0), some(metric, fewest-1), some(metric, fewest-1), sim).Failed(), metric)
		assert.True(t, gate(some(metric, 0), some(metric, fewest), some(metric, fewest), sim).Failed(), metric)
		assert.False(t, gate(some(metric, 1), some(metric, 6), some(metric, 6), sim).Failed(), "the baseline has such rounds too")
	}
	const slowest = "max-ttft-sec"
	assert.True(t, gate(some(slowest, 0), some(slowest, 4), some(slowest, 4), wall).Failed())
	assert.False(t, gate(some(tail, 0), some(tail, 4), some(tail, 4), wall).Failed())
}

func TestCostsMayGrowAsWaitsShrink(t *testing.T) {
	old := steady(set{ttft: 1, metrics.BytesPerReq: 1000, metrics.UpstreamConns: 0})
	for want, now := range map[string]set{
		"":                    {ttft: 0.6, metrics.BytesPerReq: 1390, metrics.UpstreamConns: 0.39},
		metrics.BytesPerReq:   {ttft: 0.6, metrics.BytesPerReq: 1410, metrics.UpstreamConns: 0},
		metrics.UpstreamConns: {ttft: 0.6, metrics.BytesPerReq: 1000, metrics.UpstreamConns: 1},
	} {
		assert.Equal(t, want, strings.Join(regressed(gate(old, steady(now), steady(now), sim)), " "))
	}
}

func TestScatteredRoundsAreBlind(t *testing.T) {
	assert.Empty(t, verdict.Blind(series(ttft, 1, 1.02, 0.97, 1.05, 1.01, 0.99, 1.03, 0.96, 1, 1.04), wall))
	scattered := series(ttft, 1, 1.4, 0.8, 1.7, 1.1, 0.9, 1.3, 2, 1, 1.2)
	assert.Equal(t, []string{ttft + " ranges from 0.8 to 2"}, verdict.Blind(scattered, wall))
	assert.Empty(t, verdict.Blind(scattered, asking(wall, ttft, 1)))
}

func TestRandomCodeOnTheSimulatedClock(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	failures := func(trials int, shift float64) (n int) {
		run := func(mean float64) []baseline.Row {
			values := make([]float64, 10)
			for i := range values {
				values[i] = mean + 0.1*r.NormFloat64()
			}
			return series(tail, values...)
		}
		for range trials {
			if gate(run(1), run(1+shift), run(1+shift), sim).Failed() {
				n++
			}
		}
		return n
	}
	assert.Zero(t, failures(2000, 0))
	assert.GreaterOrEqual(t, failures(200, 0.3), 190, "three deviations; asking for every pair catches about 140")
}

func TestTooFewRounds(t *testing.T) {
	paired := wall
	paired.Paired = true
	judge := func(n, m int, r verdict.Rules) verdict.Verdict {
		return verdict.Judge(series(ttft, slices.Repeat([]float64{1}, n)...), series(ttft, slices.Repeat([]float64{2}, m)...), r)
	}
	assert.Equal(t, verdict.Inconclusive, judge(4, 4, wall).Status)
	assert.Contains(t, judge(4, 4, wall).Reason, "5 on each side are needed")
	assert.Equal(t, verdict.Regressed, judge(5, 5, wall).Status)
	assert.Equal(t, verdict.Regressed, judge(10, 3, wall).Status)
	assert.Contains(t, judge(6, 6, paired).Reason, "7 are needed")
	assert.Equal(t, verdict.Regressed, judge(7, 7, paired).Status)
	assert.Equal(t, verdict.Inconclusive, verdict.Confirm(judge(5, 5, wall), judge(5, 2, wall)).Status)
}

func TestPairsCancelDrift(t *testing.T) {
	old, now := series(ttft, 1, 2, 3, 4, 5, 6, 7, 8), series(ttft, 1.2, 2.4, 3.6, 4.8, 6, 7.2, 8.4, 9.6)
	r := wall
	assert.Equal(t, verdict.Pass, verdict.Judge(old, now, r).Status)
	r.Paired = true
	assert.Equal(t, verdict.Regressed, verdict.Judge(old, now, r).Status)
}

func TestFailedShare(t *testing.T) {
	clean, some := steady(set{failed: 0}), steady(set{failed: 0.1})
	once := series(failed, 0, 0, 0, 0.001, 0, 0, 0, 0, 0, 0)
	oneMore := series(failed, 0.1, 0.1, 0.1001, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1)
	moved := series(failed, 0.2, 0, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1)
	allowed := wall
	allowed.FailuresAllowed = true

	assert.Equal(t, "more failures in 1 of 10 rounds", gate(clean, once, once, sim).Lines[0].Evidence)
	assert.True(t, gate(clean, once, clean, sim).Failed(), "a rare failure is still the code's")
	assert.True(t, gate(some, oneMore, oneMore, sim).Failed())
	assert.False(t, gate(some, moved, moved, sim).Failed())
	assert.False(t, gate(some, oneMore, moved, sim).Failed(), "random code, no clearer than that")
	assert.True(t, gate(clean, once, once, wall).Failed())
	assert.False(t, gate(clean, once, clean, wall).Failed())
	assert.False(t, gate(clean, once, once, allowed).Failed())
	allowed.Ignore = []string{"*"}
	assert.Equal(t, verdict.Inconclusive, gate(clean, once, once, allowed).Status)
}

func TestLimits(t *testing.T) {
	run := series(tail, 0.1, 0.2, 0.1+0.2, 5, 9)
	judge := func(old, now []baseline.Row, limits set) verdict.Verdict {
		return gate(old, now, now, verdict.Rules{Limits: limits, Ignore: []string{"p99-*"}})
	}
	assert.Equal(t, verdict.Pass, judge(nil, run, set{tail: 0.3}).Status)
	assert.Equal(t, verdict.Regressed, judge(nil, run, set{tail: 0.299999}).Status)
	assert.Equal(t, verdict.Regressed, judge(run, run, set{tail: 0.2}).Status, "the baseline is past it too")
	rate := steady(set{metrics.OfferedRate: 10})
	assert.Equal(t, verdict.Pass, judge(nil, rate, set{metrics.OfferedRate: 10}).Status)
	assert.Equal(t, verdict.Regressed, judge(nil, rate, set{metrics.OfferedRate: 11}).Status)
	assert.Equal(t, []string{"has a limit but was not measured: " + tail}, judge(nil, rate, set{tail: 1}).Errors)
	assert.Equal(t, verdict.Inconclusive, judge(nil, run, nil).Status)
	assert.False(t, gate(nil, run, series(tail, 0.1), verdict.Rules{Limits: set{tail: 0.2}}).Failed(), "not confirmed")
}

func TestWhatIsJudged(t *testing.T) {
	all := func(v float64) []baseline.Row {
		return steady(set{ttft: v, "p90-ttft-sec": v, metrics.AllocsPerReq: v, metrics.AllocsPerToken: v, metrics.CPURatio: v})
	}
	for _, c := range []struct {
		rules verdict.Rules
		want  string
		notes []string
	}{
		{sim, "p50-ttft-sec allocs/req allocs/tok cpu-ref/req", nil},
		{verdict.Rules{Ignore: []string{"allocs*", ttft}}, "cpu-ref/req", []string{"ignored on request: p50-ttft-sec, allocs/req, allocs/tok"}},
		{verdict.Rules{Ignore: []string{"*"}, Tolerances: set{"p90-ttft-sec": 0.01}}, "p90-ttft-sec", []string{"ignored on request: p50-ttft-sec, allocs/req, allocs/tok, cpu-ref/req"}},
		{verdict.Rules{Instrumented: "-race", Limits: set{metrics.BytesPerReq: 1}}, ttft, []string{"not judged under -race: allocs/req, allocs/tok, cpu-ref/req, B/req"}},
	} {
		v := verdict.Judge(all(1), all(2), c.rules)
		assert.Equal(t, c.want, strings.Join(regressed(v), " "))
		assert.Equal(t, c.notes, v.Notes)
		assert.Empty(t, v.Errors)
	}
	raced := wall
	raced.Instrumented = "-race"
	assert.Contains(t, verdict.Judge(all(1), all(2), raced).Reason, "-race")
	assert.Equal(t, verdict.Inconclusive, verdict.Judge(all(1), all(2), verdict.Rules{Ignore: []string{"*"}}).Status)

	v := verdict.Judge(steady(set{ttft: 1, "p90-ttft-sec": 1}), steady(set{ttft: 1, tail: 1}), sim)
	assert.Equal(t, verdict.Pass, v.Status)
	assert.Equal(t, []string{"not in the baseline, so not compared: " + tail}, v.Notes)
}

func TestErrors(t *testing.T) {
	good := steady(set{ttft: 1, tail: 1})
	holed := steady(set{ttft: 1, tail: 1})
	delete(holed[0].Rounds[3].Values, tail)
	for want, v := range map[string]verdict.Verdict{
		"missing from this run: " + tail:         verdict.Judge(good, steady(set{ttft: 1}), sim),
		"missing from some of this run: " + tail: verdict.Judge(good, holed, sim),
		"missing from this run: kind=a":          verdict.Judge(append(steady(nil), baseline.Row{Name: "/kind=a"}), good, sim),
		"missing from this run: the whole":       verdict.Judge(good, nil, sim),
		"not a finite number: " + tail:           verdict.Judge(good, steady(set{ttft: 1, tail: math.NaN()}), wall),
		"not a finite number: " + ttft:           verdict.Judge(nil, steady(set{ttft: math.Inf(1)}), sim),
		"on the wall clock":                      verdict.Judge(good, good, verdict.Rules{Old: wall.Old}),
		`no metric is called "ttft"`:             verdict.Judge(good, good, asking(sim, "ttft", 0.1)),
		"must be a fraction":                     verdict.Judge(good, good, asking(sim, ttft, -1)),
		"the limit of " + ttft:                   verdict.Judge(good, good, verdict.Rules{Limits: set{ttft: math.NaN()}}),
		`no metric matches "alocs*"`:             verdict.Judge(good, good, verdict.Rules{Ignore: []string{"alocs*"}}),
	} {
		require.Len(t, v.Errors, 1, want)
		assert.Contains(t, v.Errors[0], want)
		assert.Equal(t, verdict.Regressed, verdict.Confirm(v, verdict.Judge(good, good, sim)).Status, want)
	}
}

func TestPace(t *testing.T) {
	smooth, buffered := steady(set{ttft: 0.08, gap: 0.012, latency: 1}), steady(set{ttft: 1, gap: 0, latency: 1})
	assert.Equal(t, verdict.Improved, verdict.Judge(buffered, smooth, sim).Status)

	v := gate(smooth, buffered, buffered, sim)
	assert.Equal(t, []string{ttft}, regressed(v))
	assert.False(t, slices.ContainsFunc(v.Lines, func(l verdict.Line) bool { return l.Status == verdict.Improved }))

	assert.Equal(t, []string{gap}, regressed(verdict.Judge(smooth, steady(set{ttft: 0.08, gap: 0.02, latency: 1}), sim)))
	assert.Equal(t, []string{latency, gap}, regressed(verdict.Judge(smooth, steady(set{ttft: 0.01, gap: 0.02, latency: 2}), sim)))
}

func TestPatterns(t *testing.T) {
	healthy := set{
		ttft: 0.08, tail: 0.08, "mean-ttft-sec": 0.08, gap: 0.012, "p50-tpot-sec": 0.012,
		metrics.Throughput: 20, metrics.UpstreamCalls: 1, metrics.UpstreamConns: 0.08,
	}
	for name, c := range map[string]struct {
		changes set
		want    string
	}{
		"lost flush":        {set{ttft: 0.8, tail: 0.8, "mean-ttft-sec": 0.8, gap: 0}, "Buffering"},
		"unread body":       {set{metrics.UpstreamConns: 1}, "Connection churn"},
		"hedge":             {set{metrics.UpstreamCalls: 2, metrics.UpstreamConns: 0.16}, "Duplicate upstream calls"},
		"open queue":        {set{ttft: 0.3, tail: 2, "mean-ttft-sec": 0.5}, "Queueing"},
		"closed queue":      {set{ttft: 2.6, tail: 2.6, "mean-ttft-sec": 2.4, metrics.Throughput: 5}, "Queueing"},
		"fixed delay":       {set{ttft: 0.5, tail: 0.5, "mean-ttft-sec": 0.5, metrics.Throughput: 13}, ""},
		"rare stall":        {set{tail: 2, "mean-ttft-sec": 0.1}, ""},
		"fewer slots":       {set{ttft: 0.3, tail: 2, "mean-ttft-sec": 0.5, gap: 0.004, "p50-tpot-sec": 0.004}, "Queueing"},
		"faster tokens":     {set{gap: 0.001}, ""},
		"a few connections": {set{metrics.UpstreamConns: 0.09}, ""},
	} {
		now := maps.Clone(healthy)
		maps.Copy(now, c.changes)
		var found []string
		for _, text := range verdict.Patterns(verdict.Judge(steady(healthy), steady(now), sim)) {
			pattern, _, _ := strings.Cut(text, ":")
			found = append(found, pattern)
		}
		assert.Equal(t, c.want, strings.Join(found, ", "), name)
	}
}

func TestGrownSites(t *testing.T) {
	site := func(name string, allocs, bytes float64) baseline.Site {
		return baseline.Site{Func: name, Allocs: allocs, Bytes: bytes}
	}
	assert.Equal(t,
		[]string{"copy allocates more: 1.0 → 1.0 allocs/req, 512 → 32768 B/req", "log allocates more: 0.0 → 64.0 allocs/req, 0 → 1024 B/req"},
		verdict.GrownSites(
			[]baseline.Site{site("same", 100, 9000), site("copy", 1, 512), site("less", 9, 900)},
			[]baseline.Site{site("same", 100.4, 9050), site("log", 64, 1024), site("copy", 1, 32768), site("less", 1, 8)}))
}

func TestWaitingLongerInUpstreamsQueueIsNoLoss(t *testing.T) {
	latency, forward := metrics.Stat("p99", metrics.Latency), metrics.Stat("p50", metrics.Forward)
	old := steady(set{ttft: 0.22, latency: 0.35, forward: 0})
	for want, now := range map[verdict.Status]set{
		verdict.Improved:  {ttft: 0.24, latency: 0.33, forward: 0},
		verdict.Regressed: {ttft: 0.24, latency: 0.33, forward: 0.02},
	} {
		assert.Equal(t, want, gate(old, steady(now), steady(now), verdict.Rules{}).Status)
	}
	noGain := steady(set{ttft: 0.24, latency: 0.35, forward: 0})
	assert.Equal(t, verdict.Regressed, gate(old, noGain, noGain, verdict.Rules{}).Status)
}

func TestShortRoundsGetAMarginOnCPU(t *testing.T) {
	rows := func(ratio float64) []baseline.Row {
		round := baseline.Round{Requests: 10, Values: set{metrics.CPURatio: ratio}}
		return []baseline.Row{{Rounds: slices.Repeat([]baseline.Round{round}, 10)}}
	}
	v := verdict.Judge(rows(0.04), rows(0.059), verdict.Rules{})
	assert.Equal(t, verdict.Pass, v.Status)
	assert.Contains(t, strings.Join(v.Notes, "\n"), "widened to 50% because a round uses so little CPU")
	assert.Equal(t, verdict.Regressed, verdict.Judge(rows(0.04), rows(0.061), verdict.Rules{}).Status)

	busy := verdict.Rules{Busy: true}
	assert.Equal(t, verdict.Pass, verdict.Judge(rows(0.2), rows(0.34), busy).Status)
	assert.Equal(t, verdict.Regressed, verdict.Judge(rows(0.2), rows(0.36), busy).Status)
	assert.Equal(t, verdict.Regressed, verdict.Judge(rows(2), rows(2.6), busy).Status)
}
