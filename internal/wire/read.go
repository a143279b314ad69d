package wire

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"net/http"
	"strings"
	"sync"

	"github.com/goodput/goodput/internal/jsonscan"
)

const (
	// maxErrorBody is how much of a body is read for the message of an [HTTPError].
	maxErrorBody = 64 << 10
	// A reader that has grown past these sizes is not passed on to the next reply.
	maxPooled       = 256 << 10
	maxPooledPieces = 64
)

// A reader judges one reply.
type reader struct {
	Options
	source
	payload payload
	tally
	sse
}

// A tally is the sum of the payloads that took effect.
type tally struct {
	outcome Outcome // empty until the verdict is in
	message string

	events, total    int  // output-bearing events, and their decoded bytes
	filled           bool // there is output that no event counted
	native, alien    bool
	chosen           bool
	started, stopped uint64
	finish           string
	usage            usage
	outline          Outline
	kept             keeper
	keptBytes        int
}

var readers = sync.Pool{New: func() any { return new(reader) }}

// Read reads a response as far as its verdict, which for a healthy stream is the terminator.
// It neither drains nor closes the body, and the request's context bounds its time.
// A stream's trailers come after that, and are left to the caller.
// A body in gzip is decoded, whether or not that was asked for.
func Read(resp *http.Response, o Options) Reply {
	r := readers.Get().(*reader)
	r.begin(resp, o)
	reply := Reply{Status: resp.StatusCode, ContentType: resp.Header.Get("Content-Type")}
	switch {
	case resp.StatusCode/100 != 2:
		r.readRefusal(resp.StatusCode)
	case r.payload.stream:
		r.readStream()
	default:
		r.readPlain(resp.ContentLength)
	}
	r.report(&reply)
	if r.outcome == OK && !r.payload.stream {
		reply.Server = r.payload.timings
	}
	reply.AddTimings(resp.Header)
	if !r.payload.stream {
		reply.AddTimings(resp.Trailer)
	}
	r.release()
	return reply
}

// AddTimings adds the Server-Timing entries of a header or trailer to r.Server.
func (r *Reply) AddTimings(h http.Header) { r.Server = withServerTiming(r.Server, h["Server-Timing"]) }

func (r *reader) begin(resp *http.Response, o Options) {
	if o.MaxBytes <= 0 {
		o.MaxBytes = DefaultMaxBytes
	}
	r.Options, r.body = o, resp.Body
	if coding := resp.Header["Content-Encoding"]; len(coding) == 1 &&
		(strings.EqualFold(coding[0], "gzip") || strings.EqualFold(coding[0], "x-gzip")) {
		r.body = gunzip(resp.Body)
	}
	r.payload.dialect = o.API.orChat()
	r.payload.stream = o.Stream && o.API != Predict
	r.payload.ownRule = o.Accept != nil && o.API == Predict
}

func (r *reader) release() {
	p := &r.payload
	if cap(r.buf) > maxPooled || p.Held() > maxPooled || cap(p.pieces) > maxPooledPieces {
		return
	}
	p.Reset(nil)
	p.facts, p.event = facts{}, nil
	clear(p.pieces[:cap(p.pieces)])
	r.Options, r.source, r.tally = Options{}, source{buf: r.buf[:0]}, tally{}
	r.sse = sse{name: r.name[:0]}
	readers.Put(r)
}

func (r *reader) report(reply *Reply) {
	reply.Outcome, reply.Message, reply.End = r.outcome, oneLine(r.scrub(r.message)), r.at
	if reply.Message == "" && r.outcome.Failed() {
		reply.Message = "an error without a printable message"
	}
	reply.Tokens, reply.PromptTokens, reply.CachedTokens = r.usage.output, r.usage.prompt, r.usage.cached
	reply.ReasoningTokens, reply.TotalTokens, reply.CountsCached = r.usage.reasoning, r.usage.total, r.usage.countsCached
	if reply.Tokens == 0 && r.API != Predict && (r.events > 0 || r.filled) {
		reply.Tokens, reply.Estimated = max(r.events, 1), true
	}
	if r.payload.stream {
		reply.Outline = r.outline
		reply.Outline.MoreChoices = max(0, bits.OnesCount64(r.stopped)-1)
	}
	reply.Finish = r.finish
	if r.API == Responses && r.finish == "stop" && r.filled {
		reply.Finish = "tool_calls"
	}
	if r.crowded {
		reply.Lax = "events are not separated by a blank line, so SDKs take them for one"
	} else if !r.kept.answerable() {
		reply.Lax = "a tool call lacks an id of its own, so the client cannot answer it"
	}
	if r.Keep {
		reply.Content = r.kept.content()
		if !r.payload.stream {
			reply.Body = bytes.Clone(r.buf)
		}
	}
}

func (r *reader) scrub(text string) string {
	if r.Scrub == nil || text == "" {
		return text
	}
	return r.Scrub(text)
}

// quote prepares the server's raw text for a message. Markup may cut a key in two, so it goes last.
func (r *reader) quote(text string) string { return withoutMarkup(r.scrub(text)) }

// decide gives the verdict, unless it is already in.
func (r *reader) decide(outcome Outcome, message string) {
	if r.outcome == "" {
		r.outcome, r.message = outcome, message
	}
}

