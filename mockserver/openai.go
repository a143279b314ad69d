package mockserver

import "net/http"

// This file has what OpenAI's APIs have in common.

func putOpenAIError(x *call, r *refusal) {
	kind := "invalid_request_error"
	switch {
	case r.status == http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case r.status >= http.StatusInternalServerError:
		kind = "server_error"
	}
	x.put(`{"error":{"message":`)
	x.putString(r.message)
	x.put(`,"type":`)
	x.putString(kind)
	x.put(`,"param":`)
	x.putOptional(r.param)
	x.put(`,"code":`)
	x.putOptional(r.code)
	x.put(`}}`)
}

// putID appends an identifier that is unique to the request, without its closing quote.
func (x *call) putID(prefix string) {
	x.put(`"`)
	x.put(prefix)
	x.putInt(x.Number)
}

func (x *call) putCallID(p *part) {
	x.putID("call_")
	x.put("_")
	x.putInt(p.tool)
	x.put(`"`)
}

// putEnvelope opens a chat or legacy completion, up to its choices.
func (x *call) putEnvelope(idPrefix, object string) {
	x.put(`{"id":`)
	x.putID(idPrefix)
	x.put(`","object":"`)
	x.put(object)
	x.put(`","created":`)
	x.putInt(int(x.start.Unix()))
	x.put(`,"model":`)
	x.putString(x.model())
	x.put(`,"choices":[`)
}

// keepHead renders, once per stream, all that comes before each event's choices.
func (x *call) keepHead(idPrefix, object string) {
	from := len(x.buf)
	x.begin("")
	x.putEnvelope(idPrefix, object)
	x.head, x.buf = append(x.head, x.buf[from:]...), x.buf[:from]
}

func (x *call) putHead() { x.buf = append(x.buf, x.head...) }

// putUsage appends the usage member, under the API's words for input and output.
func (x *call) putUsage(input, output string) {
	if x.fault.Kind == NoUsage {
		return
	}
	u := x.usage
	member := func(before, word, after string, n int) {
		x.put(before)
		x.put(word)
		x.put(after)
		x.putInt(n)
	}
	member(`,"usage":{"`, input, `_tokens":`, u.PromptTokens)
	member(`,"`, output, `_tokens":`, u.CompletionTokens)
	member(`,"`, "total", `_tokens":`, u.PromptTokens+u.CompletionTokens)
	member(`,"`, input, `_tokens_details":{"cached_tokens":`, u.CachedTokens)
	member(`},"`, output, `_tokens_details":{"reasoning_tokens":`, u.ReasoningTokens)
	x.put(`}}`)
}

// putChoice opens a choice, up to its output.
func (x *call) putChoice(index int) {
	if index == 0 { // worth its lines at millions of events a second
		x.put(`{"index":0,`)
		return
	}
	x.put(`{"index":`)
	x.putInt(index)
	x.put(",")
}

// putFinish closes a choice with the finish reason.
func (x *call) putFinish() {
	x.put(`,"logprobs":null,"finish_reason":`)
	x.putString(x.finish)
	x.put(`}`)
}

// putCompletion renders a plain chat or legacy completion.
func (x *call) putCompletion(idPrefix, object string, putOutput func(*call, []part), parts []part) {
	x.putEnvelope(idPrefix, object)
	for choice := range x.choices() {
		x.putComma(choice > 0)
		x.putChoice(choice)
		putOutput(x, parts)
		x.putFinish()
	}
	x.put(`]`)
	x.putUsage("prompt", "completion")
	x.put(`}`)
}

// endDelta closes an output event of a chat or legacy completion.
func (x *call) endDelta() {
	x.put(`,"finish_reason":null}]}`)
	if x.pad > 0 {
		x.putPad()
	}
	x.end()
}

// finishChoices sends the finish reason, and the usage if the request asked for it.
func (x *call) finishChoices(noOutput string) {
	for choice := range x.choices() {
		x.putHead()
		x.putChoice(choice)
		x.put(noOutput)
		x.putFinish()
		x.put(`]}`)
		x.end()
	}
	x.noteFinish()
	if x.includeUsage && x.fault.Kind != NoUsage {
		x.putHead()
		x.put(`]`)
		x.putUsage("prompt", "completion")
		x.put(`}`)
		x.end()
		x.noteUsage()
	}
}

func sendDone(x *call) {
	x.begin("")
	x.put("[DONE]")
	x.end()
}

func failChoices(x *call, message string, terminate bool) {
	x.begin("")
	putOpenAIError(x, &refusal{status: http.StatusInternalServerError, message: message})
	x.end()
	if terminate {
		sendDone(x)
	}
}
