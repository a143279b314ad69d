package metrics

import (
	"math"
	"time"

	"github.com/goodput/goodput/internal/load"
)

const (
	// fewestPaced is the fewest requests that show a trend.
	fewestPaced = 5
	// sureErrors is the standard errors by which a trend must stand out from the scatter of the replies.
	sureErrors = 3
)

// A Pace compares how fast an open loop's requests came with how fast they were answered.
// Each time is the slope of a line through the successful requests, in the order of their
// arrival, so the length of a reply has no part in it. It is zero if there were too few.
type Pace struct {
	Arrival, Answer float64 // seconds from one request to the next
	Backlog         bool    // Answer is above Arrival by more than chance
}

// A pacer fits the lines of a [Pace].
type pacer struct {
	start                      time.Time // of the first request that was added
	origins, firstTokens, ends line
}

func (p *pacer) add(s *load.Sample) {
	if p.origins.n == 0 {
		p.start = s.Origin
	}
	index, origin := float64(s.Index), s.Origin.Sub(p.start)
	first, streamed := s.TTFT()
	if !streamed {
		first = s.Latency()
	}
	p.origins.add(index, origin.Seconds())
	p.firstTokens.add(index, (origin + first).Seconds())
	p.ends.add(index, (origin + s.Latency()).Seconds())
}

// pace goes by first tokens, which replies of different lengths do not scatter,
// unless the ends fall further behind, as they do when a server slows all its streams down.
func (p *pacer) pace() Pace {
	if p.origins.n < fewestPaced || p.origins.xx == 0 {
		return Pace{}
	}
	arrival, answers := p.origins.slope(), &p.firstTokens
	if p.ends.leastSlope() > max(arrival, answers.slope()) {
		answers = &p.ends
	}
	return Pace{Arrival: arrival, Answer: answers.slope(), Backlog: answers.leastSlope() > arrival}
}

// A line is a least-squares fit, kept as running means and sums of products about them.
type line struct{ n, meanX, meanY, xx, xy, yy float64 }

func (l *line) add(x, y float64) {
	dx, dy := x-l.meanX, y-l.meanY
	l.n++
	l.meanX += dx / l.n
	l.meanY += dy / l.n
	// The conversions keep multiplications apart from additions, for the same result on every architecture.
	l.xx += float64(dx * (x - l.meanX))
	l.xy += float64(dx * (y - l.meanY))
	l.yy += float64(dy * (y - l.meanY))
}

func (l *line) slope() float64 { return l.xy / l.xx }

// leastSlope is the lowest slope that the points' scatter leaves plausible.
func (l *line) leastSlope() float64 {
	scatter := max(0, l.yy-float64(l.slope()*l.xy)) / (l.n - 2)
	return l.slope() - float64(sureErrors*math.Sqrt(scatter/l.xx))
}
