package mockserver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/goodput/goodput/internal/mock/prefix"
)

// A Request is what a client sent. Functions that are handed one must not
// change its Header or Body.
type Request struct {
	// Number counts requests from 1, in order of arrival.
	Number int
	// ID is the X-Request-Id header.
	ID string
	// Path and Query are the URL's.
	Path, Query string
	Header      http.Header
	Body        []byte
	// Model, Stream and MaxTokens come from the body. MaxTokens is zero without a limit.
	Model     string
	Stream    bool
	MaxTokens int
	// PromptTokens counts the words of the prompt, or of all messages.
	PromptTokens int
}

// Prompt returns the text of the request's prompt, or of its last message.
func (r Request) Prompt() string {
	x := call{Request: r, api: apiOf(r.Path)}
	if x.api == nil {
		return ""
	}
	x.last = new(strings.Builder)
	x.parse()
	return x.last.String()
}

// options is what else the mock takes from a request.
type options struct {
	arrival                 time.Time
	includeUsage, ignoreEOS bool
	forcedTool              string
	blocks                  prefix.Blocks
	fields                  fields
	last                    *strings.Builder // if set, receives the last message
}

func apiOf(path string) *api {
	for _, a := range apis {
		if strings.HasSuffix(path, a.suffix) {
			return a
		}
	}
	return nil
}

func noRoute(r *http.Request) *refusal {
	if apiOf(r.URL.Path) != nil {
		return &refusal{status: http.StatusMethodNotAllowed, message: fmt.Sprintf("%.200s takes POST, not %.20s", r.URL.Path, r.Method)}
	}
	return &refusal{status: http.StatusNotFound, code: "unknown_url", message: fmt.Sprintf("there is nothing at %.20s %.200s", r.Method, r.URL.Path)}
}

// read fills in the request, and returns what is wrong with it, if anything.
func (x *call) read() *refusal {
	r, api := x.r, apiOf(x.r.URL.Path)
	x.Request = Request{ID: r.Header.Get("X-Request-Id"), Path: r.URL.Path, Query: r.URL.RawQuery, Header: r.Header}
	x.api, x.blocks.Hash = cmp.Or(api, &chatAPI), x.mock.cache != nil
	body, err := readBody(r, x.mock.cfg.MaxBody)
	x.Body, x.arrival = body, time.Now()
	switch {
	case errors.Is(err, errTooLarge):
		return &refusal{status: http.StatusRequestEntityTooLarge, code: "request_too_large", message: fmt.Sprintf("the body is over the limit of %d bytes", x.mock.cfg.MaxBody)}
	case err != nil:
		return &refusal{status: http.StatusBadRequest, message: "reading the body: " + err.Error()}
	case api == nil || r.Method != http.MethodPost:
		return noRoute(r)
	}
	if refusal := x.parse(); refusal != nil {
		return refusal
	}
	return x.check()
}

var errTooLarge = errors.New("too large")

func readBody(r *http.Request, limit int) ([]byte, error) {
	const trusted = 8 << 20 // a longer body has to arrive before it gets its memory
	size := r.ContentLength
	if size > int64(limit) {
		return nil, errTooLarge
	}
	var body []byte
	var err error
	if size > 0 && size <= trusted {
		body = make([]byte, size)
		_, err = io.ReadFull(r.Body, body)
	} else if body, err = io.ReadAll(http.MaxBytesReader(nil, r.Body, int64(limit))); errors.As(err, new(*http.MaxBytesError)) {
		err = errTooLarge
	}
	if err != nil {
		return nil, err
	}
	return body, nil
}

// fields are the members of a request's body that some API reads.
type fields [len(fieldNames)]gjson.Result

var fieldNames = [...]string{
	"model", "stream", "stream_options", "messages", "prompt", "input", "instructions", "n",
	"max_tokens", "max_completion_tokens", "max_output_tokens", "ignore_eos", "tools", "tool_choice",
}

func (f *fields) at(name string) *gjson.Result {
	for i, known := range fieldNames {
		if known == name {
			return &f[i]
		}
	}
	return nil
}

func (f *fields) get(name string) gjson.Result { return *f.at(name) }

