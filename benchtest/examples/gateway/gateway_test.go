package gateway_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/benchtest/benchassert"
	"github.com/goodput/goodput/benchtest/examples/gateway"
	"github.com/goodput/goodput/mockserver"
)

func build(e *benchtest.Env) *gateway.Gateway {
	up := e.Mock(mockserver.Config{TTFT: 80 * time.Millisecond, TokenGap: 12 * time.Millisecond, Models: []string{"llama-3-8b"}})
	return gateway.New(gateway.Config{Upstream: up.URL, Key: "test-key", Models: map[string]string{"fast": "llama-3-8b"}})
}

var (
	gw        = benchtest.Handler(func(e *benchtest.Env) http.Handler { return build(e) })
	key       = http.Header{"Authorization": {"Bearer test-key"}}
	streaming = benchtest.Workload{Model: "fast", Header: key, Stream: true, Concurrency: 16, Requests: 200, MaxTokens: 64}
)

func TestStreaming(t *testing.T) { benchtest.Gate(t, gw, streaming) }

// What the gateway spends may grow with the prompt, but no faster than it does now.
func TestPromptSizes(t *testing.T) {
	benchtest.Gate(t, gw, benchtest.Workload{
		Model: "fast", Header: key, Concurrency: 4, Requests: 40, MaxTokens: 16,
		Sweep: benchtest.Sweep{PromptTokens: []int{100, 10_000}},
	}, benchtest.Limit("p99-latency-sec", 0.3))
}

func TestBrokenUpstream(t *testing.T) {
	benchtest.Conform(t, gw, benchtest.Like(streaming), benchtest.SilenceLimit(gateway.SilenceLimit), benchtest.LongestStream(10*time.Minute))
}

func TestMetersUsage(t *testing.T) {
	var g *gateway.Gateway
	target := benchtest.Handler(func(e *benchtest.Env) http.Handler { g = build(e); return g })
	r := benchtest.Run(t, target, benchtest.Workload{
		Model: "fast", Header: key, Requests: 10, MaxTokens: 7,
		Mix: []benchtest.Kind{{Name: "plain"}, {Name: "streamed", Stream: true}},
	})
	benchassert.AllOK(t, r)
	benchassert.SameAsUpstream(t, r)
	assert.EqualValues(t, 70, g.Tokens())
}

func TestRefusesWithoutKey(t *testing.T) {
	r := benchtest.Run(t, gw, benchtest.Workload{Requests: 3})
	benchassert.Outcomes(t, r, map[benchtest.Outcome]int{benchtest.HTTPError: 3})
	assert.ErrorContains(t, r.Err(), "wrong API key")
	assert.Empty(t, r.Upstream[0])
}

func BenchmarkStreaming(b *testing.B) {
	w := streaming
	w.Requests = 32
	benchtest.Bench(b, gw, w)
}
