package load_test

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/internal/load"
)

func TestTrailersAreKeptOffTheClock(t *testing.T) {
	for _, tt := range []struct {
		announced bool
		delay     time.Duration
	}{{true, 0}, {true, 20 * ms}, {true, 300 * ms}, {false, 0}} {
		for _, simulated := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				e, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
					if tt.announced {
						w.Header().Set("Trailer", "Server-Timing")
					}
					time.Sleep(10 * ms)
					fmt.Fprint(w, wholeStream)
					w.(http.Flusher).Flush()
					time.Sleep(tt.delay)
					w.Header().Set(http.TrailerPrefix+"Server-Timing", "gpu;dur=7")
				})
				w := load.Workload{Stream: true, Requests: 20, Concurrency: 2, Timeout: 100 * ms}
				samples := collect(t, w, connect(t, e, w), load.Options{Simulated: simulated})
				require.Len(t, samples, 20)
				for _, s := range samples {
					assert.Equal(t, map[string]float64{"gpu": 0.007}, s.Server, tt)
					assert.Equal(t, 10*ms, s.Latency(), tt)
				}
			})
		}
	}
}
