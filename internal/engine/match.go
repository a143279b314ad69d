package engine

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/goodput/goodput/internal/load"
	"github.com/goodput/goodput/internal/target"
	"github.com/goodput/goodput/internal/wire"
	"github.com/goodput/goodput/mockserver"
)

// match holds each successful reply against what the mocks sent. A gateway need
// not pass any header on, so replies are found by their output, which is unique
// unless the test scripts it.
func (s *Stage) match(r *Round, w load.Workload, warmedUp []int) error {
	mocks, _ := s.Mocks()
	up := upstream{
		byOutput: map[string]*sameOutput{}, byID: map[string][]*mockserver.Exchange{},
		byStart: map[string]string{}, prompts: map[string]uint64{},
	}
	complete := true
	var exchanges []mockserver.Exchange // of /predict
	for i, mock := range mocks {
		journal := mock.Journal()
		complete = complete && (len(journal) == 0 || journal[0].Number == 1)
		if s.API == wire.Predict {
			exchanges = append(exchanges, journal...)
		} else {
			for k := range journal {
				up.add(&journal[k])
			}
		}
		first := slices.IndexFunc(journal, func(x mockserver.Exchange) bool { return i >= len(warmedUp) || x.Number > warmedUp[i] })
		if first < 0 {
			first = len(journal)
		}
		r.Journals = append(r.Journals, journal[first:])
	}
	switch {
	case s.API == wire.Predict && (!s.target.Is().Served || s.target.Rewrites):
		return nil
	case len(s.Remotes()) > 0 && s.API != wire.Predict:
		return s.matchRemote(r)
	case len(mocks) == 0:
		return nil
	case !complete:
		return fmt.Errorf("the round is too large to check: %d requests overflow the mock's journal; send fewer", len(r.Samples))
	case s.API == wire.Predict:
		matchActions(r, exchanges)
		return nil
	}
	all := slices.Concat(r.warmup, r.Samples)
	for _, q := range all {
		up.prompts[q.ID] = q.Prompt
	}
	slices.SortStableFunc(all, func(a, b Request) int { return a.End.Compare(b.End) })
	for _, q := range all {
		up.claim(q.Sample)
	}
	for q := range r.successes() {
		up.check(q, s.target, s.API)
	}
	s.loseSettings(r, w, &up)
	return nil
}

// successes yields the requests that passed for whole, the warm-up's too.
func (r *Round) successes() iter.Seq[*Request] {
	return func(yield func(*Request) bool) {
		for _, requests := range [][]Request{r.warmup, r.Samples} {
			for i := range requests {
				if requests[i].Outcome == wire.OK && !yield(&requests[i]) {
					return
				}
			}
		}
	}
}

// upstream indexes the mocks' exchanges.
type upstream struct {
	byOutput map[string]*sameOutput
	byID     map[string][]*mockserver.Exchange
	all      []*mockserver.Exchange
	byPrompt map[string]*mockserver.Exchange // made when needed
	byStart  map[string]string               // the longest output that starts with these bytes
	prompts  map[string]uint64               // by request id
	verbatim bool                            // some reply was bytes of the test's or of a recording
	opaque   bool                            // some reply was raw bytes, whose meaning the mock does not know
}

// sameOutput holds the exchanges that sent one and the same output.
type sameOutput struct {
	finished, broken *mockserver.Exchange
	count            int    // of the finished ones
	prompt           uint64 // that the first of those answered; 0 until known
}

// start is enough of an output to tell generated ones apart.
func start(output string) string { return output[:min(len(output), 10)] }

// finished reports whether the model's answer was sent to its end, with or without a terminator.
func finished(x *mockserver.Exchange) bool { return x.Whole || x.Finish != "" }

func (u *upstream) add(x *mockserver.Exchange) {
	u.all = append(u.all, x)
	key := output(sentContent(x))
	if x.ID != "" {
		u.byID[x.ID] = append(u.byID[x.ID], x)
	}
	if len(key) > len(u.byStart[start(key)]) {
		u.byStart[start(key)] = key
	}
	u.verbatim = u.verbatim || x.Verbatim
	u.opaque = u.opaque || x.Whole && key == "" && x.Finish == ""
	// A Client passes arguments on as text, and a gateway may encode them anew.
	meant := output(meaning(sentContent(x)))
	same := cmp.Or(u.byOutput[key], u.byOutput[meant], new(sameOutput))
	u.byOutput[key], u.byOutput[meant] = same, same
	if finished(x) {
		same.finished = x
		same.count++
	} else if brokenOff(x) {
		same.broken = x
	}
}

