package e2e_test

import (
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/internal/usertest"
	"github.com/goodput/goodput/mockserver"
)

// alone gives a shop's wall-clock gates a lock of their own, and a deadline too
// near for them to wait for a quiet machine, which other tests keep busy.
func alone(t *testing.T, settings ...string) []string {
	return append(settings, "TMPDIR="+t.TempDir(), "-test.timeout=30s")
}

func TestWallClockBaselinesBelongToTestbeds(t *testing.T) {
	s := newShop(t)
	s.fails(s.test("TestWallClock", alone(t)...), "there is no baseline at baselines/TestWallClock@")
	s.record("TestWallClock", alone(t, "GOODPUT_TESTBED=lab")...)
	s.passes(s.test("TestWallClock", alone(t)...), `no baseline for the testbed .*only for \["lab"\]`, "--- SKIP")
	s.fails(s.test("TestWallClock", alone(t, "CI=true")...), "no baseline for the testbed")
	s.fails(s.test("TestWallClock", alone(t, "GOODPUT_STRICT=1")...), "GOODPUT_STRICT is set")
	s.passes(s.test("TestWallClock", "-test.short", "GOODPUT_TESTBED=lab"), "does not run under -short", "--- SKIP")
}

func TestWallClockGateCatchesASlowdown(t *testing.T) {
	usertest.Long(t)
	s := newShop(t)
	s.record("TestWallClock", alone(t, "GOODPUT_TESTBED=lab")...)
	s.change("crawl")
	s.fails(s.test("TestWallClock", alone(t, "GOODPUT_TESTBED=lab")...), "p50-ttft-sec .* regressed")
}

func TestWallClockCapacityWithAllowedFailures(t *testing.T) {
	usertest.Long(t)
	s := newShop(t)
	s.record("TestWallCapacity")
	s.passes(s.test("TestWallCapacity"), "TestWallCapacity: pass")
}

func TestRunningServer(t *testing.T) {
	const key = "sk-do-not-show-0123456789"
	s := newShop(t)
	s.passes(s.test("TestServer"), "SHOP_URL is not set", "--- SKIP")
	s.fails(s.test("TestServer", "GOODPUT_STRICT=1"), "SHOP_URL is not set")

	good := mockserver.Start(t, mockserver.Config{APIKey: key, Models: []string{"served"}})
	echo := mockserver.Start(t, mockserver.Config{Faults: []mockserver.Fault{{Kind: mockserver.StatusJSON, Status: 401, Message: "bad key " + key}}})
	at := func(server *mockserver.Server, more ...string) []string {
		return alone(t, append(more, "SHOP_URL="+server.BaseURL()+"/chat/completions?api-key="+key, "SHOP_KEY="+key, "GOODPUT_OUT=out")...)
	}
	s.record("TestServer", at(good)...)
	s.passes(s.test("TestServer", at(good)...), "TestServer: pass", "the server's model is served")
	prompts := map[string]bool{}
	for _, x := range good.Journal() {
		prompts[x.Prompt()] = true
		assert.Equal(t, "served", x.Model)
	}
	assert.Len(t, prompts, len(good.Journal()), "fresh text in each round and run")

	other := mockserver.Start(t, mockserver.Config{APIKey: key, Models: []string{"smaller"}})
	s.fails(s.test("TestServer", at(other)...), "Server.Model was served and is now smaller")

	r := s.test("TestServer", at(echo)...)
	s.fails(r, "401.*bad key")
	assert.NotContains(t, r.Combined(), key)
	require.NoError(t, fs.WalkDir(os.DirFS(s.dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			assert.NotContains(t, s.read(path), key, path)
			assert.NotContains(t, s.read(path), good.URL, path)
		}
		return err
	}))
}

func TestRunAgainstAServerIsNotCached(t *testing.T) {
	s := newShop(t)
	server := mockserver.Start(t, mockserver.Config{Faults: []mockserver.Fault{{Kind: mockserver.Cut, After: 1, Requests: []int{2}}}})
	goTest := []string{"SHOP_URL=" + server.BaseURL() + "/chat/completions", "go", "test", "-vet=off", "-run", "^TestServerOnce$", "./..."}
	s.passes(s.run(goTest...))
	s.fails(s.run(goTest...), "1 incomplete_stream")
}
