// Package benchcmp checks a [benchtest.Result] for gotest.tools' assert.Assert and assert.Check.
//
// Like gotest.tools' own packages, importing it registers the flag -update.
package benchcmp

import (
	"gotest.tools/v3/assert/cmp"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/benchtest/internal/check"
)

// AllOK succeeds if no request failed, and some succeeded.
func AllOK(r *benchtest.Result) cmp.Comparison { return comparison(r.Err()) }

// Outcomes succeeds if the result has exactly these counts. An outcome that is left out counts 0.
func Outcomes(r *benchtest.Result, want map[benchtest.Outcome]int) cmp.Comparison {
	return comparison(check.Outcomes(r, want))
}

// Within succeeds if a metric was measured and is no worse than the limit: at
// most that for a time or a cost, at least that for a rate. Times are in seconds.
func Within(r *benchtest.Result, metric string, limit float64) cmp.Comparison {
	return comparison(check.Within(r, metric, limit))
}

// SameAsUpstream succeeds if each reply that passed for whole has the text,
// tool calls, finish reason and usage that a mock sent.
func SameAsUpstream(r *benchtest.Result) cmp.Comparison { return comparison(check.SameAsUpstream(r)) }

func comparison(err error) cmp.Comparison {
	return func() cmp.Result { return cmp.ResultFromError(err) }
}
