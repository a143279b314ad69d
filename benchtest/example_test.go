package benchtest_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"testing"
	"time"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/benchtest/examples/sdk"
	"github.com/goodput/goodput/mockserver"
)

// An example has no test of its own, so TestExamples lends these one.
var (
	t *testing.T
	b *testing.B
)

var proxy = benchtest.Handler(func(e *benchtest.Env) http.Handler {
	up, _ := url.Parse(e.Mock(mockserver.Config{TTFT: 80 * time.Millisecond, TokenGap: 12 * time.Millisecond}).URL)
	return httputil.NewSingleHostReverseProxy(up)
})

func ExampleGate() {
	benchtest.Gate(t, proxy, benchtest.Workload{Stream: true, Concurrency: 2, Requests: 100, MaxTokens: 64},
		benchtest.Limit("p99-ttft-sec", 0.1), benchtest.Tolerance("allocs/req", 0.05))
}

func ExampleConform() {
	benchtest.Conform(t, proxy, benchtest.LongestStream(10*time.Minute), benchtest.SkipChecks("leak"))
}

func ExampleRun() {
	r := benchtest.Run(t, proxy, benchtest.Workload{Stream: true, Requests: 10, MaxTokens: 11})
	if err := r.Err(); err != nil {
		t.Fatal(err)
	}
	if got := r.Metrics["p99-latency-sec"]; got != 0.2 { // 80 ms and ten gaps of 12 ms, exactly
		t.Errorf("the latency is %v s", got)
	}
}

func ExampleBench() {
	benchtest.Bench(b, proxy, benchtest.Workload{Stream: true, Concurrency: 2, Requests: 2, MaxTokens: 2})
}

func ExampleClient() {
	target := benchtest.Client(func(e *benchtest.Env) benchtest.CallFunc {
		up := e.Mock(mockserver.Config{TokenGap: 10 * time.Millisecond})
		client := &sdk.Client{BaseURL: up.BaseURL(), HTTP: up.Client()}
		return func(ctx context.Context, c *benchtest.Call) error {
			_, err := client.Stream(ctx, sdk.Question{Text: c.Prompt, MaxTokens: c.MaxTokens}, c.Text)
			return err
		}
	})
	r := benchtest.Run(t, target, benchtest.Workload{Stream: true, Requests: 4, MaxTokens: 100})
	if err := r.Err(); err != nil {
		t.Fatal(err)
	}
	t.Log(r.Metrics["allocs/tok"], "allocations per token")
}

func ExampleURLFromEnv() {
	server := benchtest.URLFromEnv("VLLM_CHAT_URL").KeyFromEnv("VLLM_KEY").WaitReady(10 * time.Minute)
	benchtest.Gate(t, server, benchtest.Workload{Stream: true, MaxTokens: 128, IgnoreEOS: true, Concurrency: 8, Warmup: 8})
}

func ExampleInChild() {
	// In TestMain:
	if !benchtest.InChild() {
		fmt.Println("starting the database")
	}
	// Output: starting the database
}
