package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/goodput/goodput/internal/jsonscan"
)

// A Message is one turn of a conversation. An empty Role means "user".
type Message struct{ Role, Content string }

// A Request is what to ask of a server, in any API.
type Request struct {
	// Model is left out when empty.
	Model string
	// Messages are joined with blank lines for [Completions].
	Messages []Message
	// MaxTokens is left out when zero.
	MaxTokens int
	// MaxTokensField, unless empty, is the limit's name in place of the API's usual one.
	MaxTokensField string
	// Stream asks for a stream that reports its usage.
	Stream bool
	// IgnoreEOS asks vLLM, SGLang and llama.cpp to go on until MaxTokens.
	IgnoreEOS bool
	// Extra is a valid JSON object whose members are added to the body, in place of those above
	// that have the same key; its stream_options are added to ours. It is the whole body for [Predict].
	Extra json.RawMessage
}

// AppendBody appends the JSON body of r to dst. The zero API is [Chat].
func AppendBody(dst []byte, a API, r Request) []byte {
	b := body{buf: append(dst, '{')}
	extra, d := bytes.TrimSpace(bytes.TrimPrefix(r.Extra, bom)), a.orChat()
	if d.request != nil {
		if len(extra) > 0 {
			b.taken = keysOf(extra)
		}
		b = d.request(b, r)
	}
	if r.Stream && d.done && slices.Contains(b.taken, "stream_options") {
		extra = askForUsage(extra)
	}
	if len(extra) >= len("{}") {
		extra = bytes.TrimSpace(extra[1 : len(extra)-1])
	}
	if len(extra) == 0 {
		b.buf = bytes.TrimSuffix(b.buf, []byte(","))
	}
	return append(append(b.buf, extra...), '}')
}

// askForUsage adds include_usage to the stream_options in a JSON object, unless they have it.
func askForUsage(object []byte) []byte {
	var c jsonscan.Cursor
	c.Reset(object)
	for key := range c.Fields {
		if c.SkipIf(string(key) != "stream_options" || c.Peek() != '{') {
			continue
		}
		inside := len(object) - len(c.Rest()) + 1
		switch keys := keysOf(c.Value()); {
		case len(keys) == 0:
			return slices.Concat(object[:inside], []byte(`"include_usage":true`), object[inside:])
		case !slices.Contains(keys, "include_usage"):
			return slices.Concat(object[:inside], []byte(`"include_usage":true,`), object[inside:])
		}
	}
	return object
}

func keysOf(object []byte) (keys []string) {
	var c jsonscan.Cursor
	c.Reset(object)
	for key := range c.Fields {
		keys = append(keys, string(key))
		c.Value()
	}
	return keys
}

// A body is a JSON object under construction. Each member is followed by a comma.
type body struct {
	buf   []byte
	taken []string // the keys that Request.Extra sets
}

// open starts a member, unless the user sets it.
func (b *body) open(key string) bool {
	if slices.Contains(b.taken, key) {
		return false
	}
	b.quote(key)
	b.write(":")
	return true
}

func (b *body) write(s string) { b.buf = append(b.buf, s...) }

func (b *body) quote(s string) {
	// The only error is invalid UTF-8, which has been replaced with U+FFFD.
	b.buf, _ = jsontext.AppendQuote(b.buf, s)
}

func (b *body) literal(key, value string) {
	if b.open(key) {
		b.write(value)
		b.write(",")
	}
}

func (b *body) text(key, value string) {
	if b.open(key) {
		b.quote(value)
		b.write(",")
	}
}

func (b *body) messages(key string, messages []Message) {
	if !b.open(key) {
		return
	}
	b.write("[")
	for i, m := range messages {
		if i > 0 {
			b.write(",")
		}
		b.write(`{"role":`)
		b.quote(cmp.Or(m.Role, "user"))
		b.write(`,"content":`)
		b.quote(m.Content)
		b.write("}")
	}
	b.write("],")
}

// LimitFields are the names that the token limit has in the APIs.
var LimitFields = []string{"max_tokens", "max_completion_tokens", "max_output_tokens"}

// settings writes the members that the OpenAI APIs share. limitKey names the token limit.
func (b *body) settings(r Request, limitKey string) {
	if r.Model != "" {
		b.text("model", r.Model)
	}
	// OpenAI refuses a request that has both spellings of the limit.
	theirs := slices.Contains(b.taken, "max_tokens") && r.MaxTokensField != "" || slices.Contains(b.taken, "max_completion_tokens")
	if r.MaxTokens > 0 && !theirs && b.open(cmp.Or(r.MaxTokensField, limitKey)) {
		b.buf = strconv.AppendInt(b.buf, int64(r.MaxTokens), 10)
		b.write(",")
	}
	if r.IgnoreEOS {
		b.literal("ignore_eos", "true")
	}
	if r.Stream {
		b.literal("stream", "true")
	}
}
