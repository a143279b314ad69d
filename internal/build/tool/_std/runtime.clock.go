// The simulated clock. While it is on, time stands still as long as a goroutine
// can run, and then jumps to the next timer. The process has one P, which is
// never given up, so goroutines run one at a time and in the same order in each run.

package runtime

import (
	"internal/runtime/atomic"
	_ "unsafe"
)

const (
	goodputMillisecond = 1000 * 1000
	goodputYear2000    = 946684800 * 1000 * goodputMillisecond

	// A goroutine that computes, or sits in a system call, keeps the P for this much real time.
	goodputTurn = 50 * goodputMillisecond
	// A system call then holds the clock for this long. One that takes longer is waiting for something.
	goodputLongestCall = 1000 * goodputMillisecond
	goodputWatchEvery  = 2000 * goodputMillisecond
)

var goodputClock struct {
	on    bool
	now   atomic.Int64
	start int64 // the reading that stands for the year 2000
	ahead int64 // of the real clock, once the simulation is over
	order uint32

	// The timers that were set before the simulation, and their lengths.
	early      [1024]goodputTimer
	earlyCount atomic.Uint32

	holds     []*int64 // real times until which the clock stands still
	calls     [64]goodputCall
	callCount atomic.Uint32

	// What sysmon saw last, and when.
	seenNow, seenAt, watchedAt int64
	seenTick                   uint32

	watchdog note
	watching atomic.Uint32
}

type goodputTimer struct {
	t      *timer
	length int64
}

// A goodputCall is a system call that has lost the P.
type goodputCall struct {
	g     guintptr
	until int64
}

//go:nosplit
func nanotime() int64 {
	if goodputClock.on {
		return goodputClock.now.Load()
	}
	return nanotimeOriginal() + goodputClock.ahead
}

func time_runtimeNow() (sec int64, nsec int32, mono int64) {
	if getg().bubble != nil {
		return time_runtimeNowOriginal()
	}
	if !goodputClock.on {
		sec, nsec, mono = time_runtimeNowOriginal()
		if goodputClock.ahead != 0 {
			mono = nanotime()
		}
		return sec, nsec, mono
	}
	mono = goodputClock.now.Load()
	wall := goodputYear2000 + mono - goodputClock.start
	return wall / 1e9, int32(wall % 1e9), mono
}

//go:linkname goodputRealNow
func goodputRealNow() int64 { return nanotimeOriginal() }

// goodputStart turns the clock on. Timers that are pending start over, so that
// they fire at the same simulated times however long the process took to get here.
//
//go:linkname goodputStart
func goodputStart() {
	c := &goodputClock
	for netpollinited() && sched.lastpoll.Load() == 0 { // another thread waits for the network, in real time
		netpollBreak()
		usleep(20)
	}
	c.start = nanotime()
	c.now.Store(c.start)
	c.watchedAt = c.start
	c.on = true
	for _, e := range c.early[:min(c.earlyCount.Load(), uint32(len(c.early)))] {
		if e.t.when > c.start || e.t.when > 0 && e.t.period > 0 {
			e.t.reset(c.start+e.length, e.t.period)
		}
	}
}

//go:linkname goodputStop
func goodputStop() {
	c := &goodputClock
	c.ahead = c.now.Load() - nanotimeOriginal()
	c.on = false
	goodputWakeWatchdog()
}

func (t *timer) modify(when, period int64, f func(arg any, seq uintptr, delay int64), arg any, seq uintptr) bool {
	switch c := &goodputClock; {
	case t.isFake:
	case c.on:
		c.order++
		t.rand = c.order // timers of one instant fire in the order in which they were set
	case c.start == 0:
		if t.rand == 0 { // until then, it is the timer's place in the list
			t.rand = c.earlyCount.Add(1)
		}
		if length := when - nanotime(); t.rand <= uint32(len(c.early)) {
			// Rounding takes out the time that has passed since the caller read the clock.
			length = (min(length, 1<<61) + goodputMillisecond/2) / goodputMillisecond * goodputMillisecond
			c.early[t.rand-1] = goodputTimer{t, max(length, period, 1)}
		}
	}
	return t.modifyOriginal(when, period, f, arg, seq)
}

