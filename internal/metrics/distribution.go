package metrics

import (
	"math"
	"slices"
	"time"
)

// exactLimit is how many values a distribution keeps before it only counts them in buckets.
const exactLimit = 1 << 18

// A bucket holds the values that share a sign, an exponent and the first 9 bits
// of their mantissa. Its middle is within 2^-10, under 0.1%, of each of them.
const (
	bucketBits = 9
	lowBits    = 52 - bucketBits
)

// A distribution collects times, in nanoseconds. Its count, mean and maximum are always exact.
type distribution struct {
	n             int
	sum, min, max float64
	exact         []float64
	pages         *[1 << 12]*[1 << bucketBits]int // by sign and exponent
}

func (d *distribution) addTime(t time.Duration) { d.add(float64(t)) }

func (d *distribution) add(v float64) {
	if d.n == 0 || v < d.min {
		d.min = v
	}
	if d.n == 0 || v > d.max {
		d.max = v
	}
	d.n++
	d.sum += v
	if d.n <= exactLimit {
		if len(d.exact) == cap(d.exact) { // append would copy more, and its bytes count toward a gate's
			d.exact = append(make([]float64, 0, max(64, 2*len(d.exact))), d.exact...)
		}
		d.exact = append(d.exact, v)
		return
	}
	if d.pages == nil {
		d.pages = new([1 << 12]*[1 << bucketBits]int)
		for _, old := range d.exact {
			d.count(old)
		}
		d.exact = nil
	}
	d.count(v)
}

// ordered maps a float's bits to an integer that sorts as the float does.
func ordered(v float64) uint64 {
	if math.Signbit(v) {
		return ^math.Float64bits(v)
	}
	return math.Float64bits(v) | 1<<63
}

func unordered(key uint64) float64 {
	if key>>63 == 0 {
		return math.Float64frombits(^key)
	}
	return math.Float64frombits(key &^ (1 << 63))
}

func (d *distribution) count(v float64) {
	key := ordered(v)
	page := &d.pages[key>>52]
	if *page == nil {
		*page = new([1 << bucketBits]int)
	}
	(*page)[key>>lowBits%(1<<bucketBits)]++
}

// ranked returns the value that has rank smaller ones before it. The exact values must be sorted.
func (d *distribution) ranked(rank int) float64 {
	if d.pages == nil {
		return d.exact[rank]
	}
	for p, page := range d.pages {
		if page == nil {
			continue
		}
		for b, n := range page {
			if rank -= n; rank < 0 {
				middle := unordered(uint64(p)<<52 | uint64(b)<<lowBits | 1<<(lowBits-1))
				if math.Abs(middle) < 0.5 { // whole nanoseconds: the bucket of 0
					return 0
				}
				return min(max(middle, d.min), d.max)
			}
		}
	}
	return d.max
}

// Percentile interpolates linearly at (n − 1)·q among sorted values, of which there must be some.
func Percentile(sorted []float64, q float64) float64 {
	return interpolate(len(sorted), q, func(rank int) float64 { return sorted[rank] })
}

func interpolate(n int, q float64, ranked func(int) float64) float64 {
	whole, part := math.Modf(float64(float64(n-1) * q))
	low, high := ranked(int(whole)), ranked(min(int(whole)+1, n-1))
	return low + float64((high-low)*part)
}

// report adds the distribution's statistics to a set, in seconds, if it has any values.
func (d *distribution) report(set Set, name string) {
	if d.n == 0 {
		return
	}
	slices.Sort(d.exact)
	for _, p := range []struct {
		stat string
		q    float64
	}{{"p50", 0.5}, {"p90", 0.9}, {"p95", 0.95}, {"p99", 0.99}} {
		set[Stat(p.stat, name)] = interpolate(d.n, p.q, d.ranked) / 1e9
	}
	set[Stat("mean", name)] = d.sum / float64(d.n) / 1e9
	set[Stat("max", name)] = d.max / 1e9
}
