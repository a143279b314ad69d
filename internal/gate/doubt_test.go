package gate

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/verdict"
)

func TestABusyMachineExcusesOnlyWhatItsDelaysExplain(t *testing.T) {
	const ttft, latency = "p50-ttft-sec", "p50-latency-sec"
	for name, c := range map[string]struct {
		line    verdict.Line
		scatter float64
		want    verdict.Status
	}{
		"a few delays":          {verdict.Line{Metric: ttft, Old: 0.1, New: 0.14}, 0, verdict.Inconclusive},
		"twice as long, steady": {verdict.Line{Metric: ttft, Old: 0.1, New: 0.2}, 0.002, verdict.Regressed},
		"the same, scattered":   {verdict.Line{Metric: ttft, Old: 0.1, New: 0.2}, 0.04, verdict.Inconclusive},
		"four times as long":    {verdict.Line{Metric: ttft, Old: 0.308, New: 1.22}, 0.5, verdict.Regressed},
		"a limit":               {verdict.Line{Metric: ttft, New: 0.5, Limit: new(0.2), OverLimit: true}, 0.2, verdict.Regressed},
		"a count":               {verdict.Line{Metric: metrics.CachedTokens, Old: 289}, 0, verdict.Regressed},
		"a lower rate":          {verdict.Line{Metric: metrics.Throughput, Old: 10, New: 7}, 0, verdict.Inconclusive},
		"a far lower rate":      {verdict.Line{Metric: metrics.Throughput, Old: 10, New: 4}, 0, verdict.Regressed},
	} {
		for _, r := range []*run{{slowdown: 8}, {slowdown: 8, behind: true}} {
			for _, offset := range []float64{-c.scatter / 2, c.scatter / 2} {
				values := metrics.Set{c.line.Metric: c.line.New + offset, latency: 1}
				r.now = append(r.now, pass{delay: 0.01, rows: []metrics.Row{{Summary: metrics.Summary{Values: values}}}})
			}
			c.line.Status, c.line.Tolerance = verdict.Regressed, 0.1
			v := verdict.Verdict{Status: verdict.Regressed, Lines: []verdict.Line{c.line}}
			r.doubt(&v)
			assert.Equal(t, c.want, v.Status, name)
		}
	}
}
