package mockserver

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

type serverInfo struct {
	Model         string  `json:"model"`
	Version       string  `json:"version"`
	WarmupLatency float64 `json:"warmup_latency_ms"`
}

type modelList struct {
	Object string        `json:"object"`
	Data   []listedModel `json:"data"`
}

type listedModel struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
}

// serveInfo answers the routes that describe the mock. They take no slot, meet
// no fault and stay out of the journal.
func (m *Mock) serveInfo(w http.ResponseWriter, r *http.Request) {
	path := r.URL.Path
	if id, ok := strings.CutPrefix(path, "/timings/"); ok {
		m.serveTimings(w, r, id)
		return
	}
	if m.serveTapedInfo(w, r) {
		return
	}
	models := m.cfg.Models
	if len(models) == 0 {
		models = []string{defaultModel}
	}
	_, asked, _ := strings.Cut(path, "/models/") // a model's name may have slashes
	switch {
	case strings.HasSuffix(path, "/health"):
		status, word := http.StatusOK, "ok"
		if m.starting() {
			status, word = http.StatusServiceUnavailable, "starting"
		}
		writeJSON(w, status, map[string]string{"status": word})
	case strings.HasSuffix(path, "/info"):
		writeJSON(w, http.StatusOK, serverInfo{models[0], m.cfg.Version, milliseconds(m.cfg.TTFT)})
	case strings.HasSuffix(path, "/models"):
		list := modelList{Object: "list"}
		for _, name := range models {
			list.Data = append(list.Data, m.describe(name))
		}
		writeJSON(w, http.StatusOK, list)
	case strings.HasSuffix(path, "/metrics"):
		m.serveMetrics(w, models[0])
	case asked == "":
		m.refuseInfo(w, r, noRoute(r))
	case len(m.cfg.Models) == 0 || slices.Contains(models, asked):
		writeJSON(w, http.StatusOK, m.describe(asked))
	default:
		m.refuseInfo(w, r, m.noModel(asked))
	}
}

func (m *Mock) describe(model string) listedModel {
	return listedModel{model, "model", m.born.Unix(), "goodput"}
}

func (m *Mock) refuseInfo(w http.ResponseWriter, r *http.Request, why *refusal) {
	x := m.newCall(w, r)
	defer m.recycle(x)
	putOpenAIError(x, why)
	writeJSON(w, why.status, json.RawMessage(x.buf))
}

func (m *Mock) serveTimings(w http.ResponseWriter, r *http.Request, id string) {
	e := m.journal.find(id)
	if e == nil {
		m.refuseInfo(w, r, &refusal{status: http.StatusNotFound, message: fmt.Sprintf("no request in the journal has the X-Request-Id %.100q", id)})
		return
	}
	times := []int64{}
	x := e.exchange()
	if !x.Whole && x.Finish == "" && x.Fault != "" && !x.ClientLeft {
		w.Header().Set("X-Broken-Off", string(x.Fault)) // so that a client's silence about it is not taken for success
	}
	for _, s := range x.Sent {
		for len(times) < s.Tokens {
			times = append(times, s.At.UnixNano())
		}
	}
	writeJSON(w, http.StatusOK, times)
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// serveMetrics writes Prometheus text under vLLM's names.
func (m *Mock) serveMetrics(w http.ResponseWriter, model string) {
	running, waiting := m.engine.load()
	inUse := 0.0
	if m.cfg.PrefixCache > 0 {
		inUse = min(1, float64(m.held.Load())/float64(m.cfg.PrefixCache))
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	for _, s := range []struct {
		name, kind, help string
		value            float64
	}{
		{"num_requests_running", "gauge", "Requests that hold a slot.", float64(running)},
		{"num_requests_waiting", "gauge", "Requests in the queue.", float64(waiting)},
		{"kv_cache_usage_perc", "gauge", "Share of the cache that running requests hold, from 0 to 1.", inUse},
		{"gpu_cache_usage_perc", "gauge", "The older name of kv_cache_usage_perc.", inUse},
		{"prefix_cache_queries_total", "counter", "Prompt tokens looked up.", float64(m.prompted.Load())},
		{"prefix_cache_hits_total", "counter", "Prompt tokens found cached.", float64(m.cacheHits.Load())},
		{"prompt_tokens_total", "counter", "Prompt tokens of admitted requests.", float64(m.prompted.Load())},
		{"generation_tokens_total", "counter", "Tokens sent in replies that have ended.", float64(m.generation.Load())},
	} {
		fmt.Fprintf(w, "# HELP vllm:%[1]s %[2]s\n# TYPE vllm:%[1]s %[3]s\nvllm:%[1]s{model_name=\"%[4]s\"} %[5]v\n",
			s.name, s.help, s.kind, labelEscaper.Replace(model), s.value)
	}
}

func writeJSON[T serverInfo | modelList | listedModel | map[string]string | []int64 | json.RawMessage](w http.ResponseWriter, status int, v T) {
	w.Header()["Content-Type"] = jsonType
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // fails only if the client has left
}
