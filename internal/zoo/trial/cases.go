package main

import (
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
	foreign bool   // its baseline is from another architecture
	names   string // a failure must name this function
}

// cases sizes the regressions from a recording of the sound gateway on the quiet machine.
func (l *lab) cases() ([]trialCase, error) {
	sound, err := l.medians(zoo.Streaming, zoo.Variant{})
	if err != nil {
		return nil, err
	}
	benchmark, err := l.medians(zoo.Benchmark, zoo.Variant{})
	if err != nil {
		return nil, err
	}
	share := func(metric string, share float64) float64 { return share * sound(metric) }
	whole := func(v float64) int { return int(math.Ceil(v)) }
	hashes, err := l.hashing(zoo.Streaming, metrics.CPURatio, 1<<18)
	if err != nil {
		return nil, err
	}
	hashesPerOp, err := l.hashing(zoo.Benchmark, metrics.CPURatioPerOp, 1<<12)
	if err != nil {
		return nil, err
	}

	cases := []trialCase{
		{name: "unchanged, simulated", gate: zoo.Streaming, runs: 50},
		{name: "unchanged, simulated, a small gate", gate: zoo.Brief, runs: 200},
		{name: "unchanged, simulated, a small gate, foreign", gate: zoo.Brief, runs: 200, foreign: true},
		{name: "unchanged, simulated, paired", gate: zoo.Streaming, runs: 10, paired: true},
		{name: "unchanged, an ordinary benchmark", gate: zoo.Benchmark, runs: 25},
		{name: "unchanged, an ordinary benchmark, foreign", gate: zoo.Benchmark, runs: 25, foreign: true},
		{name: "unchanged, wall clock", gate: zoo.WallClock, runs: 200},
		{name: "unchanged, wall clock, paired", gate: zoo.WallClock, runs: 200, paired: true},
	}
	for _, d := range []zoo.Defect{zoo.Retry, zoo.Buffered} {
		cases = append(cases, trialCase{name: "harmless: " + string(d), gate: zoo.Streaming, variant: zoo.Variant{Defect: d}, runs: 10})
	}
	for _, c := range []trialCase{
		{name: "+2% time to first token", variant: zoo.Variant{Sleep: zoo.Upstream.TTFT / 50}, runs: 10},
		{name: "+3% allocations", variant: zoo.Variant{Allocs: whole(share(metrics.AllocsPerReq, 0.03))}, runs: 20},
		{name: "+8% bytes", variant: zoo.Variant{Bytes: whole(share(metrics.BytesPerReq, 0.08))}, runs: 20},
		{name: "+3% work, foreign", variant: zoo.Variant{Steps: whole(share(metrics.WorkPerReq, 0.03) / 3)}, runs: 10, foreign: true, names: "Compute"},
		{name: "+3% work in a benchmark, foreign", variant: zoo.Variant{Steps: whole(0.03 * benchmark(metrics.WorkPerOp) / 3)}, gate: zoo.Benchmark, runs: 10, foreign: true, names: "Compute"},
		{name: "one more write for each event", variant: zoo.Variant{Defect: zoo.SplitWrites}, runs: 10},
		{name: "a small sub-benchmark's work times 10, foreign", variant: zoo.Variant{Small: 10}, gate: zoo.Sizes, runs: 5, foreign: true},
		{name: "+60% CPU in assembly", variant: hashes(0.6), runs: 20},
		{name: "+60% CPU in assembly in a benchmark", variant: hashesPerOp(0.6), gate: zoo.Benchmark, runs: 10},
		{name: "+15% CPU in assembly, paired", variant: hashes(0.15), runs: 20, paired: true},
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

// hashing returns a function that gives the variant which adds a share to a gate's CPU, in
// assembly. It sizes that without the special build, whose counting would weigh in.
func (l *lab) hashing(gate, metric string, bytes int) (func(share float64) zoo.Variant, error) {
	sound, err := l.medians(gate, zoo.Variant{}, "PATH=")
	if err != nil {
		return nil, err
	}
	hashing, err := l.medians(gate, zoo.Variant{Hashed: bytes}, "PATH=")
	return func(share float64) zoo.Variant {
		return zoo.Variant{Hashed: int(float64(bytes) * share * sound(metric) / (hashing(metric) - sound(metric)))}
	}, err
}

// medians records a gate on a variant a few times, and returns a function that looks its figures up.
func (l *lab) medians(gate string, v zoo.Variant, env ...string) (func(metric string) float64, error) {
	dir := filepath.Join(l.dir, "sizes")
	var all baseline.Row
	for range 3 {
		if err := l.record(dir, gate, v, env...); err != nil {
			return nil, err
		}
		f, err := baseline.Read(filepath.Join(dir, baseline.Path(".", "TestGate/"+gate, baseline.Setup{})))
		if err != nil {
			return nil, err
		}
		all.Rounds = append(all.Rounds, f.Rows[0].Rounds...)
	}
	return func(metric string) float64 { return verdict.Median(all.Samples(metric)) }, nil
}
