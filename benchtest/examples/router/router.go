// Package router spreads requests over a fleet so that those with the same
// system prompt meet the same prefix cache. Its tests show how to gate a
// routing policy on a workload that looks like production.
package router

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
)

// A Policy picks one of n backends for a request's body.
type Policy func(body []byte, n int) int

// PrefixAffinity sends requests that begin alike to one backend, and deals new beginnings out in turn.
func PrefixAffinity() Policy {
	const prefixBytes, remembered = 512, 10_000
	var mu sync.Mutex
	homes := map[string]int{}
	return func(body []byte, n int) int {
		var request struct{ Messages [1]struct{ Content string } }
		_ = json.Unmarshal(body, &request) // a backend will refuse what is malformed
		first := request.Messages[0].Content
		prefix := first[:min(len(first), prefixBytes)]
		mu.Lock()
		defer mu.Unlock()
		home, known := homes[prefix]
		if !known {
			if len(homes) == remembered {
				clear(homes)
			}
			home = len(homes)
			homes[strings.Clone(prefix)] = home
		}
		return home % n
	}
}

// RoundRobin takes the backends in turn.
func RoundRobin() Policy {
	var next atomic.Uint32
	return func(_ []byte, n int) int { return int(next.Add(1) % uint32(n)) }
}

// New returns a router over the backends' origins.
func New(pick Policy, backends ...*url.URL) http.Handler {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 1024, 256
	var proxies []*httputil.ReverseProxy
	for _, backend := range backends {
		proxies = append(proxies, &httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(backend) }})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 32<<20))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxies[pick(body, len(proxies))].ServeHTTP(w, r)
	})
}
