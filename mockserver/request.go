package mockserver

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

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
	x := call{Request: r, api: apiOf(r.Path), json: new(walker)}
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
type fields [len(fieldNames)]value

var fieldNames = [...]string{
	"model", "messages", "stream", "stream_options", "max_tokens", "prompt", "input", "instructions", "n",
	"max_completion_tokens", "max_output_tokens", "ignore_eos", "tools", "tool_choice",
}

func (f *fields) get(name string) value { return f[slices.Index(fieldNames[:], name)] }

func (x *call) parse() *refusal {
	w := x.json
	w.reset(x.Body)
	isObject := w.each('{', func(name []byte) {
		i := slices.IndexFunc(fieldNames[:], func(known string) bool { return known == string(name) })
		if v := w.take(); i >= 0 {
			x.fields[i] = v
		}
	})
	switch {
	case w.err != nil || len(bytes.Trim(x.Body[w.decoder.InputOffset():], " \t\r\n")) > 0:
		return &refusal{status: http.StatusBadRequest, message: fmt.Sprintf("the body is not valid JSON after byte %d", w.decoder.InputOffset())}
	case x.api.read == nil:
		return nil
	case !isObject:
		return &refusal{status: http.StatusBadRequest, message: "the body is not a JSON object"}
	}
	refusal := x.api.read(x, &x.fields)
	x.PromptTokens = x.blocks.Tokens
	return refusal
}

// readOptions reads what OpenAI's APIs share. The first of the limits that is set applies.
func (x *call) readOptions(f *fields, limits ...string) *refusal {
	model, stream, streamOptions, n := f.get("model"), f.get("stream"), f.get("stream_options"), f.get("n")
	x.Model, x.Stream = string(x.json.text(model)), stream.kind() == 't'
	x.includeUsage, x.ignoreEOS = x.json.find(streamOptions, "include_usage").kind() == 't', f.get("ignore_eos").kind() == 't'
	switch {
	case !model.isNull() && model.kind() != '"':
		return invalid("model", "must be a string")
	case !stream.isNull() && !x.Stream && stream.kind() != 'f':
		return invalid("stream", "must be true or false")
	case !streamOptions.isNull() && !x.Stream:
		return invalid("stream_options", "is only allowed when 'stream' is true")
	case !n.isNull() && n.integer() != 1:
		return invalid("n", "must be 1: the mock gives one choice")
	}
	for _, name := range limits {
		if limit := f.get(name); !limit.isNull() {
			if x.MaxTokens = max(0, limit.integer()); x.MaxTokens == 0 || x.MaxTokens > maxTokens {
				return invalid(name, fmt.Sprintf("must be an integer from 1 to %d", maxTokens))
			}
			break
		}
	}
	if choice := f.get("tool_choice"); !choice.isNull() && x.api.output == anyOutput {
		x.forcedTool = x.chosenTool(choice, f.get("tools"))
	}
	return nil
}

// chosenTool names the function that tool_choice demands, if it demands one.
func (x *call) chosenTool(tool, tools value) string {
	w := x.json
	if string(w.text(tool)) == "required" {
		w.reset(tools)
		tool = nil
		w.each('[', func([]byte) {
			if v := w.take(); tool == nil {
				tool = v
			}
		})
	}
	return cmp.Or(string(w.text(w.find(tool, "function", "name"))), string(w.text(w.find(tool, "name"))))
}

// readPrompt reads a string, or an array of strings or of token numbers.
func (x *call) readPrompt(name string, prompt value) *refusal {
	if prompt.kind() != '"' && prompt.kind() != '[' {
		return invalid(name, "is required, as a string or an array")
	}
	x.startMessage()
	x.json.reset(prompt)
	x.readContent()
	return nil
}

func (x *call) readMessages(name string, messages value, needRole bool) (problem *refusal) {
	w, count := x.json, 0
	w.reset(messages)
	w.each('[', func([]byte) {
		hasRole := false
		x.startMessage()
		isObject := w.each('{', func(member []byte) {
			switch string(member) {
			case "role":
				hasRole = len(w.text(w.take())) > 0
			case "content", "output":
				x.readContent()
			default:
				w.take()
			}
		})
		if problem == nil && (!isObject || needRole && !hasRole) {
			problem = invalid(fmt.Sprintf("%s[%d]", name, count), "must be an object with a role")
		}
		count++
	})
	if count == 0 {
		return invalid(name, "is required, and must not be empty")
	}
	return problem
}

func (x *call) startMessage() {
	if x.last != nil {
		x.last.Reset()
	}
}

// readContent adds the next value, a string or an array of parts, to the prompt.
func (x *call) readContent() {
	w := x.json
	switch w.decoder.PeekKind() {
	case '[':
		w.each('[', func([]byte) { x.readContent() })
	case '{':
		w.each('{', func(member []byte) {
			if isText, v := string(member) == "text", w.take(); isText {
				x.addPrompt(w.text(v))
			}
		})
	case '0':
		x.addPrompt(w.take())
	default:
		x.addPrompt(w.text(w.take()))
	}
}

func (x *call) addPrompt(text []byte) {
	x.blocks.Add(text)
	if x.last != nil {
		x.last.Write(text)
	}
}
