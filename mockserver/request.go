package mockserver

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/goodput/goodput/internal/jsonscan"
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
	// PromptTokens counts the words of the prompt, or of all messages, and PromptBytes their text.
	PromptTokens, PromptBytes int
}

// Prompt returns the text of the request's prompt, or of its last message.
func (r Request) Prompt() string {
	x := call{Request: r, api: apiOf(r.Path), json: new(jsonscan.Cursor)}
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
	moreChoices             int // besides the first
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
	case api != nil && r.Method == http.MethodPost:
		// A real server may have answered what the mock would refuse.
		if refusal := x.parse(); refusal != nil && (x.mock.replay == nil || !x.mock.replay.Has(r.Method, x.Path, body)) {
			return refusal
		}
	case x.mock.replay == nil && x.mock.recorder == nil:
		return noRoute(r)
	default:
		x.Model, x.Stream = string(x.json.Text(x.member(body, "model"))), string(x.member(body, "stream")) == "true"
	}
	return x.check()
}

// hasRoute reports whether the request is for one of the mock's own APIs.
func (x *call) hasRoute() bool { return x.r.Method == http.MethodPost && apiOf(x.Path) != nil }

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
type fields [len(fieldNames)]jsonscan.Value

var fieldNames = [...]string{
	"model", "messages", "stream", "stream_options", "max_tokens", "prompt", "input", "instructions", "n",
	"max_completion_tokens", "max_output_tokens", "ignore_eos", "tools", "tool_choice",
}

func (f *fields) get(name string) jsonscan.Value { return f[slices.Index(fieldNames[:], name)] }

func (x *call) parse() *refusal {
	c := x.json
	c.Reset(x.Body)
	isObject := c.Peek() == '{'
	for name := range c.Fields {
		i := slices.IndexFunc(fieldNames[:], func(known string) bool { return known == string(name) })
		if v := c.Value(); i >= 0 {
			x.fields[i] = v
		}
	}
	switch {
	case c.Err() != nil || len(c.Rest()) > 0:
		return &refusal{status: http.StatusBadRequest, message: "the body is not valid JSON"}
	case x.api.read == nil:
		return nil
	case !isObject:
		return &refusal{status: http.StatusBadRequest, message: "the body is not a JSON object"}
	}
	refusal := x.api.read(x, &x.fields)
	x.PromptTokens = x.blocks.Tokens
	if refusal == nil && x.choices() > maxTokens/max(x.MaxTokens, 16) {
		return invalid("n", fmt.Sprintf("asks for over %d tokens in all choices together", maxTokens))
	}
	return refusal
}

// maxChoices is OpenAI's limit on n.
const maxChoices = 128

func (o *options) choices() int { return 1 + o.moreChoices }

// readOptions reads what OpenAI's APIs share. The first of the limits that is set applies.
func (x *call) readOptions(f *fields, limits ...string) *refusal {
	model, stream, streamOptions, n := f.get("model"), f.get("stream"), f.get("stream_options"), f.get("n")
	x.Model, x.Stream = string(x.json.Text(model)), string(stream) == "true"
	x.includeUsage, x.ignoreEOS = string(x.member(streamOptions, "include_usage")) == "true", string(f.get("ignore_eos")) == "true"
	switch {
	case !model.IsNull() && !model.IsString():
		return invalid("model", "must be a string")
	case !stream.IsNull() && !x.Stream && string(stream) != "false":
		return invalid("stream", "must be true or false")
	case !streamOptions.IsNull() && !x.Stream:
		return invalid("stream_options", "is only allowed when 'stream' is true")
	case !n.IsNull() && (wholeCount(n) == 0 || wholeCount(n) > maxChoices):
		return invalid("n", fmt.Sprintf("must be an integer from 1 to %d", maxChoices))
	case wholeCount(n) > 1 && !x.api.choices:
		return invalid("n", "must be 1: this API gives one answer")
	}
	x.moreChoices = max(0, wholeCount(n)-1)
	for _, name := range limits {
		if limit := f.get(name); !limit.IsNull() {
			if x.MaxTokens = wholeCount(limit); x.MaxTokens == 0 || x.MaxTokens > maxTokens {
				return invalid(name, fmt.Sprintf("must be an integer from 1 to %d", maxTokens))
			}
			break
		}
	}
	if choice := f.get("tool_choice"); !choice.IsNull() && x.api.output == anyOutput {
		x.forcedTool = x.chosenTool(choice, f.get("tools"))
	}
	return nil
}

// wholeCount is 0 for anything but a positive whole number.
func wholeCount(v jsonscan.Value) int {
	if f, _ := v.Number(); f != math.Trunc(f) {
		return 0
	}
	return v.Count()
}

func (x *call) member(object jsonscan.Value, name string) jsonscan.Value {
	if object.IsNull() {
		return nil
	}
	x.json.Reset(object)
	return x.json.Member(name)
}

// chosenTool names the function that tool_choice demands, if it demands one.
func (x *call) chosenTool(tool, tools jsonscan.Value) string {
	c := x.json
	if string(c.Text(tool)) == "required" {
		c.Reset(tools)
		for range c.Elements {
			tool = c.Value()
			break
		}
	}
	return cmp.Or(string(c.Text(x.member(x.member(tool, "function"), "name"))), string(c.Text(x.member(tool, "name"))))
}

// readPrompt reads a string, or an array of strings or of token numbers.
func (x *call) readPrompt(name string, prompt jsonscan.Value) *refusal {
	if x.json.Reset(prompt); x.json.Peek() != '"' && x.json.Peek() != '[' {
		return invalid(name, "is required, as a string or an array")
	}
	x.startMessage()
	x.readContent()
	return nil
}

func (x *call) readMessages(name string, messages jsonscan.Value, needRole bool) *refusal {
	c, empty := x.json, true
	c.Reset(messages)
	for i := range c.Elements {
		x.startMessage()
		isObject, hasRole := c.Peek() == '{', false
		for member := range c.Fields {
			switch string(member) {
			case "role":
				hasRole = c.Value().HasText()
			case "content", "output":
				x.readContent()
			default:
				c.Value()
			}
		}
		if !isObject || needRole && !hasRole {
			return invalid(fmt.Sprintf("%s[%d]", name, i), "must be an object with a role")
		}
		empty = false
	}
	if empty {
		return invalid(name, "is required, and must not be empty")
	}
	return nil
}

func (x *call) startMessage() {
	if x.last != nil {
		x.last.Reset()
	}
}

// readContent adds the next value, a string or an array of parts, to the prompt.
func (x *call) readContent() {
	switch c := x.json; c.Peek() {
	case '[':
		for range c.Elements {
			x.readContent()
		}
	case '{':
		x.addPrompt(c.Text(c.Member("text")))
	case '"':
		x.addPrompt(c.Text(c.Value()))
	default:
		v := c.Value()
		if _, isToken := v.Number(); isToken {
			x.addPrompt(v)
		}
	}
}

func (x *call) addPrompt(text []byte) {
	x.blocks.Add(text)
	x.PromptBytes += len(text)
	if x.last != nil {
		x.last.Write(text)
	}
}
