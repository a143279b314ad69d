// Package subject is a small LLM gateway and an SSE parser, to which refactorings.json applies harmless edits.
package subject

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"sync"
)

const maxBody = 1 << 20

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type chatRequest struct {
	Model               string          `json:"model"`
	Messages            []message       `json:"messages"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	Stream              bool            `json:"stream,omitempty"`
	StreamOptions       json.RawMessage `json:"stream_options,omitempty"`
}

type usage struct {
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
}

type account struct{ requests, events, prompt, completion int }

type gateway struct {
	url    string
	client *http.Client
	models map[string]string

	mu    sync.Mutex
	total account
}

var (
	dataPrefix = []byte("data:")
	usageKey   = []byte(`"usage"`)
	relayed    = []string{"Content-Type", "Cache-Control", "Retry-After", "X-Request-Id"}
)

// New returns a gateway that forwards chat completions to the server at upstream.
func New(upstream string) http.Handler {
	return &gateway{
		url:    upstream + "/v1/chat/completions",
		client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}},
		models: map[string]string{"fast": "llama-3.1-8b", "smart": "llama-3.1-70b"},
	}
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/v1/chat/completions" {
		fail(w, http.StatusNotFound, "no such route")
		return
	}
	if r.Method != http.MethodPost {
		fail(w, http.StatusMethodNotAllowed, "use POST")
		return
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	if err != nil {
		fail(w, http.StatusBadRequest, "cannot read the body")
		return
	}
	if len(body) > maxBody {
		fail(w, http.StatusRequestEntityTooLarge, "the body is too large")
		return
	}
	var req chatRequest
	if err := json.Unmarshal(body, &req); err != nil || len(req.Messages) == 0 {
		fail(w, http.StatusBadRequest, "not a chat request")
		return
	}
	req.Model = g.resolve(req.Model)

	payload, err := json.Marshal(&req)
	if err != nil {
		fail(w, http.StatusBadGateway, "cannot reach the upstream")
		return
	}
	out, err := http.NewRequestWithContext(r.Context(), http.MethodPost, g.url, bytes.NewReader(payload))
	if err != nil {
		fail(w, http.StatusBadGateway, "cannot reach the upstream")
		return
	}
	out.Header.Set("Content-Type", "application/json")
	resp, err := g.client.Do(out)
	if err != nil {
		fail(w, http.StatusBadGateway, "cannot reach the upstream")
		return
	}
	defer resp.Body.Close()

	for _, name := range relayed {
		if v := resp.Header.Get(name); v != "" {
			w.Header().Set(name, v)
		}
	}
	w.WriteHeader(resp.StatusCode)
	if err := g.relay(w, resp.Body); err != nil {
		panic(http.ErrAbortHandler) // a cut stream must not look complete
	}
}

func (g *gateway) resolve(model string) string {
	if name, ok := g.models[model]; ok {
		return name
	}
	return model
}

// relay copies src line by line, flushes after each event, and meters what it saw.
func (g *gateway) relay(w http.ResponseWriter, src io.Reader) error {
	rc := http.NewResponseController(w)
	br := bufio.NewReader(src)
	var events, prompt, completion int
	defer func() {
		g.mu.Lock()
		g.total.requests++
		g.total.events += events
		g.total.prompt += prompt
		g.total.completion += completion
		g.mu.Unlock()
	}()
	for {
		line, err := br.ReadBytes('\n')
		if len(line) > 0 {
			if _, err := w.Write(line); err != nil {
				return err
			}
			text := bytes.TrimSpace(line)
			if len(text) == 0 {
				if err := rc.Flush(); err != nil {
					return err
				}
			} else if bytes.HasPrefix(text, dataPrefix) {
				events++
				if bytes.Contains(text, usageKey) {
					var chunk struct{ Usage *usage }
					if json.Unmarshal(text[len(dataPrefix):], &chunk) == nil && chunk.Usage != nil {
						prompt, completion = chunk.Usage.PromptTokens, chunk.Usage.CompletionTokens
					}
				}
			}
		}
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func fail(w http.ResponseWriter, status int, msg string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	io.WriteString(w, `{"error":{"message":`+strconv.Quote(msg)+"}}\n")
}
