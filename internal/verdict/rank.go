package verdict

import (
	"math"
	"slices"
	"sort"
)

// exactUpTo bounds the values in an exact rank-sum test, whose cost grows with
// their cube. Past it the normal curve stands in.
const exactUpTo = 1000

// rankSum is the one-sided Wilcoxon-Mann-Whitney test: the chance that, if the
// values were dealt to the two sides at random, low's ranks would sum to no
// more than they do. Where low does not rank lower, it returns 1 without counting.
func rankSum(low, high []float64) float64 {
	all := slices.Concat(low, high)
	slices.Sort(all)
	n, total := len(low), len(all)
	observed := 0
	for _, v := range low {
		observed += rank(all, v)
	}
	mean := n * (total + 1)
	if observed >= mean {
		return 1
	}
	prefix := make([]int, total+1) // sums of the lowest ranks
	squares := 0.0
	for i, v := range all {
		r := rank(all, v)
		prefix[i+1] = prefix[i] + r
		squares += float64(r-total-1) * float64(r-total-1)
	}
	if total > exactUpTo {
		variance := squares * float64(n) * float64(total-n) / float64(total) / float64(total-1)
		return math.Erfc(float64(mean-observed-1)/math.Sqrt(2*variance)) / 2
	}

	// Without ties every doubled rank is even, and halving them halves the work.
	if !slices.ContainsFunc(prefix, func(sum int) bool { return sum%2 != 0 }) {
		for i := range prefix {
			prefix[i] /= 2
		}
		observed /= 2
	}

	// Deal the values in rising order. dealt[k] is the distribution of low's sum when it has k of them.
	dealt := make([]distribution, n+1)
	dealt[0].p = []float64{1}
	var spare distribution
	for i := range total {
		left := float64(total - i)
		for k := min(n, i+1); k >= max(0, n-(total-i-1)); k-- {
			var taken distribution
			if k > 0 {
				taken = dealt[k-1]
			}
			taken.first += prefix[i+1] - prefix[i]
			toCome := prefix[i+1+n-k] - prefix[i+1] // at the least
			spare.mix(dealt[k], 1-float64(n-k)/left, taken, float64(n-k+1)/left, observed-toCome)
			dealt[k], spare = spare, dealt[k]
		}
	}
	return sum(dealt[n].p)
}

// signedRank is the one-sided Wilcoxon signed-rank test on pairs: the chance
// that, if each pair's order were tossed for, those in which low is the higher
// would weigh no more than they do. Equal pairs carry no weight.
func signedRank(low, high []float64) float64 {
	var sizes, contrary []float64
	for k := range low {
		d := high[k] - low[k]
		if d != 0 {
			sizes = append(sizes, math.Abs(d))
		}
		if d < 0 {
			contrary = append(contrary, -d)
		}
	}
	slices.Sort(sizes)
	observed := 0
	for _, v := range contrary {
		observed += rank(sizes, v)
	}
	if 2*observed >= len(sizes)*(len(sizes)+1) {
		return 1
	}
	d := distribution{p: []float64{1}}
	var spare distribution
	for _, v := range sizes {
		spare.mix(d, 0.5, distribution{d.first + rank(sizes, v), d.p}, 0.5, observed)
		d, spare = spare, d
	}
	return sum(d.p)
}

// rank is twice the mean rank of v among the sorted values, which is whole even for ties.
func rank(sorted []float64, v float64) int {
	below := sort.SearchFloat64s(sorted, v)
	through := sort.Search(len(sorted), func(i int) bool { return sorted[i] > v })
	return below + 1 + through
}

// A distribution gives the chances of the sums first, first+1, and so on.
type distribution struct {
	first int
	p     []float64
}

// mix sets d to the weighted sum of a and b, without the sums past most. It
// also drops tails too thin to show in a p-value, which keeps hundreds of rounds quick.
func (d *distribution) mix(a distribution, wa float64, b distribution, wb float64, most int) {
	const negligible = 1e-14
	first, last := math.MaxInt32, -1
	parts := [...]distribution{a, b}
	for _, part := range parts {
		if len(part.p) > 0 {
			first, last = min(first, part.first), max(last, part.first+len(part.p)-1)
		}
	}
	size := max(0, min(last, most)-first+1)
	p := slices.Grow(d.p[:0], size)[:size]
	clear(p)
	for i, weight := range [...]float64{wa, wb} {
		if at := parts[i].first - first; len(parts[i].p) > 0 && at < size {
			into := p[at:]
			for s, chance := range parts[i].p[:min(len(parts[i].p), len(into))] {
				into[s] += weight * chance
			}
		}
	}
	for len(p) > 0 && p[len(p)-1] < negligible {
		p = p[:len(p)-1]
	}
	thin := max(0, slices.IndexFunc(p, func(chance float64) bool { return chance >= negligible }))
	d.first, d.p = first+thin, slices.Delete(p, 0, thin)
}

// orderings counts the ways to deal n+m values into sides of n and m.
func orderings(n, m int) float64 {
	ways := 1.0
	for i := range min(n, m) {
		ways = ways * float64(n+m-i) / float64(i+1)
	}
	return ways
}
