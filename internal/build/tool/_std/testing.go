// A benchmark's work counts only while its timer runs.

package testing

import _ "unsafe"

// Package special sets these.
var (
	//go:linkname goodputBegin
	goodputBegin = func(name string) (iterations int) { return 0 }
	//go:linkname goodputTimer
	goodputTimer = func(on, reset bool) {}
	//go:linkname goodputRan
	goodputRan = func(name string, r BenchmarkResult) {}
)

func (b *B) run1() bool {
	b.benchTime = benchTime // and not that of the benchmark around it
	if n := goodputBegin(b.name); n > 0 {
		b.benchTime = durationOrCountFlag{n: n}
	}
	return b.run1Original()
}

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
