package benchtest_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gotest.tools/v3/golden"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/internal/usertest"
	"github.com/goodput/goodput/internal/zoo"
	"github.com/goodput/goodput/mockserver"
)

func init() { usertest.KeepTempWithBinary() }

var paced = mockserver.Config{TTFT: 80 * time.Millisecond, TokenGap: 12 * time.Millisecond}

func reverseProxy(origin string) *httputil.ReverseProxy {
	u, _ := url.Parse(origin)
	proxy := httputil.NewSingleHostReverseProxy(u)
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, 1<<16
	proxy.Transport = transport
	return proxy
}

func proxied(cfg mockserver.Config) benchtest.Target {
	return benchtest.Handler(func(e *benchtest.Env) http.Handler { return reverseProxy(e.Mock(cfg).URL) })
}

func TestSimulatedTimesAreArithmetic(t *testing.T) {
	for _, api := range []benchtest.API{benchtest.Chat, benchtest.Completions, benchtest.Responses} {
		r := benchtest.Run(t, proxied(paced), benchtest.Workload{API: api, Stream: true, Concurrency: 4, Requests: 12, MaxTokens: 64})
		require.NoError(t, r.Err())
		for _, q := range r.Requests {
			assert.Equal(t, 80*time.Millisecond, q.TTFT)
			assert.Equal(t, 80*time.Millisecond+63*12*time.Millisecond, q.Latency)
			assert.True(t, q.Compared)
			assert.Empty(t, q.Mismatch)
		}
		for metric, want := range map[string]float64{
			"p50-ttft-sec": 0.080, "p99-tpot-sec": 0.012, "max-gap-sec": 0.012, "p99-latency-sec": 0.836,
			"max-relay-sec": 0, "max-forward-sec": 0, "tok/req": 64, "upstream-calls/req": 1, "upstream-conns/req": 4.0 / 12,
		} {
			require.Contains(t, r.Metrics, metric)
			assert.Equal(t, want, r.Metrics[metric], metric)
		}
		assert.Len(t, r.Upstream[0], 12)
	}
}

// The golden file holds on every architecture, with any GOMAXPROCS, and under -race.
func TestSimulatedTimesRepeat(t *testing.T) {
	queueing := mockserver.Config{TTFT: 20 * time.Millisecond, TokenGap: 5 * time.Millisecond, BatchGap: time.Millisecond, Prefill: 100 * time.Microsecond, Jitter: 0.3, Slots: 3, PrefixCache: 256}
	prompts := benchtest.Prompts{PrefixTokens: 64, Groups: 4, Tokens: benchtest.Range{Min: 4, Max: 40}, OutputTokens: benchtest.Range{Min: 2, Max: 12}}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, procs := range []int{1, 2, 8} {
		runtime.GOMAXPROCS(procs)
		var text strings.Builder
		for _, w := range []benchtest.Workload{{Concurrency: 8}, {Rate: 40, Arrivals: benchtest.Poisson}, {Rate: 40, Arrivals: benchtest.Gamma, HangUp: benchtest.HangUp{Share: 0.2, AfterTokens: 2}}} {
			w.Stream, w.Requests, w.Prompts = true, 60, prompts
			r := benchtest.Run(t, proxied(queueing), w)
			trace := sha256.New()
			for _, q := range r.Requests {
				fmt.Fprintln(trace, q.Origin.UnixNano(), q.Outcome, q.Arrivals, q.Latency)
			}
			fmt.Fprintf(&text, "arrivals=%q p99-ttft-sec=%v req/s=%v trace=%x\n", w.Arrivals, r.Metrics["p99-ttft-sec"], r.Metrics["req/s"], trace.Sum(nil)[:8])
		}
		golden.Assert(t, text.String(), "traces.txt")
	}
}

// replies answers each request with the next body.
func replies(bodies ...string) benchtest.Target {
	return benchtest.Handler(func(*benchtest.Env) http.Handler {
		var next atomic.Int32
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			body, aborts := strings.CutSuffix(bodies[next.Add(1)-1], "<abort>")
			_, _ = io.WriteString(w, body)
			if aborts {
				w.(http.Flusher).Flush()
				panic(http.ErrAbortHandler)
			}
		})
	})
}

