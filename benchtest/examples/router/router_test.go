package router_test

import (
	"flag"
	"net/http"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"gotest.tools/v3/icmd"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/benchtest/examples/router"
	"github.com/goodput/goodput/internal/usertest"
	"github.com/goodput/goodput/mockserver"
)

// These stand in for pull requests. Try: go test -run SharedPrefixes -round-robin
var (
	roundRobin = flag.Bool("round-robin", false, "route without prefix affinity")
	lookup     = flag.Duration("lookup", 8*time.Millisecond, "how long the router takes to choose")
)

var fleet = benchtest.Handler(func(e *benchtest.Env) http.Handler {
	var backends []*url.URL
	for range 3 {
		up := e.Mock(mockserver.Config{
			TTFT: 20 * time.Millisecond, Prefill: 200 * time.Microsecond, TokenGap: 10 * time.Millisecond,
			Slots: 4, PrefixCache: 6000,
		})
		backends = append(backends, &url.URL{Scheme: "http", Host: up.URL[len("http://"):]})
	}
	policy := router.PrefixAffinity()
	if *roundRobin {
		policy = router.RoundRobin()
	}
	return router.New(func(body []byte, n int) int {
		time.Sleep(*lookup)
		return policy(body, n)
	}, backends...)
})

var production = benchtest.Workload{
	Stream: true, Requests: 120, Rate: 20, Arrivals: benchtest.Poisson,
	Prompts: benchtest.Prompts{
		PrefixTokens: 1500, Groups: 6,
		Tokens: benchtest.Range{Min: 20, Max: 200}, OutputTokens: benchtest.Range{Min: 8, Max: 32},
	},
	SLO: benchtest.SLO{TTFT: 250 * time.Millisecond},
}

func TestSharedPrefixes(t *testing.T) { benchtest.Gate(t, fleet, production) }

func TestBrokenUpstream(t *testing.T) { benchtest.Conform(t, fleet) }

// gateWith runs that gate against its committed baseline, with a change to the router.
func gateWith(t *testing.T, change string) *icmd.Result {
	t.Parallel()
	return icmd.RunCmd(icmd.Command(os.Args[0], "-test.run=^TestSharedPrefixes$", "-test.v", change), icmd.WithEnv(usertest.Environ()...))
}

func TestRoundRobinFailsTheGate(t *testing.T) {
	r := gateWith(t, "-round-robin")
	r.Assert(t, icmd.Expected{ExitCode: 1})
	assert.Regexp(t, `cached-tok/req .* regressed`, r.Stdout())
	assert.Regexp(t, `-ttft-sec .* regressed`, r.Stdout())
}

func TestFasterRouterPassesTheGate(t *testing.T) {
	gateWith(t, "-lookup=3ms").Assert(t, icmd.Expected{Out: "TestSharedPrefixes: improved"})
}
