package wire

var chatDialect = dialect{
	api:    Chat,
	path:   "/v1/chat/completions",
	suffix: "/chat/completions",
	done:   true,
	request: func(b body, r Request) body {
		b.completionSettings(r)
		b.messages("messages", r.Messages)
		return b
	},
	field: func(p *payload, key []byte) bool { return p.completionField(key, chatOutput) },
}

// completionSettings writes the members that chat and legacy completions share.
func (b *body) completionSettings(r Request) {
	b.settings(r, "max_tokens")
	if r.Stream {
		b.literal("stream_options", `{"include_usage":true}`)
	}
}

// completionField reads the top-level members that chat and legacy completions share.
// output consumes the member of a choice that holds the output, and returns false for any other.
func (p *payload) completionField(key []byte, output func(*payload, []byte) bool) bool {
	switch string(key) {
	case "choices":
		p.known = true
		p.expect('[', "choices")
		for i := range p.elements {
			p.choice(i, output)
		}
	case "x_groq":
		for key := range p.fields {
			p.trailer(key)
		}
	default:
		return false
	}
	return true
}

// trailer consumes a member of an object in which some vendors put their usage and errors.
func (p *payload) trailer(key []byte) {
	switch string(key) {
	case "error":
		p.errorMember()
	case "usage":
		p.usageMember()
	default:
		p.value()
	}
}

func (p *payload) choice(index int, output func(*payload, []byte) bool) {
	first := len(p.pieces)
	var reason value
	p.expect('{', "a choice")
	for key := range p.fields {
		if output(p, key) {
			p.native = true
			continue
		}
		switch string(key) {
		case "index":
			index = p.value().count()
		case "finish_reason":
			reason = p.value()
		case "delta", "message", "text":
			p.alien = !p.value().isNull() || p.alien
		default:
			p.trailer(key)
		}
	}
	for i := range p.pieces[first:] {
		p.pieces[first+i].choice = index
	}
	p.started |= 1 << (index % 64)
	if reason.hasText() {
		p.stopped |= 1 << (index % 64)
		p.finished(reason)
	}
}

func chatOutput(p *payload, key []byte) bool {
	// Perplexity's chunks also hold the whole message so far, which must not count twice.
	name := "message"
	if p.stream {
		name = "delta"
	}
	if string(key) != name {
		return false
	}
	p.expect('{', name)
	reasoned := false
	for key := range p.fields {
		switch string(key) {
		case "content":
			p.textContent()
		case "reasoning_content", "reasoning", "reasoning_details":
			// Routers send the same thought under several of these names.
			if before := len(p.pieces); !p.skipIf(reasoned) {
				p.content(reasoningPiece)
				reasoned = len(p.pieces) > before
			}
		case "refusal":
			p.add(refusalPiece, 0, p.value())
		case "tool_calls":
			p.expect('[', "tool_calls")
			for i := range p.elements {
				p.toolCall(i)
			}
		case "function_call":
			p.addCall(0, p.function())
		case "audio":
			p.add(opaquePiece, 0, p.member("data"))
		default:
			p.value()
		}
	}
	return true
}

type function struct{ name, arguments value }

func (p *payload) toolCall(slot int) {
	var id value
	var f function
	p.expect('{', "a tool call")
	for key := range p.fields {
		switch string(key) {
		case "index":
			if v := p.value(); p.stream && !v.isNull() {
				slot = v.count()
			}
		case "id":
			id = p.value()
		case "function", "custom":
			if !p.skipIf(p.peek() == 'n') {
				f = p.function()
			}
		default:
			p.value()
		}
	}
	p.add(callIDPiece, slot, id)
	p.addCall(slot, f)
}

func (p *payload) function() (f function) {
	p.expect('{', "a function")
	for key := range p.fields {
		switch string(key) {
		case "name":
			f.name = p.value()
		case "arguments", "input":
			f.arguments = p.value()
		default:
			p.value()
		}
	}
	return f
}

func (p *payload) addCall(slot int, f function) {
	p.add(namePiece, slot, f.name)
	p.addArguments(slot, f.arguments)
}
