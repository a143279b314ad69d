// A benchmark's work counts only while its timer runs.

package testing

import _ "unsafe"

// Package special sets these.
var (
	//go:linkname goodputTimer
	goodputTimer = func(on, reset bool) {}
	//go:linkname goodputRan
	goodputRan = func(name string, r BenchmarkResult) {}
)

func (b *B) StartTimer() {
	b.StartTimerOriginal()
	goodputTimer(true, false)
}

func (b *B) StopTimer() {
	goodputTimer(false, false)
	b.StopTimerOriginal()
}

func (b *B) ResetTimer() {
	b.ResetTimerOriginal()
	goodputTimer(b.timerOn, true)
}

func (b *B) runN(n int) {
	b.runNOriginal(n)
	goodputRan(b.name, BenchmarkResult{N: b.N, MemAllocs: b.netAllocs, MemBytes: b.netBytes})
}
