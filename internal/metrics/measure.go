package metrics

import (
	"context"

	"github.com/goodput/goodput/internal/load"
)

// Measure runs one point of a workload and summarizes it. For a capacity search
// the summary is that of the best trial, with the [Capacity] metric added.
//
// With an error it returns what the run or the last trial had measured by then.
// The sink in o, if any, sees the samples of every trial.
func Measure(ctx context.Context, w load.Workload, s load.Sender, o load.Options) (Summary, error) {
	if w.Capacity.Share > 0 {
		best, err := SearchCapacity(w.Capacity, func(rate float64) (*Summary, error) {
			trial, err := Measure(ctx, w.Trial(rate), s, o)
			return &trial, err
		}, func(trial *Summary) *Summary { return trial })
		return *best, err
	}
	c := NewCollector(w)
	also := o.Sink
	o.Sink = func(sample *load.Sample) {
		c.Add(sample)
		if also != nil {
			also(sample)
		}
	}
	err := load.Run(ctx, w, s, o)
	return c.Summary(), err
}

// SearchCapacity searches for the workload's capacity, with try measuring one
// rate and returning its trial, of which summary gives the figures. It returns
// the trial at the rate found, with the [Capacity] metric added, or with an
// error the last one.
func SearchCapacity[Trial any](c load.Capacity, try func(rate float64) (Trial, error), summary func(Trial) *Summary) (Trial, error) {
	var last, best Trial
	driverFailed := false // the lowest rate that failed was more than the driver could offer
	rate, err := load.Search(c, func(rate float64) (share float64, err error) {
		if last, err = try(rate); err != nil {
			return 0, err
		}
		if share = summary(last).Values[GoodShare]; share >= c.Share {
			best = last
		} else {
			driverFailed = summary(last).Behind
		}
		return share, nil
	})
	if err != nil {
		return last, err
	}
	s := summary(best)
	s.Values[Capacity] = rate
	if driverFailed && !s.Behind {
		s.Behind = true
		s.Notes = append(s.Notes, "the driver fell behind its schedule just above this rate, so the server's capacity may be higher")
	}
	return best, nil
}
