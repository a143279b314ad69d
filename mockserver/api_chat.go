package mockserver

var chatAPI = api{
	suffix:    "/chat/completions",
	read:      readChat,
	choices:   true,
	plain:     func(x *call, parts []part) { x.putCompletion("chatcmpl-", "chat.completion", putChatMessage, parts) },
	putError:  putOpenAIError,
	open:      openChat,
	delta:     deltaChat,
	finish:    func(x *call) { x.finishChoices(`"delta":{}`) },
	terminate: sendDone,
	fail:      failChoices,
}

var chatMembers = [...]string{reasoningPart: `"reasoning_content":`, textPart: `"content":`, refusalPart: `"refusal":`}

// chatDeltas start a delta, up to its output.
var chatDeltas = func() (starts [toolPart + 1]string) {
	for kind, member := range append(chatMembers[:], `"tool_calls":[{"index":`) {
		starts[kind] = `"delta":{` + member
	}
	return starts
}()

func readChat(x *call, f *fields) *refusal {
	if r := x.readOptions(f, "max_completion_tokens", "max_tokens"); r != nil {
		return r
	}
	return x.readMessages("messages", f.get("messages"), true)
}

func putChatMessage(x *call, parts []part) {
	x.put(`"message":{"role":"assistant"`)
	hasText := false
	for i := range parts {
		p := &parts[i]
		if p.kind != toolPart {
			hasText = hasText || p.kind == textPart
			x.put(",")
			x.put(chatMembers[p.kind])
			x.putPiece(p, p.data)
			continue
		}
		if p.tool == 0 {
			x.put(`,"tool_calls":[`)
		}
		x.putComma(p.tool > 0)
		x.put("{")
		putChatCall(x, p)
		x.putString(p.data)
		x.put(`}}`)
		if i == len(parts)-1 {
			x.put(`]`)
		}
	}
	if !hasText {
		x.put(`,"content":null`)
	}
	x.put(`}`)
}

// putChatCall renders a tool call up to its arguments.
func putChatCall(x *call, p *part) {
	x.put(`"id":`)
	x.putCallID(p)
	x.put(`,"type":"function","function":{"name":`)
	x.putString(p.name)
	x.put(`,"arguments":`)
}

func openChat(x *call) {
	x.keepHead("chatcmpl-", "chat.completion.chunk")
	for choice := range x.choices() {
		x.putHead()
		x.putChoice(choice)
		x.put(`"delta":{"role":"assistant","content":""},"finish_reason":null}]}`)
		x.end()
	}
}

func deltaChat(x *call, i, from, to int) {
	p := &x.parts[i]
	for choice := range x.choices() {
		x.putHead()
		x.putChoice(choice)
		x.put(chatDeltas[p.kind])
		if p.kind != toolPart {
			x.putPiece(p, p.data[from:to])
		} else {
			x.putInt(p.tool)
			x.put(",")
			if from == 0 {
				putChatCall(x, p)
			} else {
				x.put(`"function":{"arguments":`)
			}
			x.putString(p.data[from:to])
			x.put(`}}]`)
		}
		x.put(`}`)
		x.endDelta()
	}
}
