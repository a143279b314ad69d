package adopt_test

import (
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/internal/child"
	"github.com/goodput/goodput/internal/usertest"
	"github.com/goodput/goodput/mockserver"
)

var (
	model   = mockserver.Config{TTFT: 80 * time.Millisecond, TokenGap: 12 * time.Millisecond}
	streams = benchtest.Workload{Stream: true, Concurrency: 8, Requests: 64, MaxTokens: 32}
)

// fails runs a test that must fail in a process of its own, and matches and returns what it printed.
func fails(t *testing.T, test func(*testing.T), patterns ...string) string {
	t.Helper()
	if os.Getenv("ADOPT_FAILING") != "" {
		test(t)
		t.SkipNow() // a test that has failed stays so
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+child.Pattern(t.Name()), "-test.timeout=2m")
	cmd.Env = usertest.Environ("ADOPT_FAILING=1")
	out, err := cmd.CombinedOutput()
	require.EqualError(t, err, "exit status 1", "%s", out)
	for _, pattern := range patterns {
		require.Regexp(t, pattern, string(out))
	}
	return string(out)
}

// failsOnly expects the target to fail these checks of Conform, and no others.
func failsOnly(t *testing.T, target benchtest.Target, checks []string, patterns ...string) {
	t.Helper()
	out := fails(t, func(t *testing.T) { benchtest.Conform(t, target) }, patterns...)
	var failed []string
	for _, match := range regexp.MustCompile(`--- FAIL: `+regexp.QuoteMeta(t.Name())+`/(\S+)`).FindAllStringSubmatch(out, -1) {
		failed = append(failed, match[1])
	}
	require.ElementsMatch(t, checks, failed, out)
}

// works gates the target and runs Conform on it.
func works(t *testing.T, target benchtest.Target, options ...benchtest.ConformOption) {
	t.Run("gate", func(t *testing.T) { benchtest.Gate(t, target, streams) })
	t.Run("conform", func(t *testing.T) { benchtest.Conform(t, target, options...) })
}
