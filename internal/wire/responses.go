package wire

import (
	"bytes"
)

var responsesDialect = dialect{
	api:    Responses,
	path:   "/v1/responses",
	suffix: "/responses",
	request: func(b body, r Request) body {
		b.settings(r, "max_output_tokens")
		b.messages("input", r.Messages)
		return b
	},
	field:  responsesField,
	settle: settleResponses,
}

// responseFacts are the members whose meaning depends on the event's type, which may come last.
type responseFacts struct {
	status       value // of the response object in an event
	delta        value
	slot         int   // output_index
	tool         value // the name in an item that is added
	item, callID value // its type and its id
	reason       value // why the response is incomplete
}

func responsesField(p *payload, key []byte) bool {
	if !p.stream {
		return p.responseMember(key)
	}
	switch string(key) {
	case "delta":
		p.response.delta = p.Value()
	case "output_index":
		p.response.slot = p.Value().Count()
	case "item":
		for key := range p.Fields {
			switch string(key) {
			case "name":
				p.response.tool = p.Value()
			case "type":
				p.response.item, p.chosen = p.Value(), true
			case "call_id":
				p.response.callID = p.Value()
			default:
				p.Value()
			}
		}
	case "response":
		p.expect('{', "response")
		for key := range p.Fields {
			if string(key) == "status" {
				p.response.status = p.Value()
			} else if !p.responseMember(key) {
				p.trailer(key)
			}
		}
	default:
		return false
	}
	return true
}

// responseMember reads a member of a response object, which is a plain reply or part of an event.
func (p *payload) responseMember(key []byte) bool {
	switch string(key) {
	case "output":
		p.known, p.native = true, true
		p.expect('[', "output")
		for i := range p.Elements {
			p.outputItem(i)
		}
	case "incomplete_details", "status_details":
		for key := range p.Fields {
			if string(key) == "reason" {
				p.response.reason = p.Value()
			} else {
				p.trailer(key)
			}
		}
	default:
		return false
	}
	return true
}

func (p *payload) outputItem(slot int) {
	first := len(p.pieces)
	var kind, callID value
	var f function
	p.expect('{', "an output item")
	for key := range p.Fields {
		switch string(key) {
		case "type":
			kind, p.chosen = p.Value(), true
		case "content":
			p.textContent()
		case "summary":
			p.content(reasoningPiece)
		case "name":
			f.name = p.Value()
		case "call_id":
			callID = p.Value()
		case "arguments", "input", "code":
			f.arguments = p.Value()
		default:
			p.Value()
		}
	}
	switch kind := p.Text(kind); {
	case string(kind) == "reasoning":
		for i := range p.pieces[first:] {
			p.pieces[first+i].kind = reasoningPiece
		}
	case bytes.HasSuffix(kind, []byte("_call")):
		p.filled = true // a built-in tool has neither name nor arguments
		fallthrough
	case f.arguments != nil:
		p.addCallID(slot, kind, callID, f.name)
		p.addCall(slot, f)
	}
}

// addCallID leaves out the types of item that the server answers by itself.
func (p *payload) addCallID(slot int, item []byte, id, name value) {
	if string(item) == "function_call" || string(item) == "custom_tool_call" {
		p.add(callIDPiece, slot, id)
		p.add(needsIDPiece, slot, name)
	}
}

func settleResponses(p *payload) {
	if p.stream && p.response.status != nil {
		p.status = p.response.status
	} else if p.stream && bytes.Count(p.kind, []byte(".")) > 1 {
		p.status = nil // response.<item>.<what>: a tool may fail in a healthy response
	}
	status := p.Text(p.status)
	switch string(status) {
	case "failed", "cancelled", "canceled":
		p.failed = true
	case "queued", "in_progress":
		p.unready = true
	}
	incomplete := string(status) == "incomplete"
	if p.stream {
		incomplete = p.responseEvent() || incomplete
		if !p.terminal {
			return
		}
	}
	// Hidden reasoning can use up the limit before there is an item.
	p.chosen = p.chosen || incomplete
	reason := p.response.reason
	if !incomplete && !p.failed {
		reason = nil // clients go by the status
	}
	switch {
	case string(p.Text(reason)) == "max_output_tokens", incomplete && !reason.HasText():
		p.finished(finishLength)
	case reason.HasText():
		p.finished(reason)
	case !p.failed && !p.unready:
		p.finished(finishStop)
	}
}

var finishLength, finishStop = value(`"length"`), value(`"stop"`)

// responseEvent acts on an event's type, and reports whether that is response.incomplete.
func (p *payload) responseEvent() (incomplete bool) {
	kind := p.event
	if p.kind.HasText() {
		kind = p.Text(p.kind)
	}
	kind, p.known = bytes.CutPrefix(kind, []byte("response."))
	p.native = p.known
	if p.known {
		switch string(kind) {
		case "completed", "done", "incomplete":
			p.terminal = true
			return string(kind) == "incomplete"
		case "failed", "cancelled", "canceled", "error":
			p.failed = true
		}
	}
	// Only a terminal event's copy of the output can count.
	p.pieces, p.filled = p.pieces[:0], false
	if !p.known {
		return false
	}
	r := &p.response
	if what, ok := bytes.CutSuffix(kind, []byte(".delta")); ok {
		piece := deltaKind(what)
		if piece != opaquePiece && piece != argumentsPiece && !r.delta.IsNull() && !r.delta.IsString() {
			p.wrong = "delta"
		}
		if piece == argumentsPiece {
			p.addArguments(r.slot, r.delta)
		} else {
			p.add(piece, r.slot, r.delta)
		}
	} else if bytes.HasPrefix(kind, []byte("output_item.")) {
		p.addCallID(r.slot, p.Text(r.item), r.callID, r.tool)
		p.add(announcedPiece, r.slot, r.tool)
	}
	return false
}

// deltaKind classifies the middle of an event type response.<what>.delta.
func deltaKind(what []byte) pieceKind {
	switch {
	case string(what) == "output_text", bytes.HasSuffix(what, []byte("transcript")):
		return textPiece
	case string(what) == "refusal":
		return refusalPiece
	case bytes.HasPrefix(what, []byte("reasoning")):
		return reasoningPiece
	case bytes.Contains(what, []byte("_call")):
		return argumentsPiece
	}
	return opaquePiece
}
