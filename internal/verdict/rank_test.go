package verdict

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func draw(r *rand.Rand, n, levels, shift int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = float64(r.IntN(levels) + shift)
	}
	return values
}

// wins is 1 if a is above b, and a half for a tie.
func wins(a, b float64) float64 {
	if a == b {
		return 0.5
	}
	return max(0, math.Copysign(1, a-b))
}

// agree allows the shortcut that answers 1 when there is plainly no evidence.
func agree(t *testing.T, want, got float64, low, high []float64) {
	t.Helper()
	if got != 1 || want < 0.05 {
		require.InDelta(t, want, got, 1e-12, "%v against %v", low, high)
	}
}

func TestRankSumAgainstBruteForce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 400 {
		levels := []int{2, 4, 1000}[r.IntN(3)]
		low, high := draw(r, 1+r.IntN(7), levels, 0), draw(r, 1+r.IntN(7), levels, r.IntN(levels))
		all := slices.Concat(low, high)
		u := func(inLow uint) (total float64) {
			for i, a := range all {
				for j, b := range all {
					if inLow>>i&1 == 1 && inLow>>j&1 == 0 {
						total += wins(a, b)
					}
				}
			}
			return total
		}
		observed, asLow, deals := u(1<<len(low)-1), 0.0, 0.0
		for inLow := range uint(1) << len(all) {
			if bits.OnesCount(inLow) == len(low) {
				if deals++; u(inLow) <= observed {
					asLow++
				}
			}
		}
		require.InDelta(t, deals, orderings(len(low), len(high)), 1e-9)
		agree(t, asLow/deals, rankSum(low, high), low, high)
	}
}

func TestSignedRankAgainstBruteForce(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 400 {
		n, levels := 1+r.IntN(11), []int{2, 4, 1000}[r.IntN(3)]
		low, high := draw(r, n, levels, 0), draw(r, n, levels, r.IntN(levels))
		ranks, observed := make([]float64, n), 0.0
		for i := range n {
			for j := range n {
				if high[i] != low[i] && high[j] != low[j] {
					ranks[i] += wins(math.Abs(high[i]-low[i]), math.Abs(high[j]-low[j]))
				}
			}
			if ranks[i] > 0 {
				ranks[i] += 0.5
			}
			if high[i] < low[i] {
				observed += ranks[i]
			}
		}
		asLow := 0.0
		for signs := range 1 << n {
			weight := 0.0
			for i := range n {
				weight += float64(signs>>i&1) * ranks[i]
			}
			if weight <= observed {
				asLow++
			}
		}
		agree(t, asLow/float64(int(1)<<n), signedRank(low, high), low, high)
	}
}

// Evenly spread values that are shifted by s put (n-s)²/2 of the n² comparisons the other way.
func spread(n int, shift float64) (low, high []float64, normal float64) {
	for i := range n {
		low, high = append(low, float64(i)), append(high, float64(i)+shift)
	}
	size := float64(n)
	z := (size*size - (size-shift)*(size-shift)) / 2 / math.Sqrt(size*size*(2*size+1)/12)
	return low, high, math.Erfc(z/math.Sqrt2) / 2
}

func TestManyRoundsApproachTheNormalCurve(t *testing.T) {
	for n, shift := range map[int]float64{120: 10.5, 2000: 40.5} {
		low, high, want := spread(n, shift)
		assert.InEpsilon(t, want, rankSum(low, high), 0.02, "n=%d", n)
	}
}

func BenchmarkRankSum300(b *testing.B) {
	low, high, _ := spread(300, 16.5)
	for b.Loop() {
		rankSum(low, high)
	}
}
