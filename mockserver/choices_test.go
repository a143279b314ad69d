package mockserver_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/mockserver"
)

// choicesOf puts a plain or streamed completion together: each choice's text and finish reason, and the tokens.
func choicesOf(t *testing.T, body string) (choices map[int]string, tokens int) {
	t.Helper()
	choices = map[int]string{}
	for payload := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSpace(body), "\n\ndata: [DONE]"), "\n\n") {
		var p struct {
			Choices []struct {
				Index          int
				Text           string
				Message, Delta struct{ Content string }
				Finish         string `json:"finish_reason"`
			}
			Usage struct {
				Tokens int `json:"completion_tokens"`
			}
		}
		require.NoError(t, json.Unmarshal([]byte(strings.TrimPrefix(payload, "data: ")), &p), payload)
		for _, c := range p.Choices {
			choices[c.Index] += c.Text + c.Message.Content + c.Delta.Content + c.Finish
		}
		tokens += p.Usage.Tokens
	}
	return choices, tokens
}

func TestSeveralChoices(t *testing.T) {
	const chat, completions = "/v1/chat/completions", "/v1/completions"
	simulate(t, mockserver.Config{Script: []mockserver.Reply{{Text: "one two "}}}, func(t *testing.T, s *mockserver.Server) {
		for _, c := range []struct {
			path, members string
			choices       int
		}{
			{chat, `"messages":[{"role":"user","content":"hi"}],"n":3`, 3},
			{completions, `"prompt":"hi","n":2`, 2},
			{completions, `"prompt":["a","b","c"]`, 3},
			{completions, `"prompt":[[1,2],[3]],"n":2`, 4},
			{completions, `"prompt":[1,2,3]`, 1},
		} {
			for _, stream := range []string{"", `,"stream":true,"stream_options":{"include_usage":true}`} {
				status, body := request(t, s, http.MethodPost, c.path, "{"+c.members+stream+"}")
				require.Equal(t, http.StatusOK, status, body)
				choices, tokens := choicesOf(t, body)
				assert.Len(t, choices, c.choices, c.members)
				for i := range c.choices {
					assert.Equal(t, "one two stop", choices[i], c.members)
				}
				assert.Equal(t, 3*c.choices, tokens, c.members)
			}
		}
		for _, c := range [][3]string{
			{completions, `{"prompt":"hi","n":129}`, "from 1 to 128"},
			{completions, `{"prompt":"hi","n":128,"max_tokens":100000}`, "in all choices together"},
			{"/v1/responses", `{"input":"hi","n":2}`, "gives one answer"},
		} {
			status, body := request(t, s, http.MethodPost, c[0], c[1])
			assert.Equal(t, http.StatusBadRequest, status)
			assert.Contains(t, body, c[2])
		}
	})
}
