package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/mockserver"
)

var gw = benchtest.Server(func(e *benchtest.Env) string {
	up := e.Mock(mockserver.Config{TTFT: 80 * time.Millisecond, TokenGap: 12 * time.Millisecond})
	path := filepath.Join(e.TempDir(), "gateway.json")
	if err := os.WriteFile(path, fmt.Appendf(nil, `{"listen": ":8080", "upstream": %q}`, up.URL), 0o600); err != nil {
		panic(err)
	}
	os.Args = []string{"gateway", "-config", path}
	go main()
	return "http://127.0.0.1:8080"
})

func TestStreaming(t *testing.T) {
	benchtest.Gate(t, gw, benchtest.Workload{Stream: true, Concurrency: 8, Requests: 48, MaxTokens: 32})
}

func TestBrokenUpstream(t *testing.T) {
	benchtest.Conform(t, gw, benchtest.LongestStream(10*time.Minute))
}
