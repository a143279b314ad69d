package main

import (
	"log"
	"math"
	"path/filepath"
	"time"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/verdict"
	"github.com/goodput/goodput/internal/zoo"
)

// A trialCase is one change, and the gate that judges it.
type trialCase struct {
	name    string
	gate    string
	variant zoo.Variant
	runs    int
	worse   bool
	paired  bool
}

// cases sizes the regressions from a recording of the sound gateway on the quiet machine.
func (l *lab) cases() ([]trialCase, error) {
	const manySpins = 300 // a few times what is needed
	sound, err := l.medians(zoo.Variant{})
	if err != nil {
		return nil, err
	}
	spinning, err := l.medians(zoo.Variant{Spins: manySpins})
	if err != nil {
		return nil, err
	}
	share := func(metric string, share float64) float64 { return share * sound(metric) }
	whole := func(v float64) int { return int(math.Ceil(v)) }
	spins := func(of float64) zoo.Variant {
		return zoo.Variant{Spins: whole(manySpins * share(metrics.CPURatio, of) / (spinning(metrics.CPURatio) - sound(metrics.CPURatio)))}
	}

	sized, err := l.medians(spins(0.20))
	if err != nil {
		return nil, err
	}
	log.Printf("the change of +20%% CPU measures %+.1f%%", 100*(sized(metrics.CPURatio)/sound(metrics.CPURatio)-1))

	cases := []trialCase{
		{name: "unchanged, simulated", gate: zoo.Streaming, runs: 500},
		{name: "unchanged, simulated, a small gate", gate: zoo.Brief, runs: 200},
		{name: "unchanged, simulated, paired", gate: zoo.Streaming, runs: 20, paired: true},
		{name: "unchanged, an ordinary benchmark", gate: zoo.Benchmark, runs: 100},
		{name: "unchanged, wall clock", gate: zoo.WallClock, runs: 200},
		{name: "unchanged, wall clock, paired", gate: zoo.WallClock, runs: 200, paired: true},
	}
	for _, d := range []zoo.Defect{zoo.Retry, zoo.SplitWrites, zoo.Buffered} {
		cases = append(cases, trialCase{name: "harmless: " + string(d), gate: zoo.Streaming, variant: zoo.Variant{Defect: d}, runs: 10})
	}
	for _, c := range []trialCase{
		{name: "+2% time to first token", variant: zoo.Variant{Sleep: zoo.Upstream.TTFT / 50}, runs: 10},
		{name: "+3% allocations", variant: zoo.Variant{Allocs: whole(share(metrics.AllocsPerReq, 0.03))}, runs: 20},
		{name: "+8% bytes", variant: zoo.Variant{Bytes: whole(share(metrics.BytesPerReq, 0.08))}, runs: 20},
		{name: "+20% CPU", variant: spins(0.20), runs: 40},
		{name: "+10% CPU, paired", variant: spins(0.10), runs: 20, paired: true},
		{name: "+5 ms, wall clock", variant: zoo.Variant{Sleep: 5 * time.Millisecond}, gate: zoo.WallClock, runs: 10},
		{variant: zoo.Variant{Defect: zoo.HiddenFlush}},
		{variant: zoo.Variant{Defect: zoo.Bursts}},
		{variant: zoo.Variant{Defect: zoo.SmallPool}},
		{variant: zoo.Variant{Defect: zoo.Quadratic}, gate: zoo.LongReplies},
		{variant: zoo.Variant{Defect: zoo.HotCopies}},
		{variant: zoo.Variant{Defect: zoo.PromptScans}, gate: zoo.Prompts},
		{variant: zoo.Variant{Defect: zoo.Serialised}},
	} {
		if c.name == "" {
			c.name, c.runs = "defect: "+string(c.variant.Defect), 6
		}
		if c.worse = true; c.gate == "" {
			c.gate = zoo.Streaming
		}
		cases = append(cases, c)
	}
	return cases, nil
}

// medians records the streaming gate on a variant a few times, and returns a function that looks its figures up.
func (l *lab) medians(v zoo.Variant) (func(metric string) float64, error) {
	dir := filepath.Join(l.dir, "sizes")
	var all baseline.Row
	for range 3 {
		if err := l.record(dir, zoo.Streaming, v); err != nil {
			return nil, err
		}
		f, err := baseline.Read(filepath.Join(dir, baseline.Path(".", "TestGate/"+zoo.Streaming, baseline.Setup{})))
		if err != nil {
			return nil, err
		}
		all.Rounds = append(all.Rounds, f.Rows[0].Rounds...)
	}
	return func(metric string) float64 { return verdict.Median(all.Samples(metric)) }, nil
}
