//go:build !goodput_special1

package special

// Built reports whether this process is the special build.
const Built = false

// Start does nothing here.
func Start() {}

// Stop does nothing here.
func Stop() {}

// EnterRound does nothing here.
func EnterRound() {}

// Watch does nothing here.
func Watch() bool { return false }

// SetHarness does nothing here.
func SetHarness(bool) (was bool) { return false }

// Counted does nothing here.
func Counted() (std, own uint64) { return 0, 0 }

// Sample does nothing here.
func Sample(int, []Stack) (taken []Stack) { return nil }

// SetNetwork does nothing here.
func SetNetwork(Network) {}

// WatchBenchmarks does nothing here.
func WatchBenchmarks(BenchmarkWatcher) {}
