package benchtest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/mockserver"
)

func capacityOf(t *testing.T, target benchtest.Target, w benchtest.Workload) float64 {
	t.Helper()
	w.Capacity.Share = 0.99
	return benchtest.Run(t, target, w).Metrics["capacity-req/s"]
}

func TestCapacityIsARateThatTheServerKeepsUpWith(t *testing.T) {
	for _, arrivals := range []benchtest.Arrivals{benchtest.Even, benchtest.Poisson} {
		for _, requests := range []int{20, 100} {
			for _, limit := range []time.Duration{500 * time.Millisecond, time.Minute} {
				w := benchtest.Workload{Stream: true, MaxTokens: 1, Requests: requests, Arrivals: arrivals, SLO: benchtest.SLO{TTFT: limit}}
				assert.InEpsilon(t, 40, capacityOf(t, fortyPerSecond, w), 0.05, "%s, %d requests, %v", arrivals, requests, limit)
			}
		}
	}
}

func TestLongRepliesDoNotLowerCapacity(t *testing.T) {
	// It serves 32 requests at a time in 10 s each, which is a third of a trial.
	slow := proxied(mockserver.Config{TokenGap: 5 * time.Second, Slots: 32})
	for _, stream := range []bool{false, true} {
		w := benchtest.Workload{Stream: stream, MaxTokens: 3, SLO: benchtest.SLO{Latency: time.Minute}}
		assert.InEpsilon(t, 3.2, capacityOf(t, slow, w), 0.05)
	}
}

func TestCapacityOfOneSlotIsExact(t *testing.T) {
	w := benchtest.Workload{Requests: 20, MaxTokens: 1, SLO: benchtest.SLO{Latency: 20 * time.Millisecond}, Capacity: benchtest.Capacity{Min: 70, Max: 120}}
	assert.Equal(t, 100.0, capacityOf(t, proxied(mockserver.Config{TTFT: 10 * time.Millisecond, Slots: 1}), w))
}
