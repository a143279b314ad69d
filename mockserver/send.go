package mockserver

import (
	"html"
	"net/http"
	"slices"
	"strconv"
)

// An api is one dialect. Each has a file, and a line in apis.
type api struct {
	suffix  string // of the path
	output  outputKind
	choices bool // a reply can have several, which all get the same answer
	// read takes the prompt and the options from a request. Nil takes any JSON.
	read func(x *call, f *fields) *refusal
	// plain renders the whole reply with the given parts.
	plain func(x *call, parts []part)
	// putError renders an error object.
	putError func(x *call, r *refusal)

	// A stream is open, then for each part delta once or more, then finish and terminate.
	open func(x *call)
	// delta renders the event for x.parts[i].data[from:to].
	delta     func(x *call, i, from, to int)
	finish    func(x *call)
	terminate func(x *call)
	// fail ends a stream with an error, with or without its terminator.
	fail func(x *call, message string, terminate bool)
}

type outputKind int

const (
	anyOutput outputKind = iota
	onlyText
	noTokens
)

// apis are matched in this order.
var apis = []*api{&chatAPI, &completionsAPI, &responsesAPI, &predictAPI}

// faultToken returns how many tokens come before the fault, or -1 if none is due at a token.
func (x *call) faultToken() int {
	if x.fault.Kind.atToken() {
		return min(x.fault.After, x.tokens)
	}
	return -1
}

// respond readies the headers of a reply, and deals with a fault that comes before them.
func (x *call) respond(status int, contentType []string) bool {
	x.status, x.contentType = status, contentType
	if !x.fault.BeforeHeaders {
		return true
	}
	ok := x.sleepUntil(x.due) && x.strike()
	x.fault = &noFault
	return ok
}

func (x *call) sendStream() {
	if !x.respond(http.StatusOK, streamType) {
		return
	}
	events := x.tokens/x.mock.cfg.TokensPerEvent + len(x.parts)
	x.progress.parts, x.progress.marks = x.parts, make([]mark, 0, min(events, 1<<16))
	if x.framing.EarlyHeaders {
		if !x.sleepUntil(0) {
			return
		}
		if x.api.open(x); !x.flush() {
			return
		}
	}
	if !x.sleepUntil(x.due) {
		return
	}
	if !x.framing.EarlyHeaders {
		x.api.open(x)
	}
	if !x.sendTokens() {
		return
	}
	if x.api.finish(x); x.fault.Kind == NoTerminator {
		return
	}
	x.api.terminate(x)
	x.progress.whole = x.eventFits() && !x.broken && x.tokens > 0
}

// sendTokens sends each output event when it is due, and reports whether the reply goes on.
func (x *call) sendTokens() bool {
	perEvent, faultAt := x.mock.cfg.TokensPerEvent, x.faultToken()
	x.pad = x.framing.Pad
	var sent mark
	for i := range x.parts {
		p := &x.parts[i]
		for from, left := 0, p.tokens; left > 0; {
			done := int(sent.tokens)
			if done > 0 {
				x.advance(1)
			}
			if done == faultAt && (!x.reach() || !x.strike()) {
				return false
			}
			n := min(left, perEvent)
			if done < faultAt {
				n = min(n, faultAt-done)
			}
			if x.advance(n - 1); !x.reach() {
				return false
			}
			to := p.skip(from, n)
			if x.api.delta(x, i, from, to); !x.eventFits() {
				return false
			}
			sent.bytes += uint32((to - from) * x.choices())
			sent.tokens += uint32(n)
			x.progress.marks = append(x.progress.marks, sent)
			from, left = to, left-n
		}
	}
	return faultAt != x.tokens || x.strike()
}

// noteFinish and noteUsage tell the journal what the event just rendered carries.
func (x *call) noteFinish() {
	if x.eventFits() {
		x.progress.finish = x.finish
	}
}

func (x *call) noteUsage() {
	if x.eventFits() && x.fault.Kind != NoUsage {
		x.progress.usage = x.usage
	}
}

