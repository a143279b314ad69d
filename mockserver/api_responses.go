package mockserver

var responsesAPI = api{
	suffix:    "/responses",
	read:      readResponses,
	plain:     func(x *call, parts []part) { putResponse(x, responseStatus(x), parts) },
	putError:  putOpenAIError,
	open:      openResponse,
	delta:     deltaResponse,
	finish:    func(x *call) { closeItem(x, len(x.parts)-1) },
	terminate: terminateResponse,
	fail:      failResponse,
}

// Each part is an output item of its own, under these names.
var itemNames = [...]struct{ id, content, member, delta, done string }{
	reasoningPart: {"rs_", "reasoning_text", "text", "response.reasoning_text.delta", "response.reasoning_text.done"},
	textPart:      {"msg_", "output_text", "text", "response.output_text.delta", "response.output_text.done"},
	refusalPart:   {"msg_", "refusal", "refusal", "response.refusal.delta", "response.refusal.done"},
	toolPart:      {"fc_", "", "arguments", "response.function_call_arguments.delta", "response.function_call_arguments.done"},
}

const inProgress = "in_progress"

func readResponses(x *call, f *fields) *refusal {
	if r := x.readOptions(f, "max_output_tokens"); r != nil {
		return r
	}
	x.addPrompt(x.json.Text(f.get("instructions")))
	if input := f.get("input"); !input.IsString() {
		return x.readMessages("input", input, false)
	}
	return x.readPrompt("input", f.get("input"))
}

func responseStatus(x *call) string {
	if x.finish == "length" || x.finish == "content_filter" {
		return "incomplete"
	}
	return "completed"
}

// putResponseHead opens the response object, up to and including its status.
func putResponseHead(x *call, status string) {
	x.put(`{"id":`)
	x.putID("resp_")
	x.put(`","object":"response","created_at":`)
	x.putInt(int(x.start.Unix()))
	x.put(`,"model":`)
	x.putString(x.model())
	x.put(`,"status":`)
	x.putString(status)
}

func putResponse(x *call, status string, parts []part) {
	putResponseHead(x, status)
	x.put(`,"error":null,"incomplete_details":`)
	switch {
	case status != "incomplete":
		x.putNull()
	case x.finish == "length":
		x.put(`{"reason":"max_output_tokens"}`)
	default:
		x.put(`{"reason":"content_filter"}`)
	}
	x.put(`,"output":[`)
	for i := range parts {
		x.putComma(i > 0)
		putItem(x, i, &parts[i], true)
	}
	x.put(`]`)
	if status != inProgress {
		x.putUsage("input", "output")
	}
	x.put(`}`)
}

func putItemID(x *call, i int, p *part) {
	x.putID(itemNames[p.kind].id)
	x.put("_")
	x.putInt(i)
	x.put(`"`)
}

// putItem renders an output item as it is when added, or when done.
func putItem(x *call, i int, p *part, done bool) {
	x.put(`{"id":`)
	putItemID(x, i, p)
	data := ""
	if done {
		data = p.data
		x.put(`,"status":"completed"`)
	} else {
		x.put(`,"status":"in_progress"`)
	}
	switch p.kind {
	case toolPart:
		x.put(`,"type":"function_call","call_id":`)
		x.putCallID(p)
		x.put(`,"name":`)
		x.putString(p.name)
		putMember(x, p, data)
		x.put(`}`)
		return
	case reasoningPart:
		x.put(`,"type":"reasoning","summary":[],"content":[`)
	default:
		x.put(`,"type":"message","role":"assistant","content":[`)
	}
	if done {
		putContent(x, p, data)
	}
	x.put(`]}`)
}

func putContent(x *call, p *part, data string) {
	x.put(`{"type":`)
	x.putString(itemNames[p.kind].content)
	if p.kind == textPart {
		x.put(`,"annotations":[]`)
	}
	putMember(x, p, data)
	x.put(`}`)
}

func putMember(x *call, p *part, data string) {
	x.put(",")
	x.putString(itemNames[p.kind].member)
	x.put(":")
	x.putPiece(p, data)
}

func beginEvent(x *call, name string) {
	x.begin(name)
	x.put(`{"type":"`)
	x.put(name)
	x.put(`","sequence_number":`)
	x.putInt(x.sequence)
	x.sequence++
}

func endEvent(x *call) {
	x.put(`}`)
	x.end()
}

// beginPartEvent starts an event about the content of item i.
func beginPartEvent(x *call, name string, i int) {
	beginEvent(x, name)
	x.put(`,"item_id":`)
	putItemID(x, i, &x.parts[i])
	x.put(`,"output_index":`)
	x.putInt(i)
	if x.parts[i].kind != toolPart {
		x.put(`,"content_index":0`)
	}
}

func sendResponseEvent(x *call, name, status string, parts []part) {
	beginEvent(x, name)
	x.put(`,"response":`)
	putResponse(x, status, parts)
	endEvent(x)
}

func sendItemEvent(x *call, name string, i int, done bool) {
	beginEvent(x, name)
	x.put(`,"output_index":`)
	x.putInt(i)
	x.put(`,"item":`)
	putItem(x, i, &x.parts[i], done)
	endEvent(x)
}

func sendContentEvent(x *call, name string, i int, data string) {
	if p := &x.parts[i]; p.kind != toolPart {
		beginPartEvent(x, name, i)
		x.put(`,"part":`)
		putContent(x, p, data)
		endEvent(x)
	}
}

func openResponse(x *call) {
	sendResponseEvent(x, "response.created", inProgress, nil)
	sendResponseEvent(x, "response.in_progress", inProgress, nil)
}

func deltaResponse(x *call, i, from, to int) {
	p := &x.parts[i]
	if from == 0 {
		closeItem(x, i-1)
		sendItemEvent(x, "response.output_item.added", i, false)
		sendContentEvent(x, "response.content_part.added", i, "")
	}
	beginPartEvent(x, itemNames[p.kind].delta, i)
	if p.kind == textPart {
		x.put(`,"logprobs":[]`)
	}
	x.put(`,"delta":`)
	x.putPiece(p, p.data[from:to])
	x.put(`}`)
	x.putPad()
	x.end()
}

func closeItem(x *call, i int) {
	if i < 0 {
		return
	}
	p := &x.parts[i]
	beginPartEvent(x, itemNames[p.kind].done, i)
	if p.kind == toolPart {
		x.put(`,"name":`)
		x.putString(p.name)
	}
	putMember(x, p, p.data)
	endEvent(x)
	sendContentEvent(x, "response.content_part.done", i, p.data)
	sendItemEvent(x, "response.output_item.done", i, true)
}

func terminateResponse(x *call) {
	status := responseStatus(x)
	sendResponseEvent(x, "response."+status, status, x.parts)
	x.noteFinish()
	x.noteUsage()
}

func failResponse(x *call, message string, terminate bool) {
	if terminate {
		beginEvent(x, "response.failed")
		x.put(`,"response":`)
		putResponseHead(x, "failed")
		x.put(`,"output":[],"error":{"code":"server_error","message":`)
		x.putString(message)
		x.put(`}}`)
	} else {
		beginEvent(x, "error")
		x.put(`,"code":"server_error","param":null,"message":`)
		x.putString(message)
	}
	endEvent(x)
}
