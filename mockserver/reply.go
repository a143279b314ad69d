package mockserver

import (
	"cmp"
	"net/http"
	"strings"
	"time"
	"unicode"
)

// A Reply is a scripted or computed answer. Its parts are sent in the order of
// their fields, and cut off at the request's token limit. A Reply with neither
// those nor a Body gets generated text. The completions API carries only Text.
type Reply struct {
	// Reasoning is sent as reasoning_content, or as a reasoning item.
	Reasoning string
	// Text is the answer.
	Text string
	// Refusal is the model declining to answer.
	Refusal string
	// ToolCalls are sent with 8 characters of their arguments to a token.
	ToolCalls []ToolCall
	// Body is sent as it is in place of all those: a /predict reply, or JSON or
	// events of your own making.
	Body string
	// Finish is the finish reason. Empty means "stop", "tool_calls" or "length", as fits.
	Finish string
	// Usage, unless zero, is reported in place of the true counts.
	Usage Usage
	// Header is added to the reply, over [Config.Header].
	Header http.Header
	// TTFT and TokenGap, unless zero, take the place of the Config's.
	TTFT, TokenGap time.Duration
	// Fault, if it has a Kind, breaks this reply in place of [Config.Faults].
	// Its selectors are not consulted.
	Fault Fault
}

// A ToolCall asks the client to call a function.
type ToolCall struct {
	// Name is the function's, and Arguments is JSON.
	Name, Arguments string
}

// Usage counts tokens.
type Usage struct {
	// PromptTokens includes CachedTokens.
	PromptTokens, CachedTokens int
	// CompletionTokens includes ReasoningTokens.
	CompletionTokens, ReasoningTokens int
}

func (r *Reply) validate(v *violations, at string) {
	if r.TTFT != 0 || r.TokenGap != 0 {
		notNegative(v, at+"TTFT", r.TTFT)
		between(v, at+"TokenGap", r.TokenGap, 0, maxGap)
	}
	if r.Body != "" && r.hasParts() {
		v.check(false, at+"Body", "excludes Reasoning, Text, Refusal and ToolCalls")
	}
	if f := &r.Fault; f.Kind != "" || f.After != 0 || f.Status != 0 { // else a forgotten Kind would pass for no fault
		r.Fault.validate(v, at+"Fault.")
	}
}

func (r *Reply) hasParts() bool {
	return r.Reasoning != "" || r.Text != "" || r.Refusal != "" || len(r.ToolCalls) > 0
}

type partKind uint8

const (
	reasoningPart partKind = iota
	textPart
	refusalPart
	toolPart
)

// A part is a run of tokens of one kind.
type part struct {
	data      string
	name      string // a tool's
	tool      int    // how many tool calls come before
	tokens    int
	kind      partKind
	generated bool // the words have known sizes, and need no escaping
}

const argumentsPerToken = 8

// skip returns where the n tokens that start at offset end.
func (p *part) skip(offset, n int) int {
	if p.generated {
		if offset == 0 && n > 0 && p.data[0] != ' ' {
			offset, n = tagSize, n-1
		}
		return offset + n*wordSize
	}
	for range n {
		offset += p.tokenSize(p.data[offset:])
	}
	return offset
}

func (p *part) tokenSize(s string) int {
	runes, inWord := 0, false
	for i, c := range s {
		space := unicode.IsSpace(c)
		if p.kind == toolPart && runes == argumentsPerToken || p.kind != toolPart && inWord && space {
			return i
		}
		runes, inWord = runes+1, !space
	}
	return len(s)
}

// An answer is a Reply made ready for one request.
type answer struct {
	parts  []part
	tokens int
	finish string
	usage  Usage
}

// add appends a part, as far as the limit allows, and reports whether all of it fitted.
func (a *answer) add(p part, limit int) bool {
	if p.data == "" && p.kind != toolPart {
		return true
	}
	if a.tokens == limit {
		return false
	}
	p.data = strings.ToValidUTF8(p.data, "\uFFFD")
	end := 0
	for more := true; more; more = end < len(p.data) && a.tokens < limit {
		end = p.skip(end, 1)
		p.tokens++
		a.tokens++
	}
	fitted := end == len(p.data)
	p.data = p.data[:end]
	a.parts = append(a.parts, p)
	return fitted
}

func (a *answer) script(r *Reply, limit int, textOnly bool) {
	fitted := true
	for kind, data := range [...]string{reasoningPart: r.Reasoning, textPart: r.Text, refusalPart: r.Refusal} {
		if !textOnly || partKind(kind) == textPart {
			fitted = fitted && a.add(part{kind: partKind(kind), data: data}, limit)
		}
	}
	if !textOnly {
		for i, c := range r.ToolCalls {
			fitted = fitted && a.add(part{kind: toolPart, data: c.Arguments, name: c.Name, tool: i}, limit)
			a.finish = "tool_calls"
		}
	}
	if !fitted {
		a.finish = "length"
	}
}

func (a *answer) generate(draws random, tokens, reasoning int) {
	text := part{kind: textPart, data: draws.text(tokens), tokens: tokens, generated: true}
	if reasoning = min(reasoning, tokens); reasoning > 0 {
		end := text.skip(0, reasoning)
		a.parts = append(a.parts, part{kind: reasoningPart, data: text.data[:end], tokens: reasoning, generated: true})
		text.data, text.tokens = text.data[end:], tokens-reasoning
	}
	if text.tokens > 0 {
		a.parts = append(a.parts, text)
	}
	a.tokens = tokens
}

// firstTokens returns the parts that hold the first n tokens.
func firstTokens(parts []part, n int) []part {
	var kept []part
	for _, p := range parts {
		if n == 0 {
			break
		}
		p.tokens = min(p.tokens, n)
		p.data = p.data[:p.skip(0, p.tokens)]
		kept, n = append(kept, p), n-p.tokens
	}
	return kept
}

// compose decides what the request is answered with.
func (x *call) compose(r *Reply, cached int) {
	cfg, a, limit := &x.mock.cfg, &x.answer, x.MaxTokens
	a.parts, a.finish = x.firstPart[:0], "stop"
	draws := newRandom(cfg.Seed, x.Number, forText)
	switch {
	case x.fault.Kind == NoOutput || x.api.output == noTokens:
	case r.hasParts():
		a.script(r, cmp.Or(limit, maxTokens), x.api.output == onlyText)
	case x.forcedTool != "":
		forced := Reply{ToolCalls: []ToolCall{{x.forcedTool, `{"id":"` + draws.text(1) + `"}`}}}
		a.script(&forced, cmp.Or(limit, maxTokens), false)
	default:
		tokens, reasoning := cmp.Or(cfg.Tokens, limit, 16), cfg.ReasoningTokens
		if limit > 0 && (tokens >= limit || x.ignoreEOS) {
			tokens, a.finish = limit, "length"
		}
		if x.api.output == onlyText {
			reasoning = 0
		}
		a.generate(draws, tokens, reasoning)
	}
	a.finish = cmp.Or(r.Finish, a.finish)
	a.usage = Usage{PromptTokens: x.PromptTokens, CachedTokens: cached, CompletionTokens: a.tokens * x.choices()}
	if len(a.parts) > 0 && a.parts[0].kind == reasoningPart {
		a.usage.ReasoningTokens = a.parts[0].tokens * x.choices()
	}
	a.usage = cmp.Or(r.Usage, a.usage)
}
