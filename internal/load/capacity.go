package load

import (
	"cmp"
	"fmt"
	"math"
)

// searchPrecision is well inside a gate's tolerance of 1%.
const searchPrecision = 1.0025

func (c Capacity) bounds() (low, high float64) { return cmp.Or(c.Min, 1), cmp.Or(c.Max, 100_000) }

// Trial returns the workload that a capacity search runs at one rate.
func (w Workload) Trial(rate float64) Workload {
	w.Capacity, w.Rate = Capacity{}, rate
	return w
}

// Search returns the highest rate at which try reports a share of at least
// c.Share, to within 0.25%. It doubles the rate from c.Min until a trial falls
// short, then bisects; the last trial that passed is the one at the result.
//
// It is an error if the lowest rate fails or the highest passes, since the
// capacity is then unknown.
func Search(c Capacity, try func(rate float64) (share float64, err error)) (float64, error) {
	rate, limit := c.bounds()
	passed, failed := 0.0, math.Inf(1)
	for failed > passed*searchPrecision {
		share, err := try(rate)
		switch {
		case err != nil:
			return 0, err
		case share >= c.Share && rate == limit:
			return 0, fmt.Errorf("the SLO is still met at %g requests/s, the search's highest rate: raise it, or send more requests in each trial", rate)
		case share >= c.Share:
			passed = rate
		case passed == 0:
			return 0, fmt.Errorf("only %.1f%% of requests meet the SLO at %g requests/s, the search's lowest rate; %g%% must", 100*share, rate, 100*c.Share)
		default:
			failed = rate
		}
		if rate = math.Sqrt(passed * failed); math.IsInf(failed, 1) {
			rate = min(2*passed, limit)
		}
	}
	return passed, nil
}
