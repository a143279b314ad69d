// Package unit is a small chat client, whose test shows the mock on its own.
package unit

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// ErrCut means that a stream ended before its terminator.
var ErrCut = errors.New("the stream ended before [DONE]")

// A Client streams chat completions.
type Client struct {
	// BaseURL ends in /v1.
	BaseURL string
	// Key and Model go with each request.
	Key, Model string
	// Retries is how often to try again while no text has arrived.
	Retries int
}

// Chat returns the answer to a prompt, or as much of it as came before an error.
func (c Client) Chat(ctx context.Context, prompt string) (text string, err error) {
	body, err := json.Marshal(map[string]any{
		"model": c.Model, "stream": true,
		"messages": []map[string]string{{"role": "user", "content": prompt}},
	})
	if err != nil {
		return "", err
	}
	for range 1 + c.Retries {
		if text, err = c.stream(ctx, body); err == nil || text != "" {
			break
		}
	}
	return text, err
}

func (c Client) stream(ctx context.Context, body []byte) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.BaseURL+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+c.Key)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the server answered %s", resp.Status)
	}

	var text strings.Builder
	lines := bufio.NewScanner(resp.Body)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		payload, ok := strings.CutPrefix(lines.Text(), "data:")
		if !ok {
			continue
		}
		if strings.TrimSpace(payload) == "[DONE]" {
			return text.String(), nil
		}
		var chunk struct {
			Choices []struct{ Delta struct{ Content string } }
			Error   *struct{ Message string }
		}
		if err := json.Unmarshal([]byte(payload), &chunk); err != nil {
			return text.String(), err
		}
		if chunk.Error != nil {
			return text.String(), errors.New(chunk.Error.Message)
		}
		for _, choice := range chunk.Choices {
			text.WriteString(choice.Delta.Content)
		}
	}
	return text.String(), errors.Join(ErrCut, lines.Err())
}
