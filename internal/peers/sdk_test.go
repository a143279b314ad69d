package peers_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/mockserver"
)

const (
	model = "m"
	key   = "test-key"
)

// prompt is long enough for the mock's prefix cache to hold some of it.
var prompt = strings.Repeat("word ", 40)

// An answer is what an SDK made of a reply.
type answer struct {
	Text, Refusal              string
	Calls                      []mockserver.ToolCall
	Prompt, Cached, Completion int
}

// An ask sends the prompt through one SDK's method.
type ask func(ctx context.Context, t *testing.T, server *mockserver.Server) answer

var replies = map[string]mockserver.Reply{
	"generated": {},
	"text":      {Text: "a \"quoted\" line\n\ndata: [DONE] é 日本語 😀 <b>\\"},
	"reasoning": {Reasoning: "think it over", Text: "then answer"},
	"refusal":   {Refusal: "not this one"},
	"tools": {Text: "looking it up", ToolCalls: []mockserver.ToolCall{
		{Name: "weather", Arguments: `{"city":"Zürich","units":["°C","mm"]}`},
		{Name: "time", Arguments: `{}`},
	}},
}

var (
	allReplies  = []string{"generated", "text", "reasoning", "refusal", "tools"}
	textReplies = []string{"generated", "text"}
)

// check holds what the SDK read against what was scripted, and against the mock's own counts.
func check(t *testing.T, names []string, ask ask) {
	for _, name := range names {
		for variant, cfg := range map[string]mockserver.Config{
			"default":       {},
			"joined tokens": {TokensPerEvent: 3},
			"CRLF":          {Framing: mockserver.Framing{CRLF: true}},
			"HTTP2":         {TLS: true, HTTP2: true},
		} {
			t.Run(name+"/"+variant, func(t *testing.T) {
				reply := replies[name]
				cfg.Script, cfg.APIKey, cfg.PrefixCache = []mockserver.Reply{reply}, key, 1024
				server := mockserver.Start(t, cfg)
				ask(t.Context(), t, server) // fills the cache
				got := ask(t.Context(), t, server)

				journal := server.Journal()
				require.Len(t, journal, 2)
				sent := journal[1]
				if name == "generated" {
					reply.Text = sent.Text
					require.NotEmpty(t, reply.Text)
				}
				require.Positive(t, sent.Usage.CachedTokens)
				require.Positive(t, sent.Usage.CompletionTokens)
				assert.Equal(t, answer{
					Text: reply.Text, Refusal: reply.Refusal, Calls: reply.ToolCalls,
					Prompt: 40, Cached: sent.Usage.CachedTokens, Completion: sent.Usage.CompletionTokens,
				}, got)
			})
		}
	}
}

// addToCall adds a fragment to the tool call at index i, which may be the next one.
func (a *answer) addToCall(i int, name, arguments string) {
	if i == len(a.Calls) {
		a.Calls = append(a.Calls, mockserver.ToolCall{})
	}
	a.Calls[i].Name += name
	a.Calls[i].Arguments += arguments
}

// addEvent adds an event of a Responses stream, given its type, delta and item.
func (a *answer) addEvent(kind, delta, itemKind, itemName string) {
	switch kind {
	case "response.output_text.delta":
		a.Text += delta
	case "response.refusal.delta":
		a.Refusal += delta
	case "response.function_call_arguments.delta":
		a.addToCall(len(a.Calls)-1, "", delta)
	case "response.output_item.added":
		if itemKind == "function_call" {
			a.addToCall(len(a.Calls), itemName, "")
		}
	}
}
