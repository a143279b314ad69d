// Package benchassert checks a [benchtest.Result] in the manner of testify's
// assert package: each function reports a failure and returns whether it passed.
package benchassert

import (
	"github.com/stretchr/testify/assert"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/benchtest/internal/check"
)

// TestingT is the part of *testing.T that the assertions use.
type TestingT interface {
	assert.TestingT
	Helper()
}

// AllOK asserts that no request failed, and that some succeeded.
func AllOK(t TestingT, r *benchtest.Result) bool {
	t.Helper()
	return passes(t, r.Err())
}

// Outcomes asserts that the result has exactly these counts. An outcome that is left out counts 0.
func Outcomes(t TestingT, r *benchtest.Result, want map[benchtest.Outcome]int) bool {
	t.Helper()
	return passes(t, check.Outcomes(r, want))
}

// Within asserts that a metric was measured and is no worse than the limit: at
// most that for a time or a cost, at least that for a rate. Times are in seconds.
func Within(t TestingT, r *benchtest.Result, metric string, limit float64) bool {
	t.Helper()
	return passes(t, check.Within(r, metric, limit))
}

// SameAsUpstream asserts that each reply that passed for whole has the text,
// tool calls, finish reason and usage that a mock sent.
func SameAsUpstream(t TestingT, r *benchtest.Result) bool {
	t.Helper()
	return passes(t, check.SameAsUpstream(r))
}

func passes(t TestingT, err error) bool {
	t.Helper()
	return err == nil || assert.Fail(t, err.Error())
}
