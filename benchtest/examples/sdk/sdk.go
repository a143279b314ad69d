// Package sdk is a small client for streamed chat completions. Its tests show
// how to gate and conform a client library.
package sdk

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// ErrCutShort is returned for a stream that ends without its terminator.
var ErrCutShort = errors.New("the stream ended before [DONE]")

// A Client talks to an OpenAI-compatible server.
type Client struct {
	BaseURL string // with /v1
	HTTP    *http.Client
}

// A Question is one prompt.
type Question struct {
	ID        string // sent as X-Request-Id
	Model     string
	Text      string
	MaxTokens int
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type request struct {
	Model     string    `json:"model"`
	Messages  []message `json:"messages"`
	MaxTokens int       `json:"max_tokens,omitzero"`
	Stream    bool      `json:"stream"`
	Options   struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

type chunk struct {
	Choices []struct{ Delta message }
	Usage   struct {
		Tokens int `json:"completion_tokens"`
	}
	Error *struct{ Message string }
}

// Stream calls onText with each piece of the answer, and returns the number of tokens in it.
func (c *Client) Stream(ctx context.Context, q Question, onText func(string)) (tokens int, err error) {
	body := request{Model: q.Model, Messages: []message{{"user", q.Text}}, MaxTokens: q.MaxTokens, Stream: true}
	body.Options.IncludeUsage = true
	data, err := json.Marshal(body)
	if err != nil {
		return 0, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.BaseURL+"/chat/completions", bytes.NewReader(data))
	if err != nil {
		return 0, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-Request-Id", q.ID)
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		detail, _ := io.ReadAll(io.LimitReader(resp.Body, 1024)) // the status is the error
		return 0, fmt.Errorf("%s: %s", resp.Status, detail)
	}
	return read(resp.Body, onText)
}

func read(stream io.Reader, onText func(string)) (tokens int, err error) {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		if !isData {
			continue
		}
		if string(bytes.TrimSpace(data)) == "[DONE]" {
			_, _ = io.CopyN(io.Discard, stream, 64) // reaching the end frees the connection for reuse
			return tokens, nil
		}
		var c chunk
		if err := json.Unmarshal(data, &c); err != nil {
			return tokens, errors.Join(lines.Err(), err)
		}
		if c.Error != nil {
			return tokens, errors.New(c.Error.Message)
		}
		if len(c.Choices) > 0 {
			onText(c.Choices[0].Delta.Content)
		}
		tokens = max(tokens, c.Usage.Tokens)
	}
	if err := lines.Err(); err != nil {
		return tokens, err
	}
	return tokens, ErrCutShort
}
