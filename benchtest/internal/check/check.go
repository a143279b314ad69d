// Package check holds the checks behind benchassert and benchcmp. Each returns
// nil, or an error that shows every mismatch.
package check

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/internal/metrics"
)

// Outcomes checks that the result has exactly these counts.
func Outcomes(r *benchtest.Result, want map[benchtest.Outcome]int) error {
	either := maps.Collect(maps.All(want))
	maps.Copy(either, r.Outcomes)
	var errs []error
	for _, outcome := range slices.Sorted(maps.Keys(either)) {
		if got := r.Outcomes[outcome]; got != want[outcome] {
			text := fmt.Sprintf("%s: got %d, want %d", outcome, got, want[outcome])
			if i := slices.IndexFunc(r.Requests, func(q benchtest.Request) bool { return q.Outcome == outcome && q.Message != "" }); i >= 0 {
				text += " (" + r.Requests[i].Message + ")"
			}
			errs = append(errs, errors.New(text))
		}
	}
	return errors.Join(errs...)
}

// Within checks that a metric was measured and is no worse than the limit.
func Within(r *benchtest.Result, metric string, limit float64) error {
	if err := cmp.Or(metrics.Check(metric), metrics.CheckLimit(metric, limit)); err != nil {
		return err
	}
	def, _ := metrics.Lookup(metric)
	switch got, measured := r.Metrics[metric]; {
	case !measured && r.Metrics == nil && len(r.Parts) > 0:
		return fmt.Errorf("a sweep has %s only in its Parts: %s", metric, strings.Join(slices.Sorted(maps.Keys(r.Parts)), ", "))
	case !measured:
		return errors.Join(fmt.Errorf("%s was not measured", metric), r.Err())
	case def.Higher && !(got >= limit):
		return fmt.Errorf("%s is %g, under the limit of %g", metric, got, limit)
	case !def.Higher && !(got <= limit):
		return fmt.Errorf("%s is %g, over the limit of %g", metric, got, limit)
	}
	return nil
}

// SameAsUpstream checks that each reply that passed for whole means what a mock sent.
func SameAsUpstream(r *benchtest.Result) error {
	const most = 5
	var errs []error
	compared := 0
	for i, q := range r.Requests {
		if q.Compared {
			compared++
		}
		if q.Mismatch != "" {
			errs = append(errs, fmt.Errorf("request %d: %s", i, q.Mismatch))
		}
	}
	switch {
	case len(errs) > most:
		errs = append(errs[:most], fmt.Errorf("and %d more", len(errs)-most))
	case len(errs) == 0 && compared == 0:
		return errors.New("nothing was compared: that takes a successful request, a mock from the Env, and a target without RewritesText")
	}
	return errors.Join(errs...)
}
