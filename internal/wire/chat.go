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
		for i := range p.Elements {
			p.choice(i, output)
		}
	case "x_groq":
		for key := range p.Fields {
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
		p.Value()
	}
}

func (p *payload) choice(index int, output func(*payload, []byte) bool) {
	first := len(p.pieces)
	var reason value
	p.expect('{', "a choice")
	for key := range p.Fields {
		if output(p, key) {
			p.native, p.chosen = true, true
			continue
		}
		switch string(key) {
		case "index":
			index = p.Value().Count()
		case "finish_reason":
			reason = p.Value()
		case "delta", "message", "text":
			p.alien = !p.Value().IsNull() || p.alien
		default:
			p.trailer(key)
		}
	}
	for i := range p.pieces[first:] {
		p.pieces[first+i].choice = index
	}
	p.started |= 1 << (index % 64)
	if reason.HasText() {
		p.chosen = true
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
	for key := range p.Fields {
		switch string(key) {
		case "content":
			p.textContent()
		case "reasoning_content", "reasoning", "reasoning_details":
			// Routers send the same thought under several of these names.
			if before := len(p.pieces); !p.SkipIf(reasoned) {
				p.content(reasoningPiece)
				reasoned = len(p.pieces) > before
			}
		case "refusal":
			p.add(refusalPiece, 0, p.Value())
		case "tool_calls":
			p.expect('[', "tool_calls")
			for i := range p.Elements {
				p.toolCall(i)
			}
		case "function_call":
			p.addCall(0, p.function())
		case "audio":
			p.add(opaquePiece, 0, p.Member("data"))
		default:
			p.Value()
		}
	}
	return true
}

type function struct{ name, arguments value }

func (p *payload) toolCall(slot int) {
	var id value
	var f function
	p.expect('{', "a tool call")
	for key := range p.Fields {
		switch string(key) {
		case "index":
			if v := p.Value(); p.stream && !v.IsNull() {
				slot = v.Count()
			}
		case "id":
			id = p.Value()
		case "function", "custom":
			if !p.SkipIf(p.Peek() == 'n') {
				f = p.function()
			}
		default:
			p.Value()
		}
	}
	p.add(callIDPiece, slot, id)
	p.add(needsIDPiece, slot, f.name)
	p.addCall(slot, f)
}

func (p *payload) function() (f function) {
	p.expect('{', "a function")
	for key := range p.Fields {
		switch string(key) {
		case "name":
			f.name = p.Value()
		case "arguments", "input":
			f.arguments = p.Value()
		default:
			p.Value()
		}
	}
	return f
}

func (p *payload) addCall(slot int, f function) {
	p.add(namePiece, slot, f.name)
	p.addArguments(slot, f.arguments)
}
