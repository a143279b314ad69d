//go:build linux

package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReport(t *testing.T) {
	results := []result{
		{name: ours, rounds: []figures{{eventRate: 900}, {eventRate: 100}, {eventRate: 400}}},
		{name: aimock, missing: "llmock"},
		{name: floor, rounds: []figures{{eventRate: 1000}, {eventRate: 200}, {eventRate: 500}}},
	}
	targets := []target{
		{eventRate, ours, aimock, atLeast, 5},
		{eventRate, ours, floor, atLeast, 0.8},
		{eventRate, ours, floor, atMost, 0.8},
		{eventRate, ours, "", under, 400},
	}
	var out strings.Builder
	assert.False(t, report(&out, results, targets))
	assert.Equal(t, `  goodput  400 events/s (100 to 900)
  aimock   missing: llmock is not on PATH
  floor    500 events/s (200 to 1000)
  missing  goodput / aimock, events/s  no llmock  want at least 5×
  met      goodput / floor, events/s   0.8×       want at least 0.8×
  met      goodput / floor, events/s   0.8×       want at most 0.8×
  MISSED   goodput, events/s           400        want under 400
`, out.String())
	assert.True(t, report(&out, results, targets[:3]))
}

func TestEveryRowRuns(t *testing.T) {
	if os.Getenv("GOODPUT_LONG") == "" {
		t.Skip("set GOODPUT_LONG=1 to run it")
	}
	// Turns this short may miss their targets, so the exit status says nothing.
	out, _ := exec.CommandContext(t.Context(), "go", "run", ".", "-rounds", "1", "-duration", "100ms", "-requests", "1000").CombinedOutput()
	require.NotContains(t, string(out), "FAILED")
	targets := 0
	for _, r := range rows {
		assert.Contains(t, string(out), "\n"+r.name+": ")
		targets += len(r.targets)
	}
	assert.Equal(t, targets, strings.Count(string(out), "  want "), string(out))
}
