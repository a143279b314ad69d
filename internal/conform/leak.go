package conform

import (
	"fmt"
	"time"

	"github.com/goodput/goodput/internal/load"
	"github.com/goodput/goodput/internal/sim"
	"github.com/goodput/goodput/internal/wire"
)

// leakFree sends so many requests that end in one way, which what names.
func leakFree(requests int, what string, s shot) func(*trial) error {
	return func(t *trial) error {
		if t.stage.Simulated() {
			return t.leaks(requests, what, s)
		}
		return t.leaks(min(requests, 200), what, s)
	}
}

func (t *trial) leaks(requests int, what string, s shot) error {
	s.workload.Concurrency, s.workload.Timeout = 4, t.stage.Either(time.Minute, 200*time.Millisecond)
	send := func(n int) (goroutines, served int, err error) {
		s.workload.Requests = n
		v, err := t.fire(s)
		if err != nil {
			return 0, 0, err
		}
		time.Sleep(t.stage.Either(2*time.Minute, time.Second))
		for _, journal := range v.Journals {
			served += len(journal)
		}
		return len(sim.Goroutines()), min(served, n), nil
	}
	before, _, err := send(8) // pools and workers start
	if err != nil {
		return err
	}
	after, served, err := send(requests)
	if err != nil {
		return err
	}
	piledUp := func() bool { return after-before > max(16, served/20) }
	if piledUp() && !t.stage.Simulated() {
		// Here the first requests may not have overlapped. A pool that has filled since grows no further, and a leak does.
		before = after
		if after, served, err = send(requests); err != nil {
			return err
		}
	}
	if piledUp() && s.workload.HangUp.Share == 0 {
		time.Sleep(t.stage.Either(2*time.Hour, 5*time.Second)) // a reply may be cached, with a goroutine that ends its life
		after = len(sim.Goroutines())
	}
	if piledUp() {
		return wrong(fmt.Sprintf("%d %s left %d more goroutines behind:%s", served, what, after-before, sim.Places(sim.Goroutines())))
	}
	v, err := t.fire(shot{workload: load.Workload{Timeout: t.stage.Either(time.Minute, 5*time.Second)}})
	if err != nil {
		return err
	}
	q := v.Samples[0]
	// On the wall clock there is no time to wait for a circuit breaker.
	tripped := !t.stage.Simulated() && s.reply.Fault.Kind != "" && q.Outcome != wire.Timeout && !passedForWhole(q)
	if t.whole(v, q) != "" && !tripped {
		return v.wrong(q, "after the "+what+", a request that is left alone fails")
	}
	return nil
}
