package sdk_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/benchtest/benchcmp"
	"github.com/goodput/goodput/benchtest/examples/sdk"
	"github.com/goodput/goodput/mockserver"
)

func call(client *sdk.Client) benchtest.CallFunc {
	return func(ctx context.Context, c *benchtest.Call) error {
		tokens, err := client.Stream(ctx, sdk.Question{ID: c.ID, Model: c.Model, Text: c.Prompt, MaxTokens: c.MaxTokens}, c.Text)
		c.Usage(tokens)
		return err
	}
}

var client = benchtest.Client(func(e *benchtest.Env) benchtest.CallFunc {
	up := e.Mock(mockserver.Config{TTFT: 50 * time.Millisecond, TokenGap: 10 * time.Millisecond})
	return call(&sdk.Client{BaseURL: up.BaseURL(), HTTP: up.Client()})
})

func TestCostPerToken(t *testing.T) {
	benchtest.Gate(t, client, benchtest.Workload{Stream: true, Concurrency: 8, Requests: 24, MaxTokens: 256})
}

func TestBrokenUpstream(t *testing.T) { benchtest.Conform(t, client) }

// With the mock in another process, the CPU that is counted is the client's alone.
func TestAgainstRemoteMock(t *testing.T) {
	origin := startRemoteMock(t)
	remote := benchtest.Client(func(e *benchtest.Env) benchtest.CallFunc {
		e.RemoteMock(origin)
		return call(&sdk.Client{BaseURL: origin + "/v1", HTTP: http.DefaultClient})
	}).WallClock()

	r := benchtest.Run(t, remote, benchtest.Workload{Stream: true, Concurrency: 2, Requests: 4, MaxTokens: 32})
	assert.Check(t, benchcmp.AllOK(r))
	assert.Check(t, benchcmp.Within(r, "tok/req", 32))
	for _, metric := range []string{"tok/s", "p50-relay-sec", "p99-relay-sec", "max-relay-sec", "allocs/tok"} {
		_, measured := r.Metrics[metric]
		assert.Check(t, measured, metric)
		t.Log(metric, r.Metrics[metric])
	}
}
