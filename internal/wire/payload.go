package wire

import (
	"bytes"
	"cmp"

	"github.com/goodput/goodput/internal/jsonscan"
)

// A payload is one JSON text of a reply, an event's data or a plain body, and what it says.
// Parsing only collects facts: none takes effect unless the text turns out whole.
type payload struct {
	jsonscan.Cursor
	dialect *dialect
	stream  bool
	ownRule bool   // Options.Accept applies
	event   []byte // the name of the event that carries it
	pieces  []piece
	facts
}

type value = jsonscan.Value

type facts struct {
	known    bool   // has a top-level member that marks this API
	native   bool   // has the member in which this API puts output
	chosen   bool   // has a choice or an output item, even an empty one
	alien    bool   // looks like another API's
	wrong    string // a member that we use and that holds the wrong type
	others   int    // top-level members that are neither this API's nor part of an error
	terminal bool   // ends a stream
	unready  bool   // a plain reply that says it is not finished
	filled   bool   // has output that is not text, such as actions

	failed bool  // reports an error
	cause  value // the error member, if that is how

	// Top-level members that several APIs and error envelopes share.
	kind, status, detail, message value
	code                          int

	finish           []byte
	started, stopped uint64 // one bit per choice that was seen, and that finished
	usage            usage
	timings          map[string]float64
	response         responseFacts
}

type usage struct {
	output, prompt, cached, reasoning, total int
	countsCached                             bool
}

// update keeps the last non-zero counts. Servers repeat running totals, so they are never summed.
func (u *usage) update(v usage) {
	*u = usage{
		output: cmp.Or(v.output, u.output), prompt: cmp.Or(v.prompt, u.prompt), cached: cmp.Or(v.cached, u.cached),
		reasoning: cmp.Or(v.reasoning, u.reasoning), total: cmp.Or(v.total, u.total), countsCached: v.countsCached || u.countsCached,
	}
}

func (u *usage) addCached(v value) {
	u.cached, u.countsCached = max(u.cached, v.Count()), u.countsCached || !v.IsNull()
}

// A piece is one non-empty fragment of output.
type piece struct {
	kind   pieceKind
	choice int
	slot   int   // which tool call
	data   value // a string; tool arguments may be an object
}

type pieceKind uint8

const (
	textPiece pieceKind = iota
	reasoningPiece
	refusalPiece
	argumentsPiece
	namePiece   // a tool's name
	opaquePiece // output that is not text, such as audio
	// The kinds below say which tool call the others belong to, and are not output themselves.
	callIDPiece
	announcedPiece // a tool's name, ahead of its deltas
	needsIDPiece   // the name of a tool that the client must answer by the call's id
)

// A shape is how far a text is JSON.
type shape uint8

const (
	whole shape = iota
	cutShort
	invalid
)

// parse reads src, which must not be blank.
func (p *payload) parse(src []byte) shape {
	p.Reset(src)
	p.facts, p.pieces = facts{}, p.pieces[:0]
	switch p.Peek() {
	case '{':
		p.members()
	case '[': // Gemini wraps its errors in an array.
		for range p.Elements {
			p.members()
		}
		p.wrong = "the payload"
	default:
		p.Value()
		p.wrong = "the payload"
	}
	if p.Err() != nil {
		p.failed = false
		if p.Cut() {
			return cutShort
		}
		return invalid
	}
	if p.dialect.settle != nil {
		p.dialect.settle(p)
	}
	p.failed = p.failed || p.isEnvelope()
	if len(p.Rest()) > 0 {
		return invalid
	}
	return whole
}

func (p *payload) members() {
	for key := range p.Fields {
		switch string(key) {
		case "id", "created", "model":
			p.Value()
		case "object":
			p.failed = string(p.Text(p.Value())) == "error" || p.failed
		case "type":
			p.kind = p.Value()
		case "error":
			p.errorMember()
		case "usage":
			p.usageMember()
		case "status":
			p.status = p.Value()
			p.code = max(p.code, p.status.Count())
		case "code", "status_code", "statusCode":
			p.code = max(p.code, p.Value().Count())
		case "message":
			p.message = p.Value()
		case "detail":
			p.detail = p.nonBlank()
		default:
			if !p.dialect.field(p, key) {
				p.others++
				p.Value()
			}
		}
	}
}

