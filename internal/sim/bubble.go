package sim

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/goodput/goodput/internal/stack"
)

// ErrLeftover is wrapped by the error for goroutines that outlive a simulation.
var ErrLeftover = errors.New("goroutines are still running after the round")

// Run calls f in a new bubble, with a network that http.DefaultTransport
// dials. It borrows process-wide state, so simulations must not overlap.
//
// Run returns an error that names the cause and its remedy when the code looks
// up a host name, stops the clock, deadlocks, or leaves goroutines behind.
// Goroutines that are stuck then stay so until the process ends.
func Run(t *testing.T, f func(*Network) error) error {
	network := NewNetwork()
	if !active.CompareAndSwap(nil, network) {
		return errors.New("another simulation is running in this process")
	}
	defer active.Store(nil)
	defer Route()()
	defer network.wire.arm()()
	emptyPools()
	defer emptyPools()

	b := &bubble{network: network}
	done := make(chan error, 1)
	go func() {
		// synctest.Test ends this goroutine if the race detector fails the test.
		err := errors.New("the test failed during the round")
		defer func() { done <- err }()
		err = b.run(t, f)
	}()
	err := b.watch(done)
	if !b.finished.Load() {
		abandonConnections()
	}
	return cmp.Or(network.Escaped(), err)
}

// emptyPools drops what every sync.Pool holds, which takes two collections.
// Libraries pool timers and channels, and one that crosses into a bubble stalls
// its clock, while one that crosses out of it crashes the process.
func emptyPools() {
	runtime.GC()
	runtime.GC()
}

type bubble struct {
	network  *Network
	id       atomic.Pointer[string] // as in goroutine dumps; nil until it has started
	finished atomic.Bool
}

func (b *bubble) members() []stack.Goroutine { return inBubble(stack.All(), *b.id.Load()) }

func (b *bubble) run(t *testing.T, f func(*Network) error) (err error) {
	defer func() {
		// synctest.Test panics when goroutines remain that nothing can wake.
		if recover() == nil {
			return
		}
		where := Places(b.members())
		if !b.finished.Load() {
			err = fmt.Errorf("deadlock: every goroutine waits and no timer is set.%s", where)
		} else if err == nil {
			err = fmt.Errorf("%w.%s\nEnd them with e.Context() or in e.Cleanup", ErrLeftover, where)
		}
	}()
	synctest.Test(t, func(*testing.T) {
		b.id.Store(new(stack.Current().Bubble))
		err = f(b.network)
		b.network.Close()
		// The clock stops when this function returns, so let sleepers wake and leave first.
		time.Sleep(time.Minute)
		if transport != nil {
			transport.CloseIdleConnections()
		}
		b.finished.Store(true)
	})
	return err
}

func inBubble(all []stack.Goroutine, id string) []stack.Goroutine {
	var members []stack.Goroutine
	for _, g := range all {
		if g.Bubble == id {
			members = append(members, g)
		}
	}
	return members
}

// Goroutines lists the goroutines that share the caller's bubble, or its lack of one.
func Goroutines() []stack.Goroutine {
	all := stack.All()
	return inBubble(all, all[0].Bubble)
}

// Places lists, a line each, where in the user's code the goroutines wait.
func Places(goroutines []stack.Goroutine) string {
	var order []string
	counts := map[string]int{}
	for _, g := range goroutines {
		if f, ok := stack.Users(g.Frames); ok {
			place := fmt.Sprintf("in %s at %s", strings.TrimSuffix(g.State, " (durable)"), f)
			if counts[place]++; counts[place] == 1 {
				order = append(order, place)
			}
		}
	}
	var b strings.Builder
	for _, place := range order[:min(len(order), 5)] {
		fmt.Fprintf(&b, "\n    %d %s", counts[place], place)
	}
	return b.String()
}
