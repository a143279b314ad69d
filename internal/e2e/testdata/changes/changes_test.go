package changes

import (
	"bytes"
	"encoding/json"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/mockserver"
)

var (
	closedLoop = benchtest.Workload{Stream: true, Concurrency: 16, Requests: 200, MaxTokens: 4}
	openLoop   = benchtest.Workload{Stream: true, Rate: 30, Arrivals: benchtest.Poisson, Requests: 200, MaxTokens: 4}
	few        = benchtest.Workload{Stream: true, Concurrency: 4, Requests: 16, MaxTokens: 16}
	// Its waits vary by seconds, and any change reshuffles them.
	queue = mockserver.Config{TTFT: 400 * time.Millisecond, TokenGap: 30 * time.Millisecond, Jitter: 0.5, Slots: 14}
)

func sleepIf(rare bool) {
	if rare {
		time.Sleep(time.Second)
	}
}

var (
	rareStart = relay{admit: func(_ *http.Request, body []byte) { sleepIf(crc32.ChecksumIEEE(body)%200 == 0) }}
	rareStall = relay{event: func(n int, payload string) string {
		sleepIf(n == 3 && crc32.ChecksumIEEE([]byte(payload))%200 == 0)
		return payload
	}}
)

func TestRareWait(t *testing.T) {
	random := relay{admit: func(*http.Request, []byte) { sleepIf(rand.IntN(200) == 0) }}
	plain := closedLoop
	plain.Stream = false
	for name, c := range map[string]struct {
		target   benchtest.Target
		workload benchtest.Workload
	}{
		"start-closed": {after(rareStart, queue), closedLoop},
		"start-open":   {after(rareStart, queue), openLoop},
		"stall-closed": {after(rareStall, queue), closedLoop},
		"stall-open":   {after(rareStall, queue), openLoop},
		"random":       {after(random, usualMock), closedLoop},
		"rewritten":    {after(rareStart, usualMock).RewritesText(), closedLoop},
		"plain":        {after(relay{plain: func(body []byte) []byte { sleepIf(crc32.ChecksumIEEE(body)%200 == 0); return body }}, queue), plain},
	} {
		t.Run(name, func(t *testing.T) { benchtest.Gate(t, c.target, c.workload) })
	}
}

func TestFasterBeforeAQueue(t *testing.T) {
	pause := map[bool]time.Duration{false: 5 * time.Millisecond}[changed]
	for name, g := range map[string]relay{
		"start": {admit: func(*http.Request, []byte) { time.Sleep(pause) }},
		"end": {event: func(_ int, payload string) string {
			if payload == "[DONE]" {
				time.Sleep(pause)
			}
			return payload
		}},
	} {
		t.Run(name+"-closed", func(t *testing.T) { benchtest.Gate(t, g.target(queue), closedLoop) })
		t.Run(name+"-open", func(t *testing.T) { benchtest.Gate(t, g.target(queue), openLoop) })
	}
}

func TestRandomByItself(t *testing.T) {
	benchtest.Gate(t, relay{admit: func(*http.Request, []byte) {
		time.Sleep(time.Duration(rand.ExpFloat64() * float64(20*time.Millisecond)))
		sleepIf(rand.IntN(100) == 0)
	}}.target(usualMock), closedLoop)
}

func TestColdReplies(t *testing.T) {
	var streams atomic.Int64
	benchtest.Gate(t, after(relay{event: func(n int, payload string) string {
		if n == 5 && streams.Add(1) <= 2 {
			return strings.Replace(payload, `"content":"`, `"content":"#`, 1)
		}
		return payload
	}}, usualMock), few)
}

func TestRewriterDropsText(t *testing.T) {
	benchtest.Gate(t, after(relay{event: func(n int, payload string) string {
		if n > 4 && strings.Contains(payload, `"content":" `) {
			return ""
		}
		return payload
	}}, usualMock).RewritesText(), few)
}

func TestSettings(t *testing.T) {
	w := few
	w.Extra = `{"temperature":0,"stop":["END","STOP"],"seed":9007199254740993,"response_format":{"type":"text"}}`
	for name, change := range map[string]func(object){
		"dropped": func(req object) { delete(req, "temperature") },
		"cut":     func(req object) { req["stop"] = []string{"END"} },
		"rounded": func(req object) { req["seed"] = float64(1 << 53) },
		"respelled": func(req object) {
			req["temperature"], req["user"], req["max_completion_tokens"] = json.Number("0.0"), "shop", req["max_tokens"]
			delete(req, "max_tokens")
		},
	} {
		t.Run(name, func(t *testing.T) {
			benchtest.Gate(t, after(relay{request: change}, usualMock), w, benchtest.Ignore("*"), benchtest.Tolerance("lost-settings/req", 0))
		})
	}
	t.Run("rewritten", func(t *testing.T) {
		benchtest.Gate(t, after(relay{admit: func(r *http.Request, _ []byte) { r.Header.Del("X-Request-Id") }, request: func(req object) { delete(req, "stop") }}, usualMock).RewritesText(), w)
	})
}

func TestHealthProbe(t *testing.T) {
	benchtest.Gate(t, after(relay{start: func(e *benchtest.Env, upstream string) {
		go func() {
			for range time.Tick(time.Second) {
				if resp, err := http.Get(upstream + "/health"); err == nil {
					io.Copy(io.Discard, resp.Body)
					resp.Body.Close()
				}
			}
		}()
	}}, usualMock), closedLoop)
}

// limited lets so many requests in at a time.
func limited(before, now int, cfg mockserver.Config) benchtest.Target {
	return benchtest.Handler(func(e *benchtest.Env) http.Handler {
		inner, slots := relay{}.handler(e.Mock(cfg).URL), make(chan struct{}, map[bool]int{false: before, true: now}[changed])
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			slots <- struct{}{}
			defer func() { <-slots }()
			inner.ServeHTTP(w, r)
		})
	})
}

func TestLimitLifted(t *testing.T) {
	w := openLoop
	w.Requests, w.MaxTokens = 64, 8
	benchtest.Gate(t, limited(4, 64, usualMock), w)
}

func TestQueueMoved(t *testing.T) {
	cfg := usualMock
	cfg.Slots = 4
	benchtest.Gate(t, limited(64, 4, cfg), closedLoop)
}

func TestReplyCache(t *testing.T) {
	w := few
	w.Prompts.Text = "the same question"
	benchtest.Gate(t, benchtest.Handler(func(e *benchtest.Env) http.Handler {
		inner := relay{}.handler(e.Mock(usualMock).URL)
		var replies sync.Map
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			if !changed {
				inner.ServeHTTP(w, r)
				return
			}
			reply, hit := replies.Load(string(body))
			if !hit {
				kept := httptest.NewRecorder()
				inner.ServeHTTP(kept, r)
				reply, _ = replies.LoadOrStore(string(body), kept.Body.Bytes())
			}
			w.Write(reply.([]byte))
		})
	}), w)
}
