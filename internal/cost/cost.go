// Package cost counts what this process spends: processor time, allocations and heap.
package cost

import (
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

// Spent is an amount of resources.
type Spent struct {
	CPU           time.Duration
	Allocs, Bytes uint64
}

// A Meter counts from the moment of [Start].
type Meter struct {
	start    Spent
	heap     uint64
	began    time.Time
	excluded atomic.Int64 // processor time
}

// Start collects garbage, so that every round begins alike, and starts counting.
func Start() *Meter {
	m := &Meter{heap: liveHeap()}
	m.start, m.began = total(), realNow()
	return m
}

// Spent returns what was used since the start.
func (m *Meter) Spent() Spent {
	now := total()
	return Spent{now.CPU - m.start.CPU - time.Duration(m.excluded.Load()), now.Allocs - m.start.Allocs, now.Bytes - m.start.Bytes}
}

// Slowdown is the real time since the start over the processor time. For work
// that never waits it is 1 on a free core, and 2 on one that is shared with another process.
func (m *Meter) Slowdown() float64 {
	return max(1, float64(realNow().Sub(m.began))/float64(max(CPU()-m.start.CPU, 1)))
}

// realNow asks the system, since in a bubble package time tells the simulated time. Only differences mean anything.
func realNow() time.Time {
	var now syscall.Timeval
	_ = syscall.Gettimeofday(&now) // fails only on a bad argument
	return time.Time{}.Add(time.Duration(now.Sec)*time.Second + time.Duration(now.Usec)*time.Microsecond)
}

// HeapGrowth returns how many more bytes are live than at the start.
func (m *Meter) HeapGrowth() (bytes uint64) {
	m.Without(func() { bytes = max(liveHeap(), m.heap) - m.heap })
	return bytes
}

// Ahead reports whether the counted work has used more processor time than the work that was left out.
func (m *Meter) Ahead() bool { return CPU()-m.start.CPU > 2*time.Duration(m.excluded.Load()) }

// Without calls f and leaves its processor time out of the count.
func (m *Meter) Without(f func()) {
	before := CPU()
	f()
	m.excluded.Add(int64(CPU() - before))
}

func total() Spent {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return Spent{CPU(), stats.Mallocs, stats.TotalAlloc}
}

func liveHeap() uint64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}
