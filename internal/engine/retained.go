package engine

import (
	"cmp"
	"io"
	"runtime"
	"time"

	"github.com/goodput/goodput/internal/cost"
	"github.com/goodput/goodput/internal/load"
	"github.com/goodput/goodput/mockserver"
)

const (
	// longIdle lets entries of a cache expire.
	longIdle = 65 * time.Minute
	// The search for a bound on the heap gives up at whichever of these comes first.
	mostRequests = 32_000
	mostGrowth   = 1 << 30
	mostCPU      = time.Minute
)

// KeepNothing makes a mock whose own memory does not grow with the requests that it serves.
func KeepNothing(cfg *mockserver.Config) {
	cfg.Journal, cfg.PrefixCache = 1, 0
	if cfg.Record != nil {
		quiet := *cfg.Record
		quiet.To = io.Discard
		cfg.Record = &quiet
	}
}

// Retained returns the bytes of live heap that each request of w leaves behind for good. It
// needs the simulated clock, and mocks that [KeepNothing]. A figure up to enough is taken at once.
//
// In one round a cache that is filling looks like a leak. So a higher figure is measured again
// after time has let entries expire, and again after many short requests have filled what has a bound.
func (s *Stage) Retained(w load.Workload, enough float64) (float64, error) {
	w.API, w.Model, w.Warmup = s.API, cmp.Or(w.Model, s.Model), 0
	h := &heap{stage: s}
	h.growth(w) // pools and connections come to be
	growth := h.growth(w)
	if growth > enough {
		for range 2 { // the first lets all earlier entries expire
			time.Sleep(longIdle)
			growth = h.growth(w)
		}
	}
	if growth <= enough {
		return growth, h.err
	}

	var filling float64
	for start, cpu := h.live, cost.CPU(); h.err == nil; {
		// Each batch doubles the count, so that a slice or map that grows in steps takes one.
		filling = h.growth(w.Short(min(max(h.sent, 100), 1+int(mostGrowth/growth))))
		if filling <= enough/4 || h.sent > mostRequests || h.live-start > mostGrowth || cost.CPU()-cpu > mostCPU {
			break
		}
	}
	// Whole replies then push the short ones out of a cache that counts its entries. That ends too.
	for sent, limit := h.sent, h.sent; h.err == nil; {
		growth = h.growth(w)
		if growth <= enough || filling > enough/4 || h.sent-sent > limit {
			break
		}
	}
	return max(growth, filling), h.err
}

// A heap follows the live heap over batches of requests.
type heap struct {
	stage   *Stage
	batches uint64
	sent    int
	live    float64
	err     error
}

// growth sends a batch with prompts of its own, and returns by how many bytes each request grew the heap.
func (h *heap) growth(w load.Workload) float64 {
	if h.err != nil {
		return 0
	}
	before, requests := h.live, 0
	h.batches++
	h.err = load.Run(h.stage.Running, w, h.stage.Sender, load.Options{Round: h.batches, Simulated: true, Sink: func(*load.Sample) { requests++ }})
	h.stage.Settle(time.Minute)
	runtime.GC() // with the next, it empties every sync.Pool
	h.live, h.sent = float64(cost.LiveHeap()), h.sent+requests
	return max(0, h.live-before) / float64(max(requests, 1))
}