// broke gives the verdict on a body that could not be read to its end.
func (r *reader) broke(err error) {
	switch {
	case errors.Is(err, errTooLong):
		r.decide(MalformedResponse, fmt.Sprintf("an event or body is over the limit of %d bytes", r.MaxBytes))
	case errors.Is(err, errGzip):
		r.decide(MalformedResponse, err.Error())
	case errors.Is(err, errGzipCut):
		r.decide(IncompleteStream, err.Error())
	default:
		r.decide(failure(err))
	}
}

func (r *reader) readRefusal(status int) {
	body, _ := r.all(0, maxErrorBody) // the status is the verdict, however the body ends
	body = jsonscan.Trim(bytes.TrimPrefix(body, bom))
	message := fmt.Sprintf("HTTP %d", status)
	words := cmp.Or(errorInStream(body, r.payload.dialect), serverMessage(body))
	if words = cmp.Or(strings.TrimSpace(r.quote(words)), http.StatusText(status)); words != "" {
		message += ": " + words
	}
	r.decide(HTTPError, message)
}

func (r *reader) readPlain(size int64) {
	body, err := r.all(size, r.MaxBytes)
	body = jsonscan.Trim(bytes.TrimPrefix(body, bom))
	p := &r.payload
	shape := invalid
	if len(body) > 0 && !errors.Is(err, errTooLong) {
		if shape = p.parse(body); p.failed {
			r.decide(StreamError, p.errorMessage())
		} else if shape == invalid {
			if message := errorInStream(body, p.dialect); message != "" {
				r.decide(StreamError, message)
			}
		}
	}
	switch {
	case r.outcome != "":
	case err != nil:
		r.broke(err)
	case len(body) == 0:
		r.decide(MalformedResponse, "the body is empty")
	case shape == cutShort:
		r.decide(IncompleteStream, "the body ended inside its JSON")
	case shape == invalid:
		r.decide(MalformedResponse, "the body is not one JSON value: "+r.quote(string(body)))
	case p.ownRule:
		if err := r.Accept(body); err != nil {
			r.decide(MalformedResponse, err.Error())
		}
		r.decide(OK, "")
	case p.wrong != "":
		r.decide(MalformedResponse, p.wrongType())
	case p.unready:
		r.decide(IncompleteStream, "the response's status is still "+string(p.Text(p.status)))
	case !p.known:
		r.decide(MalformedResponse, fmt.Sprintf("not a reply of the %s API: %s", p.dialect.api, body))
	default:
		r.apply()
		r.complete()
	}
}

func (p *payload) wrongType() string {
	return fmt.Sprintf("%s has the wrong type for the %s API: %s", p.wrong, p.dialect.api, p.Source())
}

// errorInStream returns the message of the error that body holds if it is read as a stream, or "".
func errorInStream(body []byte, d *dialect) string {
	r := reader{Options: Options{MaxBytes: len(body)}, source: source{buf: body, err: io.EOF}}
	r.payload.dialect, r.payload.stream = d, true
	if r.readStream(); r.outcome != StreamError {
		return ""
	}
	return r.message
}

// apply lets a sound payload take effect, and reports whether it bore output.
func (r *reader) apply() (output bool) {
	p := &r.payload
	r.usage.update(p.usage)
	r.native, r.alien = r.native || p.native, r.alien || p.alien
	r.started, r.stopped = r.started|p.started, r.stopped|p.stopped
	r.filled, r.chosen = r.filled || p.filled, r.chosen || p.chosen
	r.noteFinish()
	if p.terminal && r.events > 0 {
		return false // it repeats what the deltas brought
	}
	words := 0
	for _, piece := range p.pieces {
		data := []byte(piece.data)
		if piece.data.IsString() {
			data = p.Text(piece.data)
		}
		if piece.kind <= argumentsPiece {
			r.total += len(data)
			if p.stream {
				words += r.outline.words(piece.kind, data)
			}
		}
		output = output || piece.kind < callIDPiece
		r.filled = r.filled || piece.kind == announcedPiece
		if r.Keep {
			r.kept.add(piece, data)
			r.keptBytes += len(data)
		}
	}
	if output {
		r.events++
		r.outline.addEvent(words)
	}
	return output
}

func (r *reader) noteFinish() {
	switch finish := r.payload.finish; string(finish) {
	case "", r.finish:
	case "stop":
		r.finish = "stop" // the usual ones cost no allocation
	case "length":
		r.finish = "length"
	default:
		r.finish = string(finish)
	}
}

// complete gives the verdict on a reply that reached its end without a fault.
func (r *reader) complete() {
	switch {
	case r.isAlien():
		r.decide(MalformedResponse, r.alienMessage())
	case r.API == Predict && !r.filled:
		r.decide(EmptyResponse, "the reply has no actions")
	case r.events == 0 && !r.filled && r.usage.output == 0:
		r.decide(EmptyResponse, "the reply has no output and no tokens")
	case r.events == 0 && !r.filled && !r.chosen:
		r.decide(EmptyResponse, "the reply counts tokens, but has no choice or output item")
	default:
		r.decide(OK, "")
	}
}

// isAlien reports whether the reply had payloads of another API and none with this one's output.
// One among this API's own is a vendor's addition, and harmless.
func (r *reader) isAlien() bool { return r.alien && !r.native }

func (r *reader) alienMessage() string {
	return fmt.Sprintf("the reply is not in the format of the %s API", r.payload.dialect.api)
}
