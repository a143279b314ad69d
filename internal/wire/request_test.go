package wire_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/goodput/goodput/internal/wire"
)

func TestAPIOf(t *testing.T) {
	for _, api := range []wire.API{wire.Chat, wire.Completions, wire.Responses, wire.Predict} {
		got, ok := wire.APIOf("/team" + wire.Path(api) + "/")
		assert.True(t, ok)
		assert.Equal(t, api, got)
	}
	_, ok := wire.APIOf("/v1/autocompletions")
	assert.False(t, ok)
	assert.Empty(t, wire.Path(""))
	assert.Empty(t, wire.Path("embeddings"))
}

func TestAppendBody(t *testing.T) {
	full := wire.Request{
		Model: "m", MaxTokens: 8, Stream: true, IgnoreEOS: true,
		Messages: []wire.Message{{Role: "system", Content: "\"a\"\x00"}, {Content: "é\xff"}},
	}
	const messages = `[{"role":"system","content":"\"a\"\u0000"},{"role":"user","content":"é` + "\uFFFD" + `"}]`
	const shared = `{"model":"m","max_tokens":8,"ignore_eos":true,"stream":true,"stream_options":{"include_usage":true},`
	extra := func(text string) wire.Request {
		return wire.Request{Model: "m", MaxTokens: 8, Extra: []byte(text)}
	}
	for _, tt := range []struct {
		api     wire.API
		request wire.Request
		want    string
	}{
		{wire.Chat, full, shared + `"messages":` + messages + `}`},
		{wire.Completions, full, shared + `"prompt":"\"a\"\u0000\n\né` + "\uFFFD" + `"}`},
		{wire.Responses, full, `{"model":"m","max_output_tokens":8,"ignore_eos":true,"stream":true,"input":` + messages + `}`},
		{wire.Chat, wire.Request{}, `{"messages":[]}`},
		{wire.Chat, extra(" { } \n"), `{"model":"m","max_tokens":8,"messages":[]}`},
		{wire.Chat, extra("\uFEFF" + `{"m\u006fdel":"x","messages":7}`), `{"max_tokens":8,"m\u006fdel":"x","messages":7}`},
		{wire.Chat, extra(`{"max_completion_tokens":2}`), `{"model":"m","messages":[],"max_completion_tokens":2}`},
		{wire.Predict, extra(`{"state":[1]}`), `{"state":[1]}`},
		{wire.Predict, full, `{}`},
	} {
		got, kept := strings.CutPrefix(string(wire.AppendBody([]byte("before,"), tt.api, tt.request)), "before,")
		assert.True(t, kept)
		assert.Equal(t, tt.want, got)
	}
}
