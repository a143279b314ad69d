package mockserver

var completionsAPI = api{
	suffix:    "/completions",
	output:    onlyText,
	read:      readCompletions,
	plain:     plainCompletion,
	putError:  putOpenAIError,
	open:      func(x *call) { x.keepHead("cmpl-", "text_completion") },
	delta:     deltaCompletion,
	finish:    func(x *call) { x.finishChoices(`{"index":0,"text":""`) },
	terminate: sendDone,
	fail:      failChoices,
}

func readCompletions(x *call, f *fields) *refusal {
	if r := x.readOptions(f, "max_tokens"); r != nil {
		return r
	}
	return x.readPrompt("prompt", f.get("prompt"))
}

func plainCompletion(x *call, parts []part) {
	x.putEnvelope("cmpl-", "text_completion")
	x.put(`{"index":0,"text":`)
	if len(parts) == 0 {
		x.put(`""`)
	} else {
		x.putPiece(&parts[0], parts[0].data)
	}
	x.endPlain()
}

func deltaCompletion(x *call, i, from, to int) {
	p := &x.parts[i]
	x.putHead()
	x.put(`{"index":0,"text":`)
	x.putPiece(p, p.data[from:to])
	x.put(`,"logprobs":null`)
	x.endDelta()
}
