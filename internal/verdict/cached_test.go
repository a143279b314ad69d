package verdict_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/verdict"
)

func TestCachedTokensThatAreLeftOutCountAsNone(t *testing.T) {
	uncounted := steady(set{ttft: 1, metrics.PromptTokens: 300})
	cached := func(tokens float64) []baseline.Row {
		return steady(set{ttft: 1, metrics.PromptTokens: 300, metrics.CachedTokens: tokens})
	}
	assert.Equal(t, verdict.Pass, verdict.Judge(cached(0), uncounted, verdict.Rules{}).Status)
	assert.Equal(t, []string{metrics.CachedTokens}, regressed(verdict.Judge(cached(289), uncounted, verdict.Rules{})))
	assert.Contains(t, strings.Join(verdict.Judge(uncounted, steady(set{ttft: 1}), verdict.Rules{}).Errors, "\n"), "lost their usage")
}
