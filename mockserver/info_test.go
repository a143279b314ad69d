package mockserver_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/goodput/goodput/mockserver"
)

func TestOneModel(t *testing.T) {
	simulate(t, mockserver.Config{Models: []string{"a", "org/b"}}, func(t *testing.T, s *mockserver.Server) {
		status, body := request(t, s, http.MethodGet, "/v1/models/org/b", "")
		assert.Equal(t, http.StatusOK, status)
		assert.JSONEq(t, `{"id":"org/b","object":"model","created":946684800,"owned_by":"goodput"}`, body)
		status, body = request(t, s, http.MethodGet, "/v1/models/c", "")
		assert.Equal(t, http.StatusNotFound, status)
		assert.Contains(t, body, "model_not_found")
	})
}

func TestAzureKeyHeader(t *testing.T) {
	simulate(t, mockserver.Config{APIKey: "right"}, func(t *testing.T, s *mockserver.Server) {
		assert.Equal(t, http.StatusOK, ask{header: http.Header{"Api-Key": {"right"}}}.send(s).Status)
		assert.Equal(t, http.StatusUnauthorized, ask{header: http.Header{"Api-Key": {"wrong"}}}.send(s).Status)
	})
}

func TestOnlyRunningRequestsUseTheCache(t *testing.T) {
	simulate(t, mockserver.Config{PrefixCache: 128, TTFT: time.Second}, func(t *testing.T, s *mockserver.Server) {
		var running sync.WaitGroup
		running.Go(func() { ask{prompt: strings.Repeat("word ", 32)}.send(s) })
		time.Sleep(ms)
		_, body := request(t, s, http.MethodGet, "/metrics", "")
		assert.Contains(t, body, `kv_cache_usage_perc{model_name="mock"} 0.25`+"\n")
		running.Wait()
		_, body = request(t, s, http.MethodGet, "/metrics", "")
		assert.Contains(t, body, `kv_cache_usage_perc{model_name="mock"} 0`+"\n")
	})
}
