package page_test

import (
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"html"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/report"
	"github.com/goodput/goodput/internal/report/page"
	"github.com/goodput/goodput/internal/verdict"
)

func sweep(slowdown float64) []baseline.Row {
	var rows []baseline.Row
	for _, c := range []float64{1, 4, 16, 32} {
		values := metrics.Set{metrics.Throughput: c / (1 + c*slowdown/40), metrics.AllocsPerReq: 300}
		for i, stat := range []string{"p50", "p90", "p95", "p99", "max"} {
			wait := 0.08 + 0.004*c*slowdown*float64(i+1)
			values[metrics.Stat(stat, metrics.TTFT)], values[metrics.Stat(stat, metrics.Latency)] = wait, wait+0.75
		}
		rows = append(rows, baseline.Row{Name: fmt.Sprint("/concurrency=", c), Rounds: []baseline.Round{{Requests: 200, Values: values}}})
	}
	return rows
}

func gate(test string, slowdown float64) report.Gate {
	g := report.Gate{Package: "gateway", Test: test, Against: "baselines/gateway/" + test + ".txt", Old: sweep(1), New: sweep(slowdown)}
	g.Verdict = verdict.Judge(g.Old, g.New, verdict.Rules{})
	g.Explanations = verdict.Patterns(g.Verdict)
	if slowdown != 1 {
		g.Command = "GOODPUT_UPDATE=1 go test -run '^" + test + "$' ./gateway"
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 200 {
		r := report.Request{Origin: time.Duration(i) * 50 * time.Millisecond, Outcome: "ok", Latency: 80*time.Millisecond + time.Duration(random.ExpFloat64()*6e7)}
		tokens := 64
		if i%17 == 9 {
			r.Outcome, tokens = "incomplete_stream", 20
		}
		for range tokens {
			r.Tokens = append(r.Tokens, r.Latency)
			r.Latency += 12 * time.Millisecond
		}
		g.Trace = append(g.Trace, r)
	}
	return g
}

func render(t *testing.T, gates ...report.Gate) string {
	t.Helper()
	b, err := page.Render(gates)
	require.NoError(t, err)
	return string(b)
}

// images decodes the page's charts, and checks that a browser could draw each.
func images(t *testing.T, text string) (svgs []string) {
	t.Helper()
	for _, m := range regexp.MustCompile(`src="([^"]*)"`).FindAllStringSubmatch(text, -1) {
		data, ok := strings.CutPrefix(html.UnescapeString(m[1]), "data:image/svg+xml;base64,")
		require.True(t, ok, "the page refers to %.40s", m[1])
		svg, err := base64.StdEncoding.DecodeString(data)
		require.NoError(t, err)
		require.NoError(t, xml.Unmarshal(svg, new(struct{})))
		require.NotRegexp(t, `NaN|Inf`, string(svg))
		svgs = append(svgs, string(svg))
	}
	return svgs
}

func TestEveryChartIsDrawnAndFailuresComeFirst(t *testing.T) {
	text := render(t, gate("TestA", 1), gate("TestZ", 2))
	for _, title := range []string{"Baseline against now", "Percentiles", "Sweep: throughput", "Sweep: p99", "Latency distribution of 188", "Timeline of the first 40"} {
		assert.Equal(t, 2, strings.Count(text, "<figcaption>"+title), title)
	}
	assert.Len(t, images(t, text), 12)
	assert.Less(t, strings.Index(text, "TestZ"), strings.Index(text, "TestA"))
	assert.Equal(t, 1, strings.Count(text, `class="gate" open`))
	assert.NotContains(t, text, "ZgotmplZ", "the template refused a value")
}

func TestForeignTextStaysText(t *testing.T) {
	const evil = "<script>\"x\"</script>\x1b\u202e"
	g := gate(evil, 2)
	g.Package, g.Verdict.Errors = evil, []string{evil}
	g.Verdict.Lines[0].Row = evil
	for i := range g.New {
		g.New[i].Name = fmt.Sprint("/<script>\x00=", i)
	}
	text := render(t, g)
	for _, part := range append(images(t, text), text) {
		assert.NotRegexp(t, "<script|[\x00\x1b\u202e]", part)
	}
	assert.Contains(t, text, `&lt;/script&gt;\x1b\u202e`)
}

func TestSparseGates(t *testing.T) {
	zero := []baseline.Row{{Rounds: []baseline.Round{{Values: metrics.Set{"p50-latency-sec": 0, metrics.AllocsPerOp: 0}}}}}
	text := render(t,
		report.Gate{Test: "TestSkipped", Verdict: verdict.Verdict{Status: verdict.Inconclusive, Reason: "no baseline for this testbed"}},
		report.Gate{Test: "TestZero", Old: zero, New: zero, Verdict: verdict.Judge(zero, zero, verdict.Rules{}), Trace: []report.Request{{Outcome: "ok"}}},
	)
	assert.Contains(t, text, "no baseline for this testbed")
	assert.Len(t, images(t, text), 4)
}

func TestManyGatesMakeASmallPage(t *testing.T) {
	var gates []report.Gate
	for g := gate("Test", 2); len(gates) < 200; {
		g.Test = fmt.Sprint("Test", len(gates))
		gates = append(gates, g)
	}
	text := render(t, gates...)
	assert.Less(t, len(text), 25<<20)
	assert.Equal(t, 200, strings.Count(text, `class="gate"`))
	assert.Equal(t, 5, strings.Count(text, `class="gate" open`))
}
