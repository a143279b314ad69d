package benchtest_test

import (
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/internal/usertest"
	"github.com/goodput/goodput/mockserver"
)

var streaming = benchtest.Workload{Stream: true, Concurrency: 16, Requests: 200, MaxTokens: 64}

// direct puts the driver straight in front of the mock, so that all the cost is the harness's.
var direct = benchtest.Handler(func(*benchtest.Env) http.Handler { return mockserver.New(paced) })

// A change that moves these gates moves every user's costs: see baseline.Method.
func TestHarnessCost(t *testing.T) {
	t.Run("streaming", func(t *testing.T) { benchtest.Gate(t, direct, streaming) })
	t.Run("plain", func(t *testing.T) {
		benchtest.Gate(t, direct, benchtest.Workload{Concurrency: 16, Requests: 1000, MaxTokens: 64})
	})
	t.Run("reverse-proxy", func(t *testing.T) { benchtest.Gate(t, proxied(paced), streaming) })
}

func TestHarnessAllocatesNothingPerEvent(t *testing.T) {
	usertest.NeedsPlainBuild(t) // the race detector makes sync.Pool drop what it is given
	allocs := func(tokens int) float64 {
		r := benchtest.Run(t, proxied(paced), benchtest.Workload{Stream: true, Concurrency: 4, Requests: 8, Warmup: 4, MaxTokens: tokens})
		require.NoError(t, r.Err())
		return r.Metrics["allocs/req"]
	}
	perEvent := (allocs(2100) - allocs(100)) / 2000
	t.Logf("%.4f allocations per event", perEvent)
	require.Less(t, perEvent, 0.05)
}

// A bubble needs a *testing.T, so the benchmarks below time these tests, each in a process of its own.
func TestTimed(t *testing.T) {
	if os.Getenv("GOODPUT_TIMED") == "" {
		t.Skip("run by the benchmarks")
	}
	t.Run("conform", func(t *testing.T) { benchtest.Conform(t, proxied(paced)) })
	t.Run("events", func(t *testing.T) {
		require.NoError(t, benchtest.Run(t, proxied(paced), benchtest.Workload{Stream: true, Concurrency: 32, Requests: timedEvents / 256, MaxTokens: 256}).Err())
	})
	t.Run("streams", func(t *testing.T) {
		r := benchtest.Run(t, proxied(paced), benchtest.Workload{Stream: true, Concurrency: 10_000, Requests: 10_000, MaxTokens: 64})
		require.NoError(t, r.Err())
		if status, err := os.ReadFile("/proc/self/status"); err == nil {
			_, peak, _ := strings.Cut(string(status), "VmHWM:")
			t.Log("peak-kB", strings.Fields(peak)[0])
		}
	})
}

const timedEvents = 1000 * 256

func timeTest(b *testing.B, pattern string, env ...string) (output string) {
	for b.Loop() {
		cmd := exec.Command(os.Args[0], "-test.v", "-test.run="+pattern)
		cmd.Env = usertest.Environ(append([]string{"GOODPUT_TIMED=1"}, env...)...)
		out, err := cmd.CombinedOutput()
		require.NoError(b, err, string(out))
		output = string(out)
		require.Contains(b, output, "--- PASS")
	}
	return output
}

func BenchmarkGate(b *testing.B)     { timeTest(b, "^TestHarnessCost$/reverse-proxy") }
func BenchmarkConform(b *testing.B)  { timeTest(b, "^TestTimed$/conform") }
func BenchmarkCapacity(b *testing.B) { timeTest(b, "^TestCapacity$") }

func BenchmarkSimulatedEvents(b *testing.B) {
	timeTest(b, "^TestTimed$/events", "GOMAXPROCS=1")
	b.ReportMetric(float64(b.N*timedEvents)/b.Elapsed().Seconds(), "events/s")
}

func BenchmarkTenThousandStreams(b *testing.B) {
	if _, peak, ok := strings.Cut(timeTest(b, "^TestTimed$/streams", "GOMAXPROCS=1"), "peak-kB "); ok {
		kB, err := strconv.ParseFloat(strings.Fields(peak)[0], 64)
		require.NoError(b, err)
		b.ReportMetric(kB*1024/1e6, "peak-MB")
	}
}
