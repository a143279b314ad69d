// Package shop is a user's gateway. A word in variant.txt stands for each pull request.
package shop

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"
)

var (
	sink     []byte
	spins    uint64
	haystack [16 << 10]byte
)

// New returns the gateway.
func New(upstream, variant string) http.Handler {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if variant == "private" {
		transport = new(http.Transport)
	}
	transport.MaxIdleConnsPerHost = 100
	var mu sync.Mutex
	var kept [][]byte
	large, requestCount := new([2500][]byte), 0
	expiring := map[*http.Request][]byte{}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch variant {
		case "panic":
			var counts map[string]int
			counts["requests"]++
		case "crash":
			go panic("in a goroutine")
		case "refuse":
			http.Error(w, "out of stock", http.StatusServiceUnavailable)
			return
		case "flaky":
			if id := r.Header.Get("X-Request-Id"); id[len(id)-1] == 'a' {
				http.Error(w, "out of stock", http.StatusServiceUnavailable)
				return
			}
		case "mutex":
			mu.Lock()
			time.Sleep(time.Millisecond)
			mu.Unlock()
		case "one at a time":
			mu.Lock()
			defer mu.Unlock()
		case "sleep":
			time.Sleep(5 * time.Millisecond)
		case "creep 1", "creep 2":
			time.Sleep(time.Duration(variant[6]-'0') * 700 * time.Microsecond)
		case "crawl":
			time.Sleep(300 * time.Millisecond)
		case "spin":
			burn()
		case "rescan":
			bytes.Contains(haystack[:], []byte("needle"))
		case "count":
			count(300)
		case "random":
			count(rand.IntN(5000))
		case "hoard", "ring":
			if kept = append(kept, body); variant == "ring" && len(kept) > 300 {
				kept = append(kept[:0], kept[1:]...)
			}
		case "large ring", "large ring and hoard":
			large[requestCount%len(large)] = body
			if requestCount++; variant != "large ring" {
				kept = append(kept, bytes.Clone(body))
			}
		case "expiring":
			expiring[r] = body
			time.AfterFunc(30*time.Minute, func() { delete(expiring, r) })
		}
		if variant != "faster" {
			time.Sleep(3 * time.Millisecond)
		}
		req, _ := http.NewRequestWithContext(r.Context(), r.Method, upstream+r.URL.Path, bytes.NewReader(body))
		resp, err := transport.RoundTrip(req)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer resp.Body.Close()
		relay(w, resp, variant)
	})
}

func burn() {
	for i := range uint64(3_000_000) {
		spins = spins*31 + i
	}
}

func count(n int) {
	for i := range n {
		spins += uint64(i) * 3
	}
}

func relay(w http.ResponseWriter, resp *http.Response, variant string) {
	w.Header().Set("Content-Type", resp.Header.Get("Content-Type"))
	w.WriteHeader(resp.StatusCode)
	lines := bufio.NewReader(resp.Body)
	for {
		line, err := lines.ReadSlice('\n')
		if variant == "shout" {
			line = bytes.Replace(line, []byte(`"content":" `), []byte(`"content":"!`), 1)
		}
		if variant == "validate" {
			json.Valid(bytes.TrimPrefix(line, []byte("data: ")))
		}
		_, _ = w.Write(line)
		if len(line) == 1 && variant == "alloc" {
			sink = make([]byte, 16)
		}
		if len(line) == 1 && variant != "no-flush" {
			w.(http.Flusher).Flush()
		}
		if err != nil {
			return
		}
	}
}

// Sum is what an ordinary benchmark measures.
func Sum(variant string) {
	sink = make([]byte, 64)
	if variant == "alloc" {
		sink = make([]byte, 16)
	}
}
