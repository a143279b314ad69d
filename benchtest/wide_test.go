package benchtest_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/internal/usertest"
	"github.com/goodput/goodput/mockserver"
)

// TestWide runs each kind of input at two sizes, ten times apart. It logs the
// time that each took, and checks that memory grows no faster than the input.
func TestWide(t *testing.T) {
	usertest.Long(t)
	type input func(n int) (mockserver.Config, benchtest.Workload)
	script := func(r mockserver.Reply) mockserver.Config {
		return mockserver.Config{TokenGap: time.Millisecond, Script: []mockserver.Reply{r}}
	}
	for _, c := range []struct {
		name string
		size int
		make input
	}{
		{"1-token requests", 5000, func(n int) (mockserver.Config, benchtest.Workload) {
			return paced, benchtest.Workload{Requests: n, Concurrency: 8, MaxTokens: 1}
		}},
		{"reply tokens", 32_000, func(n int) (mockserver.Config, benchtest.Workload) {
			return paced, benchtest.Workload{Requests: 2, MaxTokens: n, Timeout: time.Hour}
		}},
		{"prompt tokens", 200_000, func(n int) (mockserver.Config, benchtest.Workload) {
			return mockserver.Config{PrefixCache: n}, benchtest.Workload{Requests: 20, Prompts: benchtest.Prompts{Tokens: benchtest.Range{Min: n}}}
		}},
		{"non-ASCII tokens", 32_000, func(n int) (mockserver.Config, benchtest.Workload) {
			return script(mockserver.Reply{Text: strings.Repeat(" 日本語\"", n)}), benchtest.Workload{Requests: 2}
		}},
		{"tool tokens", 32_000, func(n int) (mockserver.Config, benchtest.Workload) {
			call := mockserver.ToolCall{Name: "f", Arguments: `"` + strings.Repeat("12345678", n) + `"`}
			return script(mockserver.Reply{Text: "calling", ToolCalls: []mockserver.ToolCall{call}}), benchtest.Workload{Requests: 2}
		}},
		{"tokens over TLS", 32_000, func(n int) (mockserver.Config, benchtest.Workload) {
			return mockserver.Config{TokenGap: time.Millisecond, TLS: true, HTTP2: true}, benchtest.Workload{Requests: 2, MaxTokens: n}
		}},
		{"body bytes", 500_000, func(n int) (mockserver.Config, benchtest.Workload) {
			return paced, benchtest.Workload{API: benchtest.Predict, Requests: 50, Body: `{"image":"` + strings.Repeat("A", n) + `"}`}
		}},
	} {
		_, w := c.make(1)
		apis := []benchtest.API{benchtest.Chat, benchtest.Completions, benchtest.Responses}
		if w.API != "" {
			apis = []benchtest.API{w.API}
		}
		for _, api := range apis {
			for _, stream := range []bool{false, true}[:min(len(apis), 2)] {
				run := func(n int) (time.Duration, float64) {
					cfg, w := c.make(n)
					w.API, w.Stream = api, stream
					start := time.Now()
					r := benchtest.Run(t, benchtest.Handler(func(e *benchtest.Env) http.Handler {
						up := e.Mock(cfg)
						proxy := reverseProxy(up.URL)
						proxy.Transport = up.Client().Transport
						return proxy
					}), w)
					require.NoError(t, r.Err())
					return time.Since(start).Round(time.Millisecond), r.Metrics["B/req"] * float64(len(r.Requests))
				}
				smallTime, smallBytes := run(c.size / 10)
				largeTime, largeBytes := run(c.size)
				t.Logf("%7d %-17s %-11s stream=%-5v %6v, a tenth %6v", c.size, c.name, api, stream, largeTime, smallTime)
				require.Less(t, largeBytes, 15*smallBytes)
			}
		}
	}
}