// brokenOff reports whether the mock itself ended an answer early.
func brokenOff(x *mockserver.Exchange) bool { return !finished(x) && !x.ClientLeft && !x.End.IsZero() }

// claim settles whose prompt an output answers: that of the request whose id
// reached the mock, or else that of the first one to receive it.
func (u *upstream) claim(q *load.Sample) {
	if same := u.byOutput[output(meaning(q.Content))]; same != nil && same.count == 1 && same.prompt == 0 {
		same.prompt = cmp.Or(u.prompts[same.finished.ID], q.Prompt)
	}
}

func sentContent(x *mockserver.Exchange) wire.Content {
	c := wire.Content{Reasoning: x.Reasoning, Text: x.Text, Refusal: x.Refusal}
	for _, call := range x.ToolCalls {
		c.ToolCalls = append(c.ToolCalls, wire.ToolCall(call))
	}
	return c
}

// meaning spells each tool call's arguments in one way.
func meaning(c wire.Content) wire.Content {
	c.ToolCalls = slices.Clone(c.ToolCalls)
	for i, call := range c.ToolCalls {
		c.ToolCalls[i].Arguments = canonical(call.Arguments)
	}
	return c
}

// canonical returns the same text for JSON that means the same, and any other text as it is.
func canonical(text string) string {
	v := jsontext.Value(text)
	if v.Canonicalize(jsontext.CanonicalizeRawInts(false)) != nil { // an integer past 2^53 keeps its digits
		return text
	}
	return string(v)
}

// output joins all the content in the order in which a mock sends it.
func output(c wire.Content) string {
	parts := []string{c.Reasoning, c.Text, c.Refusal}
	for _, call := range c.ToolCalls {
		parts = append(parts, call.Arguments)
	}
	return strings.Join(parts, "")
}

// cutShort says how a reply that no finished exchange sent is only the start of an answer, if it is.
func (u *upstream) cutShort(q *Request, got string, rewrites bool) string {
	same, own := u.byOutput[got], u.byID[q.ID]
	switch {
	case got == "" || same != nil && same.finished != nil:
	case same != nil && same.broken != nil:
		return fmt.Sprintf("upstream broke off (%s) after %s", same.broken.Fault, Quote(got))
	case !rewrites && strings.HasPrefix(u.byStart[start(got)], got):
		return "the reply stops after " + Quote(got) + ", before the end of upstream's answer"
	case rewrites && len(own) > 0 && !slices.ContainsFunc(own, func(x *mockserver.Exchange) bool { return !brokenOff(x) }):
		return fmt.Sprintf("upstream broke off (%s) in every attempt", own[len(own)-1].Fault)
	}
	return ""
}

func (u *upstream) check(q *Request, spec target.Target, api wire.API) {
	got := output(meaning(q.Content))
	same := u.byOutput[got]
	q.Compared = !spec.Rewrites && (same != nil || !u.opaque)
	if how := u.cutShort(q, got, spec.Rewrites); how != "" {
		q.passedForWhole(how)
		return
	}
	switch {
	case q.Lax != "" && !u.verbatim: // the mock's own replies take no liberties
		q.garbled("real clients cannot use this reply: " + q.Lax)
		return
	case !q.Compared:
		return
	case same == nil || same.finished == nil:
		q.garbled(u.describe(got, u.byID[q.ID]))
		return
	case same.count == 1 && same.prompt != q.Prompt:
		q.garbled("the client got " + Quote(got) + ", which is upstream's answer to another prompt")
		return
	}
	x, certain := same.finished, same.count == 1
	for _, own := range u.byID[q.ID] {
		if !certain && finished(own) && u.byOutput[output(sentContent(own))] == same {
			x, certain = own, true
		}
	}
	if how := differ(x, q.Sample, api); how != "" && spec.Is().Served {
		q.garbled(how)
		return
	}
	switch served := spec.Is().Served; {
	case !served && q.Estimated && len(x.Sent) > 0:
		q.Tokens, q.Estimated = x.Sent[len(x.Sent)-1].Tokens, false
	case x.Usage.CompletionTokens > 0 && certain:
		q.Miscount = miscount(x.Usage, q, served)
	}
	if certain {
		q.exchange, q.Relay, q.Change = x, relay(x, q.Sample), weigh(x, q.Sample)
	}
	if certain && !x.Start.Before(q.Origin) {
		q.Forward = new(x.Start.Sub(q.Origin))
	}
}

