// Package wire builds requests for the inference APIs, reads their replies and judges them.
//
// It holds the two halves of one rule: a broken reply is never [OK], and a healthy server's
// dialect always is. Every payload is validated as JSON in full, in the same pass that picks out
// the few fields that matter; the other fields may hold anything.
package wire

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strings"
	"time"
)

// An API names a request and reply format. It has no exported methods, since users see it as benchtest.API.
type API string

// The APIs that this package speaks.
const (
	Chat        API = "chat"
	Completions API = "completions"
	Responses   API = "responses"
	Predict     API = "predict"
)

// A dialect is all that is particular to one API. Each has a file of its own.
type dialect struct {
	api    API
	path   string // the usual route
	suffix string // what any route to it ends in
	// request writes the members of a request body.
	request func(body, Request) body
	// field consumes the value of one top-level member of a payload, or returns false.
	field func(p *payload, key []byte) bool
	// settle, if set, draws the conclusions that depend on several members.
	settle func(p *payload)
	// done says that a stream's terminator is [DONE].
	done bool
}

// dialects is ordered so that no suffix is hidden by a shorter one.
var dialects = []*dialect{&chatDialect, &completionsDialect, &responsesDialect, &predictDialect}

func (a API) dialect() *dialect {
	for _, d := range dialects {
		if d.api == a {
			return d
		}
	}
	return nil
}

// APIOf returns the API that a URL path names, under any prefix.
func APIOf(urlPath string) (API, bool) {
	urlPath = strings.TrimRight(urlPath, "/")
	for _, d := range dialects {
		if strings.HasSuffix(urlPath, d.suffix) {
			return d.api, true
		}
	}
	return "", false
}

// Path returns the API's usual route, such as /v1/chat/completions, or "" if a is none of the constants.
func Path(a API) string {
	if d := a.dialect(); d != nil {
		return d.path
	}
	return ""
}

// orChat resolves the zero API.
func (a API) orChat() *dialect {
	if d := a.dialect(); d != nil {
		return d
	}
	return &chatDialect
}

// An Outcome says how a request ended. Each request has exactly one.
type Outcome string

const (
	// OK is a 2xx reply that is well-formed and whole, with some output, or a choice and counted tokens.
	OK Outcome = "ok"
	// IncompleteStream is a body that ended cleanly before its terminator, or inside a payload.
	IncompleteStream Outcome = "incomplete_stream"
	// StreamError is an error that the server reported inside a 2xx reply.
	StreamError Outcome = "stream_error"
	// HTTPError is a status other than 2xx.
	HTTPError Outcome = "http_error"
	// MalformedResponse is a whole payload that is not the API's JSON, a stream in place of a
	// plain reply or the reverse, or a reply past [Options.MaxBytes].
	MalformedResponse Outcome = "malformed_response"
	// EmptyResponse is a complete reply with no output, and either no tokens or no choice.
	EmptyResponse Outcome = "empty_response"
	// TransportError is a connection that failed.
	TransportError Outcome = "transport_error"
	// Timeout is a request whose time ran out.
	Timeout Outcome = "timeout"
	// Cancelled is a request on which the client hung up on purpose.
	Cancelled Outcome = "cancelled"
)

// Failed reports whether the request neither succeeded nor was hung up on purpose.
func (o Outcome) Failed() bool { return o != OK && o != Cancelled }

// DefaultMaxBytes is the default of [Options.MaxBytes].
const DefaultMaxBytes = 64 << 20

// Options say what reply to expect and what to keep of it.
type Options struct {
	// API is the format of the reply. The zero value is [Chat].
	API API
	// Stream says that a stream was asked for. [Predict] has no streams and ignores it.
	Stream bool
	// MaxBytes bounds one event or one plain body, after decompression. It also bounds a run of
	// comments and other lines without a payload, though never to less than 1 MiB.
	// Zero means [DefaultMaxBytes].
	MaxBytes int
	// AcceptMissingDone accepts a stream that ends cleanly without [DONE], between two events,
	// once every choice has had a finish reason.
	AcceptMissingDone bool
	// Accept replaces the rule that a [Predict] reply has non-empty actions. It sees only whole
	// JSON that is no error, and must not keep body. An error makes the reply [MalformedResponse].
	Accept func(body []byte) error
	// Keep fills [Reply.Content], and [Reply.Body] for a plain reply.
	Keep bool
	// OnOutput is called for each output-bearing event of a stream, with the time at which its
	// bytes were read and the running total of decoded text, reasoning, refusal and tool
	// arguments, in bytes. A tool call's name is output but adds nothing to the total.
	// Returning false hangs up: the outcome is [Cancelled].
	OnOutput func(at time.Time, total int) bool
	// Scrub is applied to the server's text before it is shortened into [Reply.Message].
	Scrub func(string) string
}

// A ToolCall is one call of a tool, put together from its fragments.
type ToolCall struct{ Name, Arguments string }

// Content is the decoded output of a reply. Of several choices it holds the first that had output.
type Content struct {
	Text, Reasoning, Refusal string
	ToolCalls                []ToolCall
}

// A Reply is the verdict on one response, and what was learnt from it up to that verdict.
type Reply struct {
	Outcome Outcome
	// Message gives the cause of a failure on one short line, in the server's words if it had any.
	Message string
	// Status is the HTTP status, or 0 if no response came.
	Status int
	// End is when the terminator, the end of a plain body or the failure was read.
	End time.Time
	// Tokens is the last non-zero count of output tokens that the server gave. Without one it is
	// the number of output-bearing events, and Estimated is set.
	Tokens    int
	Estimated bool
	// These are the server's counts, or 0.
	PromptTokens, CachedTokens, ReasoningTokens, TotalTokens int
	// CountsCached says that the server gave CachedTokens, if only as 0.
	CountsCached bool
	// Outline is filled for a stream.
	Outline Outline
	// Finish is the last finish reason. A Responses status is given in the words of [Chat]:
	// stop, tool_calls, length or content_filter. Like Content it is there to be compared, so
	// [Options.Scrub] does not apply: whoever prints it must scrub it.
	Finish string
	// ContentType is the header, which has no part in the verdict.
	ContentType string
	// Lax names a liberty that the server took, which this reader allows and OpenAI's SDKs do not.
	// Those in tool calls are seen only under [Options.Keep].
	Lax string
	// Content and Body are filled under [Options.Keep].
	Content Content
	Body    []byte
	// Server holds, in seconds, each Server-Timing entry and each number of a [Predict] reply's
	// timing_ms, whose nested keys are joined with dots. It is nil when there are none.
	Server map[string]float64
}

// Failed returns the reply for an error before or inside a body: [Timeout] or [TransportError].
func Failed(err error) Reply {
	outcome, message := failure(err)
	return Reply{Outcome: outcome, Message: message, End: time.Now()}
}

func failure(err error) (Outcome, string) {
	outcome := TransportError
	if ne, ok := errors.AsType[net.Error](err); ok && ne.Timeout() || errors.Is(err, context.DeadlineExceeded) {
		outcome = Timeout
	}
	if ue, ok := errors.AsType[*url.Error](err); ok {
		err = ue.Err // the URL may hold a key
	}
	return outcome, err.Error()
}
