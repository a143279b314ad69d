// Package gateway is a small but real LLM gateway: it checks a key, maps the
// model's name, relays the reply as it comes and meters usage. Its tests show
// how to gate and conform an http.Handler.
package gateway

import (
	"bytes"
	"context"
	"crypto/subtle"
	"encoding/json"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// SilenceLimit is how long upstream may send nothing before a request is given up.
const SilenceLimit = 30 * time.Second

// Config sets a gateway up.
type Config struct {
	Upstream string            // the origin of an OpenAI-compatible server
	Key      string            // what clients present as their bearer token
	Models   map[string]string // public names to upstream's; others pass unchanged
}

// A Gateway is an http.Handler for POST /v1/chat/completions.
type Gateway struct {
	Config
	client *http.Client
	tokens atomic.Int64
}

// New returns a gateway.
func New(c Config) *Gateway {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 1024, 1024 // the default of 2 makes most requests dial
	return &Gateway{Config: c, client: &http.Client{Transport: transport}}
}

// Tokens returns the number of output tokens that upstream has billed.
func (g *Gateway) Tokens() int64 { return g.tokens.Load() }

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || r.URL.Path != "/v1/chat/completions" {
		refuse(w, http.StatusNotFound, "unknown route")
		return
	}
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+g.Key)) != 1 {
		refuse(w, http.StatusUnauthorized, "wrong API key")
		return
	}
	body, err := g.mapModel(http.MaxBytesReader(w, r.Body, 32<<20))
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}

	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	silence := time.AfterFunc(SilenceLimit, cancel)
	defer silence.Stop()
	resp, err := g.post(ctx, r, body)
	if err != nil {
		refuse(w, http.StatusBadGateway, "upstream did not answer")
		return
	}
	defer resp.Body.Close()

	for _, name := range []string{"Content-Type", "Retry-After"} {
		w.Header()[name] = resp.Header[name]
	}
	w.WriteHeader(resp.StatusCode)
	if g.relay(w, resp.Body, silence) != nil {
		panic(http.ErrAbortHandler) // a clean end would pass for a whole reply
	}
}

func (g *Gateway) mapModel(body io.Reader) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.NewDecoder(body).Decode(&fields); err != nil {
		return nil, err
	}
	var model string
	if json.Unmarshal(fields["model"], &model) == nil && g.Models[model] != "" {
		fields["model"], _ = json.Marshal(g.Models[model]) // a string always encodes
	}
	return json.Marshal(fields)
}

func (g *Gateway) post(ctx context.Context, r *http.Request, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, g.Upstream+r.URL.Path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header["X-Request-Id"] = r.Header["X-Request-Id"]
	return g.client.Do(req)
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]map[string]string{"error": {"message": message}}) // the client may have left
}