// differ compares what the joined output leaves open.
func differ(x *mockserver.Exchange, got *load.Sample, api wire.API) string {
	sentAPI, _ := wire.APIOf(x.Path)
	sent := sentContent(x)
	switch c := got.Content; {
	case c.Text != sent.Text || c.Reasoning != sent.Reasoning:
		return fmt.Sprintf("upstream's text is %s, and the client's %s", Quote(sent.Text), Quote(c.Text))
	case !slices.Equal(meaning(c).ToolCalls, meaning(sent).ToolCalls):
		return fmt.Sprintf("upstream's tool calls are %s, and the client's %s", Quote(fmt.Sprint(sent.ToolCalls)), Quote(fmt.Sprint(c.ToolCalls)))
	case x.Finish != "" && got.Finish != x.Finish && (api == sentAPI && api != wire.Responses || unfinished(got.Finish) != unfinished(x.Finish)):
		return fmt.Sprintf("upstream's finish reason is %q, and the client's %q", x.Finish, got.Finish)
	}
	return ""
}

// unfinished keeps of a finish reason what every API can say: why the answer was cut short, if it was.
func unfinished(finish string) string {
	if finish == "length" || finish == "content_filter" {
		return finish
	}
	return ""
}

// miscount says how the usage that a client got differs from upstream's. A Client reports only its output tokens.
func miscount(sent mockserver.Usage, q *Request, served bool) string {
	if q.Estimated {
		return fmt.Sprintf("upstream's usage counts %d output tokens, and the client got no usage", sent.CompletionTokens)
	}
	total := sent.PromptTokens + sent.CompletionTokens
	for i, count := range []struct {
		name      string
		sent, got int
	}{
		{"output", sent.CompletionTokens, q.Tokens}, {"prompt", sent.PromptTokens, q.PromptTokens}, {"cached", sent.CachedTokens, q.CachedTokens},
		{"total", total, cmp.Or(q.TotalTokens, total)}, {"reasoning", sent.ReasoningTokens, cmp.Or(q.ReasoningTokens, sent.ReasoningTokens)},
	} {
		if count.sent != count.got && (served || i == 0) {
			return fmt.Sprintf("upstream's usage counts %d %s tokens, and the client's %d", count.sent, count.name, count.got)
		}
	}
	return ""
}

// relay goes by bytes, since a gateway may split or join events: an event has
// arrived when its last byte has. A reply from a cache has no relay times.
func relay(x *mockserver.Exchange, got *load.Sample) []time.Duration {
	times := make([]time.Duration, 0, len(x.Sent))
	if x.Start.Before(got.Origin) {
		return times
	}
	marks := got.Marks
	if len(marks) == 0 { // a plain reply arrives at its end
		marks = []load.Mark{{At: got.Latency()}}
	}
	for _, send := range x.Sent {
		for len(marks) > 1 && marks[0].Bytes < send.Bytes {
			marks = marks[1:]
		}
		times = append(times, max(0, got.Origin.Add(marks[0].At).Sub(send.At)))
	}
	return times
}

// describe says where an output departs from the nearest that upstream sent.
func (u *upstream) describe(got string, own []*mockserver.Exchange) string {
	sent := u.byStart[start(got)]
	if sent == "" && len(own) > 0 {
		sent = output(sentContent(own[len(own)-1]))
	}
	shared := commonPrefix(sent, got)
	if sent == "" {
		return fmt.Sprintf("the client got %s, which upstream did not send", Quote(got))
	}
	from := max(0, strings.LastIndexByte(got[:max(0, shared-8)], ' '), shared-32)
	return fmt.Sprintf("upstream sent %s and the client got %s, which part at byte %d of the answer", Quote(sent[from:]), Quote(got[from:]), shared)
}

func commonPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// Quote quotes the start of a text.
func Quote(text string) string {
	const most = 64
	if len(text) <= most {
		return fmt.Sprintf("%q", text)
	}
	return fmt.Sprintf("%q… (%d bytes)", strings.ToValidUTF8(text[:most], ""), len(text))
}
