package engine

import (
	"maps"
	"slices"

	"github.com/goodput/goodput/internal/load"
	"github.com/goodput/goodput/internal/metrics"
)

// A Row is one line of results: a point of a sweep, or a kind of request at that point.
type Row struct {
	Name string // "", "/concurrency=8", "/kind=short", or both of the latter
	metrics.Summary
}

// Rows lists a point's figures, then those of each kind in its mix.
func Rows(point string, s metrics.Summary) []Row {
	rows := []Row{{point, s}}
	for _, kind := range slices.Sorted(maps.Keys(s.Kinds)) {
		rows = append(rows, Row{point + "/kind=" + kind, s.Kinds[kind]})
	}
	return rows
}

// Capacity searches for the workload's capacity, with try measuring one rate.
// It returns the rate, and what try made of it.
func Capacity[Trial any](w load.Workload, try func(rate float64) (Trial, metrics.Summary, error)) (float64, Trial, error) {
	trials := map[float64]Trial{}
	rate, err := load.Search(w.Capacity, func(rate float64) (float64, error) {
		trial, summary, err := try(rate)
		if summary.Values[metrics.GoodShare] >= w.Capacity.Share {
			clear(trials) // only the highest that passed is needed
			trials[rate] = trial
		}
		return summary.Values[metrics.GoodShare], err
	})
	return rate, trials[rate], err
}