func TestBrokenRepliesNeverCount(t *testing.T) {
	const token, done = `data: {"choices":[{"delta":{"content":" a"}}]}` + "\n\n", "data: [DONE]\n\n"
	const failure = `data: {"error":{"message":"worker 3 stopped"}}` + "\n\n"
	usage := func(n int) string {
		return fmt.Sprintf(`data: {"choices":[],"usage":{"completion_tokens":%d}}`+"\n\n", n)
	}
	whole := strings.Repeat(token, 4) + usage(4) + done
	for _, garbage := range []string{"", "data: {\x00\n\n" + usage(9) + failure} {
		r := benchtest.Run(t, replies(whole+garbage, token+usage(100)), benchtest.Workload{Stream: true, Requests: 2})
		assert.Equal(t, map[benchtest.Outcome]int{benchtest.OK: 1, benchtest.IncompleteStream: 1}, r.Outcomes)
		assert.Equal(t, 4, r.Tokens)
		assert.ErrorContains(t, r.Err(), "1 of 2 requests failed\n    1 incomplete_stream: ")
	}

	r := benchtest.Run(t, replies(token+failure, token+failure+done, token+"<abort>"), benchtest.Workload{Stream: true, Requests: 3})
	assert.Equal(t, map[benchtest.Outcome]int{benchtest.StreamError: 2, benchtest.TransportError: 1}, r.Outcomes)
	for i, message := range []string{"worker 3 stopped", "worker 3 stopped", "unexpected EOF"} {
		assert.Contains(t, r.Requests[i].Message, message)
	}
	assert.NotContains(t, r.Metrics, "p50-latency-sec")
}

func TestClientIsMeasured(t *testing.T) {
	const held = 1 << 20
	target := benchtest.Client(func(e *benchtest.Env) benchtest.CallFunc {
		call := zoo.Client(e.Mock(paced).URL, zoo.HiddenFlush)
		return func(ctx context.Context, c *benchtest.Call) error {
			buffer := make([]byte, held)
			defer runtime.KeepAlive(buffer)
			return call(ctx, c)
		}
	})
	r := benchtest.Run(t, target, benchtest.Workload{Stream: true, Requests: 4, MaxTokens: 11})
	require.NoError(t, r.Err())
	assert.Equal(t, 44, r.Tokens)
	assert.Equal(t, 0.120, r.Metrics["max-relay-sec"])
	assert.InEpsilon(t, 55, r.Metrics["tok/s"], 0.001)
	assert.InEpsilon(t, held, r.Metrics["heap-B/stream"], 0.2)
	assert.Greater(t, r.Metrics["B/req"], float64(held))
}

func TestClientOutcomes(t *testing.T) {
	for want, call := range map[benchtest.Outcome]benchtest.CallFunc{
		benchtest.EmptyResponse:  func(context.Context, *benchtest.Call) error { return nil },
		benchtest.StreamError:    func(_ context.Context, c *benchtest.Call) error { c.Text("a"); return errors.New("overloaded") },
		benchtest.TransportError: func(context.Context, *benchtest.Call) error { return io.ErrUnexpectedEOF },
		benchtest.Timeout:        func(ctx context.Context, c *benchtest.Call) error { c.Text("a"); <-ctx.Done(); return nil },
	} {
		r := benchtest.Run(t, benchtest.Client(func(*benchtest.Env) benchtest.CallFunc { return call }), benchtest.Workload{Stream: true, Requests: 1})
		assert.Equal(t, map[benchtest.Outcome]int{want: 1}, r.Outcomes)
	}
}

func TestSweepAndMixHaveParts(t *testing.T) {
	r := benchtest.Run(t, proxied(paced), benchtest.Workload{
		Requests: 8, Sweep: benchtest.Sweep{Concurrency: []int{1, 4}},
		Mix: []benchtest.Kind{{Name: "short", MaxTokens: 1, Weight: 3}, {Name: "long", MaxTokens: 11}},
	})
	require.NoError(t, r.Err())
	assert.Len(t, r.Requests, 16)
	assert.Len(t, r.Parts, 6)
	assert.Len(t, r.Parts["/concurrency=4/kind=short"].Requests, 6)
	assert.Equal(t, 0.2, r.Parts["/concurrency=1/kind=long"].Metrics["p50-latency-sec"])
	assert.Greater(t, r.Parts["/concurrency=4"].Metrics["req/s"], 2*r.Parts["/concurrency=1"].Metrics["req/s"])
}

