// What the special build knows of each goroutine.

package runtime

import _ "unsafe"

type goodput_g struct {
	away    bool // its system call holds the clock
	harness bool // its work is not counted
	inRound bool // the round started it
}

func newproc1(fn *funcval, callergp *g, callerpc uintptr, parked bool, waitreason waitReason) *g {
	gp := newproc1Original(fn, callergp, callerpc, parked, waitreason)
	gp.goodput = goodput_g{harness: callergp.goodput.harness, inRound: callergp.goodput.inRound}
	return gp
}

func execute(gp *g, inheritTime bool) {
	if gp.goodput.away {
		goodputReturned(gp)
	}
	goodputSwitch(gp.goodput.harness)
	executeOriginal(gp, inheritTime)
}

//go:linkname goodputEnterRound
func goodputEnterRound() { getg().goodput.inRound = true }

// goodputSimulated reports whether the caller is on the simulated network.
// What the round has left running stays there.
//
//go:linkname goodputSimulated
func goodputSimulated() bool { return goodputClock.on || getg().goodput.inRound }

//go:linkname goodputGoroutine
func goodputGoroutine() uint64 { return getg().goid }
