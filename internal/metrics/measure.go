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
		return search(ctx, w, s, o)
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

func search(ctx context.Context, w load.Workload, s load.Sender, o load.Options) (Summary, error) {
	var last Summary
	trials := map[float64]Summary{}
	driverFailed := false // the lowest rate that failed was more than the driver could offer
	rate, err := load.Search(w.Capacity, func(rate float64) (share float64, err error) {
		last, err = Measure(ctx, w.Trial(rate), s, o)
		trials[rate], share = last, last.Values[GoodShare]
		if share < w.Capacity.Share {
			driverFailed = last.Behind
		}
		return share, err
	})
	if err != nil {
		return last, err
	}
	best := trials[rate]
	best.Values[Capacity] = rate
	if driverFailed && !best.Behind {
		best.Behind = true
		best.Notes = append(best.Notes, "the driver fell behind its schedule just above this rate, so the server's capacity may be higher")
	}
	return best, nil
}
