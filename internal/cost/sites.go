package cost

import (
	"runtime"

	"github.com/goodput/goodput/internal/stack"
)

// ProfileAllocations records every allocation until the returned function is
// called, which sums them by the user's function that made or caused them.
func ProfileAllocations() (stop func() map[string]Spent) {
	rate := runtime.MemProfileRate
	runtime.MemProfileRate = 0
	before := allocationsByFunction()
	runtime.MemProfileRate = 1
	return func() map[string]Spent {
		runtime.MemProfileRate = 0
		defer func() { runtime.MemProfileRate = rate }()
		grown := allocationsByFunction()
		for function, now := range grown {
			grown[function] = Spent{Allocs: now.Allocs - before[function].Allocs, Bytes: now.Bytes - before[function].Bytes}
		}
		return grown
	}
}

func allocationsByFunction() map[string]Spent {
	// The profile lags by up to two collections.
	runtime.GC()
	runtime.GC()
	var records []runtime.MemProfileRecord
	n, fits := runtime.MemProfile(nil, true)
	for !fits {
		records = make([]runtime.MemProfileRecord, n+64)
		n, fits = runtime.MemProfile(records, true)
	}
	sums := map[string]Spent{}
	for _, r := range records[:n] {
		if f, ok := stack.Users(stack.Frames(r.Stack())); ok {
			sum := sums[f.Func]
			sums[f.Func] = Spent{Allocs: sum.Allocs + uint64(r.AllocObjects), Bytes: sum.Bytes + uint64(r.AllocBytes)}
		}
	}
	return sums
}