// The scheduler calls beforeIdle when no goroutine can run, and looks again if it returns true.
//
//go:yeswritebarrierrec
func beforeIdle(now, pollUntil int64) (*g, bool) {
	c := &goodputClock
	if !c.on {
		return beforeIdleOriginal(now, pollUntil)
	}
	if next := getg().m.p.ptr().timers.wakeTime(); next != 0 && next < maxWhen && !goodputHeld() {
		next = max(next, c.now.Load())
		sched.lastpoll.Store(next) // or sysmon would poll the network too, at a time of its own
		c.now.Store(next)
	} else if netpollinited() {
		list, delta := netpoll(goodputMillisecond)
		injectglist(&list)
		netpollAdjustWaiters(delta)
	} else {
		usleep(1000)
	}
	return nil, true
}

// goodputHeld reports whether something outside the process is about to wake a goroutine.
func goodputHeld() bool {
	c := &goodputClock
	if sig.inuse && sig.state.Load() != sigReceiving {
		return true
	}
	for n := len(c.holds); n > 0; n-- {
		if *c.holds[n-1] > nanotimeOriginal() {
			return true
		}
		c.holds = c.holds[:n-1]
	}
	for _, call := range c.calls[:min(c.callCount.Load(), uint32(len(c.calls)))] {
		if call.g != 0 && call.until > nanotimeOriginal() {
			return true
		}
	}
	return !sched.runq.empty()
}

// goodputHold stops the clock until the real time *until, which the caller may change.
//
//go:linkname goodputHold
func goodputHold(until *int64) {
	if c := &goodputClock; c.on {
		mp := acquirem()
		c.holds = append(c.holds, until)
		releasem(mp)
	}
}

//go:linkname goodputSignalled
func goodputSignalled() {
	until := new(int64)
	*until = nanotimeOriginal() + goodputTurn
	goodputHold(until)
}

func (s syscallingThread) takeP() {
	if c := &goodputClock; c.on {
		call := &c.calls[(c.callCount.Add(1)-1)%uint32(len(c.calls))]
		call.until = nanotimeOriginal() + goodputLongestCall
		call.g.set(s.gp)
		s.gp.goodput.away = true
	}
	s.takePOriginal()
}

// goodputReturned ends the hold of a goroutine's system call.
func goodputReturned(gp *g) {
	gp.goodput.away = false
	for i := range goodputClock.calls {
		if call := &goodputClock.calls[i]; call.g.ptr() == gp {
			call.g = 0
		}
	}
}

// Sysmon calls retake every few milliseconds of real time.
func retake(now int64) uint32 {
	c := &goodputClock
	if !c.on {
		return retakeOriginal(now)
	}
	at, tick := nanotimeOriginal(), allp[0].schedtick
	if at-c.watchedAt > goodputWatchEvery {
		c.watchedAt = at
		goodputWakeWatchdog()
	}
	if tick != c.seenTick || now != c.seenNow {
		c.seenTick, c.seenNow, c.seenAt = tick, now, at
	}
	if at-c.seenAt < goodputTurn {
		return 0
	}
	return retakeOriginal(at)
}

// goodputWatch waits for some real seconds or the simulation's end, and reports whether that goes on.
//
//go:linkname goodputWatch
func goodputWatch() bool {
	c := &goodputClock
	if c.on {
		noteclear(&c.watchdog)
		c.watching.Store(1)
		notetsleepg(&c.watchdog, -1)
	}
	return c.on
}

func goodputWakeWatchdog() {
	if goodputClock.watching.CompareAndSwap(1, 0) {
		notewakeup(&goodputClock.watchdog)
	}
}

// Idle simulated hours would otherwise set off a collection every two minutes.
func (t gcTrigger) test() bool {
	return (t.kind != gcTriggerTime || !goodputClock.on) && t.testOriginal()
}

func GOMAXPROCS(int) int { return GOMAXPROCSOriginal(0) }

func SetDefaultGOMAXPROCS() {}