var (
	// It serves 4 requests at a time in 100 ms each: 40 a second.
	fortyPerSecond = proxied(mockserver.Config{TTFT: 100 * time.Millisecond, Slots: 4})
	search         = benchtest.Workload{Requests: 200, MaxTokens: 1, SLO: benchtest.SLO{Latency: 150 * time.Millisecond}, Capacity: benchtest.Capacity{Share: 0.99}}
)

func TestCapacity(t *testing.T) {
	assert.InEpsilon(t, 40, benchtest.Run(t, fortyPerSecond, search).Metrics["capacity-req/s"], 0.03)
}

func TestPredictWaitsAndReportsServerTimings(t *testing.T) {
	target := proxied(mockserver.Config{StartUp: time.Minute, Timings: map[string]time.Duration{"vision": 7 * time.Millisecond}})
	w := benchtest.Workload{API: benchtest.Predict, Body: `{"state":[1]}`, Requests: 3}
	assert.Equal(t, 3, benchtest.Run(t, target, w).Outcomes[benchtest.HTTPError])
	r := benchtest.Run(t, target.WaitReady(2*time.Minute), w)
	require.NoError(t, r.Err())
	assert.Equal(t, 0.007, r.Metrics["p99-server-vision-sec"])
}

func TestEnv(t *testing.T) {
	var order []string
	r := benchtest.Run(t, benchtest.Handler(func(e *benchtest.Env) http.Handler {
		assert.Equal(t, "http://mock-1.invalid", e.Mock(paced).URL)
		inner := reverseProxy(e.Mock(paced).URL)
		inner.Transport = &http.Transport{DialContext: e.DialContext}
		e.Cleanup(func() { order = append(order, "first") })
		e.Cleanup(func() { order = append(order, fmt.Sprint(e.Context().Err())) })
		return http.StripPrefix("/llm", reverseProxy(e.Serve(inner)))
	}).Path("/llm/v1/completions").HTTP2(), benchtest.Workload{Requests: 2})
	require.NoError(t, r.Err())
	assert.Empty(t, r.Upstream[0])
	assert.Equal(t, "/v1/completions", r.Upstream[1][0].Path)
	assert.Equal(t, []string{"context canceled", "first"}, order)
}

func TestRealServerBehindTheDefaultTransportIsNamed(t *testing.T) {
	outside := httptest.NewServer(mockserver.New(mockserver.Config{}))
	defer outside.Close()
	target := benchtest.Handler(func(*benchtest.Env) http.Handler {
		proxy := reverseProxy(outside.URL)
		proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
		return proxy
	})
	r := benchtest.Run(t, target, benchtest.Workload{Requests: 1})
	require.Error(t, r.Err())
	assert.Contains(t, strings.Join(r.Notes, "\n"), "dialled "+outside.Listener.Addr().String())
	assert.NoError(t, benchtest.Run(t, target.WallClock(), benchtest.Workload{Requests: 1}).Err())
}

func TestURLOverTLS(t *testing.T) {
	server := mockserver.Start(t, mockserver.Config{TLS: true, HTTP2: true, APIKey: "sk-1", Models: []string{"served"}})
	ca := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(ca, server.CertPEM, 0o600))
	t.Setenv("TEST_KEY", "sk-1")
	target, w := benchtest.URL(server.BaseURL()+"/responses").KeyFromEnv("TEST_KEY"), benchtest.Workload{Stream: true, Requests: 2}
	assert.NoError(t, benchtest.Run(t, target.CAFile(ca).HTTP2(), w).Err())
	assert.NoError(t, benchtest.Run(t, target.HTTPClient(server.Client()), w).Err())
	assert.ErrorContains(t, benchtest.Run(t, target, w).Err(), "certificate")
}