func (x *call) parse() *refusal {
	if tooDeep(x.Body) || !gjson.ValidBytes(x.Body) {
		return &refusal{status: http.StatusBadRequest, message: "the body is not valid JSON"}
	}
	if x.api.read == nil {
		return nil
	}
	// Nothing writes to the body, and what outlives it is cloned.
	root := gjson.Parse(unsafe.String(unsafe.SliceData(x.Body), len(x.Body)))
	if !root.IsObject() {
		return &refusal{status: http.StatusBadRequest, message: "the body is not a JSON object"}
	}
	root.ForEach(func(name, value gjson.Result) bool {
		if f := x.fields.at(name.Str); f != nil {
			*f = value
		}
		return true
	})
	refusal := x.api.read(x, &x.fields)
	x.PromptTokens = x.blocks.Tokens
	return refusal
}

// tooDeep protects the stack from gjson, which recurses.
func tooDeep(body []byte) bool {
	return bytes.Count(body, []byte("["))+bytes.Count(body, []byte("{")) > 100_000 && !json.Valid(body)
}

func isText(v gjson.Result) bool { return v.Type == gjson.String }
func isNull(v gjson.Result) bool { return v.Type == gjson.Null }

// readOptions reads what OpenAI's APIs share. The first of the limits that is set applies.
func (x *call) readOptions(f *fields, limits ...string) *refusal {
	model, stream, streamOptions, n := f.get("model"), f.get("stream"), f.get("stream_options"), f.get("n")
	x.Model, x.Stream = strings.Clone(model.Str), stream.Type == gjson.True
	x.includeUsage, x.ignoreEOS = streamOptions.Get("include_usage").Type == gjson.True, f.get("ignore_eos").Type == gjson.True
	switch {
	case !isNull(model) && !isText(model):
		return invalid("model", "must be a string")
	case !isNull(stream) && !stream.IsBool():
		return invalid("stream", "must be true or false")
	case !isNull(streamOptions) && !x.Stream:
		return invalid("stream_options", "is only allowed when 'stream' is true")
	case !isNull(n) && n.Num != 1:
		return invalid("n", "must be 1: the mock gives one choice")
	}
	for _, name := range limits {
		if limit := f.get(name); !isNull(limit) {
			if limit.Num < 1 || limit.Num > maxTokens || limit.Num != float64(int(limit.Num)) {
				return invalid(name, fmt.Sprintf("must be an integer from 1 to %d", maxTokens))
			}
			x.MaxTokens = int(limit.Num)
			break
		}
	}
	if tool := f.get("tool_choice"); x.api.output == anyOutput && (tool.IsObject() || tool.Str == "required") {
		if !tool.IsObject() {
			tool = f.get("tools").Get("0")
		}
		x.forcedTool = strings.Clone(cmp.Or(tool.Get("function.name").Str, tool.Get("name").Str))
	}
	return nil
}

// readPrompt reads a string, or an array of strings or of token numbers.
func (x *call) readPrompt(name string, prompt gjson.Result) *refusal {
	if !isText(prompt) && !prompt.IsArray() {
		return invalid(name, "is required, as a string or an array")
	}
	x.startMessage()
	x.readContent(prompt)
	return nil
}

func (x *call) readMessages(name string, messages gjson.Result, needRole bool) *refusal {
	count, ok := 0, messages.IsArray()
	if ok {
		messages.ForEach(func(_, message gjson.Result) bool {
			hasRole := false
			x.startMessage()
			message.ForEach(func(key, value gjson.Result) bool {
				switch key.Str {
				case "role":
					hasRole = value.Str != ""
				case "content", "output":
					x.readContent(value)
				}
				return true
			})
			count, ok = count+1, message.IsObject() && (hasRole || !needRole)
			return ok
		})
	}
	switch {
	case count == 0:
		return invalid(name, "is required, and must not be empty")
	case !ok:
		return invalid(fmt.Sprintf("%s[%d]", name, count-1), "must be an object with a role")
	}
	return nil
}

func (x *call) startMessage() {
	if x.last != nil {
		x.last.Reset()
	}
}

// readContent adds a string, or the text in an array of parts, to the prompt.
func (x *call) readContent(content gjson.Result) {
	content.ForEach(func(_, part gjson.Result) bool { // a string is its own only part
		text := part.Str
		switch {
		case part.IsObject():
			text = part.Get("text").Str
		case part.Type == gjson.Number:
			text = part.Raw
		}
		x.blocks.Add(text)
		if x.last != nil {
			x.last.WriteString(text)
		}
		return true
	})
}
