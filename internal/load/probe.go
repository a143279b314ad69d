package load

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/goodput/goodput/internal/wire"
)

const (
	probeTimeout = 10 * time.Second
	probeBytes   = 16 << 20
)

// root returns the path below which the server has /health and /v1: what comes
// before the API's usual path, or nothing if the endpoint has another.
func (h *HTTP) root() string {
	if root, ok := strings.CutSuffix(strings.TrimSuffix(h.url.Path, "/"), wire.Path(h.API())); ok {
		return root
	}
	return ""
}

// get returns the body of a 2xx reply.
func (h *HTTP) get(ctx context.Context, path string) (body []byte, err error) {
	defer func() {
		if err != nil {
			err = errors.New(h.Scrub(fmt.Sprintf("GET %s: %v", path, withoutURL(err))))
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	u := *h.url
	u.Path, u.RawPath = path, ""
	request := http.Request{Method: http.MethodGet, URL: &u, Header: h.header.Clone(), Host: h.header.Get("Host")}
	resp, err := h.do(request.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(io.LimitReader(resp.Body, probeBytes))
	if err == nil && resp.StatusCode/100 != 2 {
		err = fmt.Errorf("status %d: %s", resp.StatusCode, h.excerpt(body))
	}
	return body, err
}

func (h *HTTP) excerpt(body []byte) string {
	return fmt.Sprintf("%.200q", strings.TrimSpace(h.Scrub(string(body))))
}

// DiscoverModel returns the first model that the server lists.
func (h *HTTP) DiscoverModel(ctx context.Context) (string, error) {
	path := h.root() + "/v1/models"
	// Some hosts have the API below another version, such as /v1beta/openai.
	base, ok := strings.CutSuffix(strings.TrimSuffix(h.url.Path, "/"), strings.TrimPrefix(wire.Path(h.API()), "/v1"))
	if ok && base != "" {
		path = base + "/models"
	}
	body, err := h.get(ctx, path)
	if err != nil {
		return "", err
	}
	var list struct{ Data []struct{ ID string } }
	if json.Unmarshal(body, &list) != nil || len(list.Data) == 0 || list.Data[0].ID == "" {
		return "", fmt.Errorf("the server lists no model: %s", h.excerpt(body))
	}
	return list.Data[0].ID, nil
}

// WaitReady asks /health, at least once, until the server is ready or the limit has passed.
func (h *HTTP) WaitReady(ctx context.Context, limit time.Duration) error {
	deadline := time.Now().Add(limit)
	// The last try has a second of its own, so that its answer is the server's and not our deadline.
	tries, cancel := context.WithDeadline(ctx, deadline.Add(time.Second))
	defer cancel()
	var pause sleeper
	for gap := 10 * time.Millisecond; ; gap = min(2*gap, 500*time.Millisecond) {
		err := h.health(tries)
		left := time.Until(deadline)
		switch {
		case err == nil:
			return nil
		case left <= 0:
			return fmt.Errorf("the server is not ready after %v: %w", limit, err)
		case !pause.wait(ctx.Done(), min(gap, left)):
			return context.Cause(ctx)
		}
	}
}

func (h *HTTP) health(ctx context.Context) error {
	body, err := h.get(ctx, h.root()+"/health")
	if err != nil {
		return err
	}
	var health struct{ Status string }
	_ = json.Unmarshal(body, &health) // anything else has no status
	// vLLM answers with an empty 200, and other LLM servers with "healthy".
	if health.Status == "ok" || h.API() != wire.Predict && cmp.Or(health.Status, "healthy") == "healthy" {
		return nil
	}
	return fmt.Errorf("/health says %s", h.excerpt(body))
}

// Info is what a /predict server says of itself. Each field is JSON, or nil if it is missing.
type Info struct {
	Model         json.RawMessage `json:"model"`
	Version       json.RawMessage `json:"version"`
	WarmupLatency json.RawMessage `json:"warmup_latency_ms"`
}

// Info asks a /predict server's /info.
func (h *HTTP) Info(ctx context.Context) (Info, error) {
	body, err := h.get(ctx, h.root()+"/info")
	if err != nil {
		return Info{}, err
	}
	var info Info
	if json.Unmarshal(body, &info) != nil {
		return Info{}, fmt.Errorf("/info is not a JSON object: %s", h.excerpt(body))
	}
	return info, nil
}

// Root returns the server's URL without the API's path, the user information and the query.
func (h *HTTP) Root() string {
	return h.url.Scheme + "://" + h.url.Host + h.Scrub(h.root())
}