// isEnvelope recognises the errors that have no error member.
func (p *payload) isEnvelope() bool {
	if string(p.Text(p.status)) == "error" {
		return true
	}
	kind := p.Text(p.kind)
	if bytes.HasSuffix(kind, []byte("error")) || bytes.HasSuffix(kind, []byte("Error")) {
		return true
	}
	if p.ownRule && p.others > 0 {
		return false // the user's rule knows what these members mean
	}
	// /predict may send its timings, or null actions, with an error.
	bare := !p.known || p.dialect.api == Predict && !p.filled
	return bare && (p.detail != nil || p.message.HasText() && p.code >= 400)
}

// nonBlank consumes a value, and returns it unless it is made only of null, false, 0 and "".
// Typed servers send such zero values in the error member of healthy replies.
func (p *payload) nonBlank() value {
	start := p.Pos()
	if p.AnyLeaf(func(v value) bool {
		f, _ := v.Number()
		return f != 0 || v.HasText() || string(v) == "true"
	}) {
		return p.Since(start)
	}
	return nil
}

func (p *payload) errorMember() {
	if v := p.nonBlank(); v != nil && p.cause == nil {
		p.failed, p.cause = true, v
	}
}

func (p *payload) usageMember() {
	var u usage
	for key := range p.Fields {
		switch string(key) {
		case "completion_tokens", "output_tokens":
			u.output = max(u.output, p.Value().Count())
		case "prompt_tokens", "input_tokens":
			u.prompt = max(u.prompt, p.Value().Count())
		case "prompt_cache_hit_tokens", "cached_tokens":
			u.addCached(p.Value())
		case "prompt_tokens_details", "input_tokens_details":
			u.addCached(p.Member("cached_tokens"))
		case "reasoning_tokens":
			u.reasoning = max(u.reasoning, p.Value().Count())
		case "completion_tokens_details", "output_tokens_details":
			u.reasoning = max(u.reasoning, p.Member("reasoning_tokens").Count())
		case "total_tokens":
			u.total = max(u.total, p.Value().Count())
		default:
			p.Value()
		}
	}
	p.usage.update(u)
}

// finished records a finish reason, some of which are errors. The first of those stands.
func (p *payload) finished(reason value) {
	if reason.HasText() && !isFailure(p.finish) {
		if p.finish = p.Text(reason); len(p.finish) != len(reason)-len(`""`) {
			p.finish = bytes.Clone(p.finish) // it was decoded into scratch space
		}
		p.failed = p.failed || isFailure(p.finish)
	}
}

func isFailure(finish []byte) bool {
	for _, reason := range [...]string{"error", "abort", "insufficient_system_resource", "network_error"} {
		if len(finish) == len(reason) && bytes.EqualFold(finish, []byte(reason)) {
			return true
		}
	}
	return false
}

// expect notes a member that we use and whose value is not null and does not start with first.
func (p *payload) expect(first byte, name string) {
	if k := p.Peek(); k != first && k != 'n' {
		p.wrong = name
	}
}

// add records v as output if it is a non-empty string.
func (p *payload) add(kind pieceKind, slot int, v value) {
	if v.HasText() {
		p.pieces = append(p.pieces, piece{kind: kind, slot: slot, data: v})
	}
}

// addArguments records a tool's arguments, which some servers send as an object, not a string.
func (p *payload) addArguments(slot int, v value) {
	if v.HasText() || len(v) > 0 && v[0] == '{' {
		p.pieces = append(p.pieces, piece{kind: argumentsPiece, slot: slot, data: v})
	}
}

// content reads a string, or a list of strings and typed parts, as output of the given kind.
func (p *payload) content(kind pieceKind) {
	if p.Peek() != '[' {
		p.add(kind, 0, p.Value())
		return
	}
	for range p.Elements {
		if p.Peek() != '{' {
			p.add(kind, 0, p.Value())
			continue
		}
		var text value
		textKind := kind
		for key := range p.Fields {
			switch string(key) {
			case "type":
				if t := p.Text(p.Value()); bytes.HasPrefix(t, []byte("reasoning")) || string(t) == "thinking" {
					textKind = reasoningPiece
				}
			case "text":
				text = p.Value()
			case "thinking", "summary":
				p.content(reasoningPiece)
			case "refusal":
				p.add(refusalPiece, 0, p.Value())
			default:
				p.Value()
			}
		}
		p.add(textKind, 0, text)
	}
}

// textContent is content for a member that must hold text.
func (p *payload) textContent() {
	if p.Peek() != '[' {
		p.expect('"', "content")
	}
	p.content(textPiece)
}
