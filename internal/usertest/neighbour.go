package usertest

import (
	"context"
	"math/rand/v2"
	"runtime"
	"time"
)

// Neighbour keeps every core and its cache busy until ctx ends. With a burst
// length it works and rests in turn, each for a random time of up to that.
func Neighbour(ctx context.Context, burst time.Duration) {
	start := time.Now()
	for range runtime.NumCPU() {
		go func() {
			memory := make([]uint64, 1<<20)
			lengths := rand.New(rand.NewPCG(1, 1)) // the same on each core, so that their bursts coincide
			next := func() time.Duration { return time.Duration(lengths.Int64N(int64(burst) + 1)) }
			for until, x := start, uint64(1); ctx.Err() == nil; {
				for until = until.Add(next()); ctx.Err() == nil && (burst == 0 || time.Now().Before(until)); {
					for range 10_000 {
						x = x*6364136223846793005 + 1442695040888963407
						memory[x>>44] += x
					}
				}
				until = until.Add(next())
				select {
				case <-ctx.Done():
				case <-time.After(time.Until(until)):
				}
			}
		}()
	}
}
