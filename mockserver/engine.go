package mockserver

import (
	"cmp"
	"container/list"
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// An engine hands out slots, first come first served.
type engine struct {
	slots, queue int
	running      atomic.Int64 // changed under mu, and read without it at each token

	mu      sync.Mutex
	waiting list.List // of chan struct{}, closed to hand a slot over
}

// enter takes a slot, or a place in the queue. It reports false if both are full.
func (e *engine) enter() (place *list.Element, ok bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.slots == 0 || int(e.running.Load()) < e.slots:
		e.running.Add(1)
		return nil, true
	case e.waiting.Len() < e.queue:
		return e.waiting.PushBack(make(chan struct{})), true
	}
	return nil, false
}

// await turns a place in the queue into a slot, unless the client leaves first.
func (e *engine) await(ctx context.Context, place *list.Element) bool {
	turn := place.Value.(chan struct{})
	select {
	case <-turn:
		return true
	case <-ctx.Done():
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	select {
	case <-turn:
		e.passOn()
	default:
		e.waiting.Remove(place)
	}
	return false
}

func (e *engine) leave() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.passOn()
}

func (e *engine) passOn() {
	if next := e.waiting.Front(); next != nil {
		close(e.waiting.Remove(next).(chan struct{}))
	} else {
		e.running.Add(-1)
	}
}

func (e *engine) load() (running, waiting int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return int(e.running.Load()), e.waiting.Len()
}

// A pace is one request's schedule. Its times are offsets from the request's arrival.
type pace struct {
	admitted time.Duration // when it took its slot
	due      time.Duration // when the latest token is due
	now      time.Duration // the latest reading of the clock
	gap      time.Duration
	jitter   random
	timer    *time.Timer
	unwatch  func() bool // set with the timer
}

// schedule sets the time of the first token.
func (x *call) schedule(r *Reply, uncached int) {
	cfg := &x.mock.cfg
	x.jitter = newRandom(cfg.Seed, x.Number, forJitter)
	x.gap = cmp.Or(r.TokenGap, cfg.TokenGap)
	x.due = x.admitted + x.jittered(cmp.Or(r.TTFT, cfg.TTFT)+time.Duration(uncached)*cfg.Prefill)
}

// advance moves the schedule on by n tokens.
func (x *call) advance(n int) {
	cfg, gap := &x.mock.cfg, x.gap
	if cfg.BatchGap > 0 {
		gap += cfg.BatchGap * time.Duration(x.mock.engine.running.Load()-1)
	}
	if cfg.Jitter == 0 {
		x.due += time.Duration(n) * gap
		return
	}
	for range n {
		x.due += x.jittered(gap)
	}
}

func (x *call) jittered(d time.Duration) time.Duration {
	share := x.mock.cfg.Jitter
	if share == 0 {
		return d
	}
	// The conversions forbid a fused multiply-add, which rounds differently.
	return d + time.Duration(float64(float64(d)*share)*(float64(2*x.jitter.unit())-1))
}

func (x *call) elapsed() time.Duration {
	x.now = time.Since(x.start)
	return x.now
}

// sleepUntil waits for an offset from arrival, and reports whether the client is still there.
//
// It lets at least 1 ns pass. A reply that starts in the instant in which the
// request ends can make httputil.ReverseProxy drop a healthy stream.
func (x *call) sleepUntil(at time.Duration) bool {
	if at = max(at, 1); at <= x.now || at <= x.elapsed() {
		return true
	}
	if x.timer == nil {
		// A client that leaves rings the timer, which is cheaper than a select for each token.
		timer := time.NewTimer(at - x.now)
		x.timer, x.unwatch = timer, context.AfterFunc(x.ctx, func() { timer.Reset(0) })
	} else {
		x.timer.Reset(at - x.now)
	}
	if x.ctx.Err() == nil {
		<-x.timer.C
	}
	x.elapsed()
	x.gone = x.gone || x.ctx.Err() != nil
	return !x.gone
}

// reach waits until the next event is due. If that takes any time, the events
// before it leave first; otherwise they will share a write.
func (x *call) reach() bool {
	if (x.due > x.now || len(x.buf) >= writeSize) && x.Stream && !x.framing.AllAtOnce && len(x.buf) > 0 && !x.flush() {
		return false
	}
	return x.sleepUntil(x.due)
}
