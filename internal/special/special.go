//go:build goodput_special1

package special

import (
	"net"
	"net/netip"
	"testing"
	_ "unsafe" // for go:linkname
)

// Built reports whether this process is the special build.
const Built = true

// Start turns the simulated clock and network on for the whole process.
//
//go:linkname Start runtime.goodputStart
func Start()

// Stop turns them off.
//
//go:linkname Stop runtime.goodputStop
func Stop()

// EnterRound keeps this goroutine, and those that it starts, on the simulated network after Stop.
//
//go:linkname EnterRound runtime.goodputEnterRound
func EnterRound()

// Watch waits for two real seconds or for Stop, and reports whether the simulation goes on.
//
//go:linkname Watch runtime.goodputWatch
func Watch() bool

// SetHarness says whether this goroutine, and those that it starts, work for the harness, whose work is not counted.
//
//go:linkname SetHarness runtime.goodputSetHarness
func SetHarness(harness bool) (was bool)

// Counted returns the operations so far, in the standard library and in all other code.
//
//go:linkname Counted runtime.goodputCounted
func Counted() (std, own uint64)

// Sample appends a stack to into about every period operations, or none with 0. It returns those of the call before.
//
//go:linkname Sample runtime.goodputSample
func Sample(period int, into []Stack) (taken []Stack)

//go:linkname listen net.goodputListen
var listen func(netip.AddrPort) (net.Listener, error)

//go:linkname dial net.goodputDial
var dial func(netip.AddrPort, bool, func() error) (net.Conn, error)

//go:linkname lookup net.goodputLookup
var lookup func(string, func() []string) (netip.Addr, bool)

// SetNetwork gives package net the network to use after Start.
func SetNetwork(n Network) { listen, dial, lookup = n.ListenAt, n.DialAt, n.Lookup }

//go:linkname begin testing.goodputBegin
var begin func(string) int

//go:linkname timer testing.goodputTimer
var timer func(on, reset bool)

//go:linkname ran testing.goodputRan
var ran func(string, testing.BenchmarkResult)

// WatchBenchmarks tells w what benchmarks do from now on.
func WatchBenchmarks(w BenchmarkWatcher) { begin, timer, ran = w.Begin, w.Timer, w.Ran }
