package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchmath"

	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/verdict"
	"github.com/goodput/goodput/internal/zoo"
)

// benchstats counts the runs of a variant in which benchstat's own test finds
// the median TTFT, median latency or allocations worse than in a stored run, at p < 0.05.
func (l *lab) benchstats(v zoo.Variant, runs int) (flagged int, err error) {
	var old map[string][]float64
	for i := range runs {
		if i%2 == 0 {
			if old, err = l.bench(zoo.Variant{}); err != nil {
				return 0, err
			}
		}
		now, err := l.bench(v)
		if err != nil {
			return 0, err
		}
		for _, unit := range []string{metrics.Stat("p50", metrics.TTFT), metrics.Stat("p50", metrics.Latency), metrics.AllocsPerReq} {
			sample := func(values []float64) *benchmath.Sample {
				return benchmath.NewSample(values, &benchmath.DefaultThresholds)
			}
			if benchmath.AssumeNothing.Compare(sample(old[unit]), sample(now[unit])).P < 0.05 && verdict.Median(now[unit]) > verdict.Median(old[unit]) {
				flagged++
				break
			}
		}
	}
	return flagged, nil
}

func (l *lab) bench(v zoo.Variant) (map[string][]float64, error) {
	dir := filepath.Join(l.dir, "plain")
	if err := prepare(dir, v); err != nil {
		return nil, err
	}
	out, err := l.test(dir, nil, "-test.run=^$", "-test.bench=.", "-test.benchtime=1x", "-test.count=10")
	values := map[string][]float64{}
	for r := benchfmt.NewReader(strings.NewReader(out), ""); r.Scan(); {
		if result, ok := r.Result().(*benchfmt.Result); ok {
			for _, value := range result.Values {
				values[value.Unit] = append(values[value.Unit], value.Value)
			}
		}
	}
	if err == nil && len(values[metrics.AllocsPerReq]) != 10 {
		err = fmt.Errorf("the benchmark did not run ten times:\n%s", out)
	}
	return values, err
}
