package mockserver

import "github.com/goodput/goodput/internal/jsonscan"

var completionsAPI = api{
	suffix:    "/completions",
	output:    onlyText,
	read:      readCompletions,
	choices:   true,
	plain:     func(x *call, parts []part) { x.putCompletion("cmpl-", "text_completion", putCompletionText, parts) },
	putError:  putOpenAIError,
	open:      func(x *call) { x.keepHead("cmpl-", "text_completion") },
	delta:     deltaCompletion,
	finish:    func(x *call) { x.finishChoices(`"text":""`) },
	terminate: sendDone,
	fail:      failChoices,
}

func readCompletions(x *call, f *fields) *refusal {
	if r := x.readOptions(f, "max_tokens"); r != nil {
		return r
	}
	x.moreChoices = x.choices()*max(1, batchSize(x.json, f.get("prompt"))) - 1
	return x.readPrompt("prompt", f.get("prompt"))
}

// batchSize counts the strings and arrays in an array. Each is a prompt of its own, and a number is only a token.
func batchSize(c *jsonscan.Cursor, prompt jsonscan.Value) (n int) {
	if c.Reset(prompt); c.Peek() != '[' {
		return 0
	}
	for range c.Elements {
		if first := c.Peek(); first == '"' || first == '[' {
			n++
		}
		c.Value()
	}
	return n
}

func putCompletionText(x *call, parts []part) {
	x.put(`"text":`)
	if len(parts) == 0 {
		x.put(`""`)
	} else {
		x.putPiece(&parts[0], parts[0].data)
	}
}

func deltaCompletion(x *call, i, from, to int) {
	p := &x.parts[i]
	for choice := range x.choices() {
		x.putHead()
		x.putChoice(choice)
		x.put(`"text":`)
		x.putPiece(p, p.data[from:to])
		x.put(`,"logprobs":null`)
		x.endDelta()
	}
}