// decode lets the time pass in which a plain reply's tokens are made.
func (x *call) decode() bool {
	rest := max(0, x.tokens-1)
	if x.mock.cfg.BatchGap > 0 { // each gap depends on who else is running by then
		for ; rest > 0 && x.sleepUntil(x.due); rest-- {
			x.advance(1)
		}
	}
	x.advance(rest)
	return x.sleepUntil(x.due)
}

func (x *call) sendPlain() {
	if !x.respond(http.StatusOK, jsonType) || !x.decode() {
		return
	}
	x.api.plain(x, x.parts)
	x.pad = x.framing.Pad
	x.putPad()
	at := len(x.buf) / 2
	if n := x.faultToken(); n >= 0 && x.tokens > 0 {
		at = x.tokenOffset(n)
	}
	if !x.breakPlain(at) {
		return
	}
	x.progress.whole = x.fault.Kind != NoOutput
	if x.api.output == noTokens {
		return
	}
	x.progress.parts, x.progress.finish = x.parts, x.finish
	x.noteUsage()
	if x.tokens > 0 {
		sent := mark{tokens: uint32(x.tokens)}
		for i := range x.parts {
			sent.bytes += uint32(len(x.parts[i].data) * x.choices())
		}
		x.progress.marks = append(x.firstMark[:0], sent)
	}
}

// tokenOffset returns where the first n tokens end in the plain reply that fills
// the buffer: the first byte at which a reply of only those would differ.
func (x *call) tokenOffset(n int) int {
	size := len(x.buf)
	x.api.plain(x, firstTokens(x.parts, n))
	whole, short := x.buf[:size], x.buf[size:]
	x.buf = whole
	at := 0
	for at < min(size-1, len(short)) && whole[at] == short[at] {
		at++
	}
	return at
}

// breakPlain applies the fault to the plain reply in the buffer, at the given
// byte if it is due at a token. It reports whether the reply is still whole.
func (x *call) breakPlain(at int) (whole bool) {
	x.length = len(x.buf)
	switch x.fault.Kind {
	case Disconnect, Reset, Stall:
		rest := slices.Clone(x.buf[at:])
		if x.buf = x.buf[:at]; !x.strike() {
			return false
		}
		x.buf = append(x.buf, rest...)
		return true
	case Cut:
		x.buf = x.buf[:at]
	case NoTerminator:
		x.buf = x.buf[:max(0, len(x.buf)-1)]
	case BadJSON:
		x.buf = append(x.buf[:0], badJSON...)
	case ErrorEvent:
		x.buf = x.buf[:0]
		x.api.putError(x, &refusal{status: http.StatusInternalServerError, message: x.fault.message()})
	default:
		if x.fits(0) {
			return true
		}
		x.applyCut()
	}
	x.length = len(x.buf)
	return false
}

// A refusal is an error that the mock answers with.
type refusal struct {
	status               int
	message, param, code string
}

func invalid(param, problem string) *refusal {
	return &refusal{status: http.StatusBadRequest, param: param, message: "'" + param + "' " + problem}
}

func (x *call) refuse(r *refusal) {
	x.fault = &noFault
	x.api.putError(x, r)
	x.status, x.contentType, x.length = r.status, jsonType, len(x.buf)
}

// sendStatus carries out a fault of the Status kinds.
func (x *call) sendStatus() {
	f := x.fault
	if !x.sleepUntil(f.For) {
		return
	}
	switch x.status = f.status(); f.Kind {
	case StatusJSON:
		x.contentType = jsonType
		x.api.putError(x, &refusal{status: x.status, message: f.message()})
	case StatusHTML:
		x.contentType = []string{"text/html; charset=utf-8"}
		title := strconv.Itoa(x.status) + " " + http.StatusText(x.status)
		x.put("<html><head><title>" + title + "</title></head><body><h1>" + title + "</h1><p>" + html.EscapeString(f.message()) + "</p></body></html>\n")
	}
	x.length = len(x.buf)
}
