package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/goodput/goodput/internal/textfile"
	"github.com/goodput/goodput/mockserver"
)

// applySettings sets flags from a list such as "crlf,pad=10".
func applySettings(settings *flag.FlagSet, list string) error {
	for item := range strings.FieldsFuncSeq(list, func(c rune) bool { return c == ',' }) {
		name, value, hasValue := strings.Cut(strings.TrimSpace(item), "=")
		if settings.Lookup(name) == nil {
			return fmt.Errorf("%q is not one of %s", name, settingNames(settings))
		}
		if !hasValue {
			value = "true"
		}
		if err := settings.Set(name, value); err != nil {
			return fmt.Errorf("%s: %w", item, err)
		}
	}
	return nil
}

func settingNames(settings *flag.FlagSet) string {
	var names []string
	settings.VisitAll(func(f *flag.Flag) { names = append(names, f.Name) })
	return strings.Join(names, ", ")
}

func mockFramingSettings(f *mockserver.Framing) *flag.FlagSet {
	s := new(flag.FlagSet)
	s.BoolVar(&f.Comments, "comments", false, "")
	s.BoolVar(&f.CRLF, "crlf", false, "")
	s.BoolVar(&f.NoSpace, "no-space", false, "")
	s.BoolVar(&f.Bytewise, "bytewise", false, "")
	s.BoolVar(&f.AllAtOnce, "all-at-once", false, "")
	s.BoolVar(&f.EarlyHeaders, "early-headers", false, "")
	s.BoolVar(&f.Gzip, "gzip", false, "")
	s.IntVar(&f.Pad, "pad", 0, "")
	return s
}

func mockFaultSettings(f *mockserver.Fault) *flag.FlagSet {
	s := new(flag.FlagSet)
	s.IntVar(&f.After, "after", 0, "")
	s.BoolVar(&f.BeforeHeaders, "before-headers", false, "")
	s.IntVar(&f.Bytes, "bytes", 0, "")
	s.DurationVar(&f.For, "for", 0, "")
	s.IntVar(&f.Status, "status", 0, "")
	s.StringVar(&f.Message, "message", "", "")
	s.BoolVar(&f.Done, "done", false, "")
	s.IntVar(&f.First, "first", 0, "")
	s.Float64Var(&f.Share, "share", 0, "")
	s.Func("request", "", func(text string) error {
		number, err := strconv.Atoi(text)
		f.Requests = append(f.Requests, number)
		return err
	})
	s.Func("prompt", "", func(text string) error {
		f.When = func(r mockserver.Request) bool { return strings.Contains(r.Prompt(), text) }
		return nil
	})
	return s
}

func parseMockFault(spec string) (mockserver.Fault, error) {
	kind, list, _ := strings.Cut(spec, ",")
	fault := mockserver.Fault{Kind: mockserver.FaultKind(kind)}
	err := applySettings(mockFaultSettings(&fault), list)
	return fault, err
}

// A mockScriptLine is a [mockserver.Reply] as people write it.
type mockScriptLine struct {
	Reasoning, Text, Refusal, Body, Finish, Fault, TTFT string

	TokenGap  string                `json:"token_gap"`
	ToolCalls []mockserver.ToolCall `json:"tool_calls"`
	Header    map[string]string
	Usage     struct {
		PromptTokens     int `json:"prompt_tokens"`
		CachedTokens     int `json:"cached_tokens"`
		CompletionTokens int `json:"completion_tokens"`
		ReasoningTokens  int `json:"reasoning_tokens"`
	}
}

func readMockScript(path string) (script []mockserver.Reply, _ error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines(data) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		reply, err := parseMockReply(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		script = append(script, reply)
	}
	if script == nil {
		return nil, errors.New("the file holds no reply")
	}
	return script, nil
}

func parseMockReply(line []byte) (mockserver.Reply, error) {
	var l mockScriptLine
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields() // a misspelt key would silently give generated text
	if err := decoder.Decode(&l); err != nil {
		return mockserver.Reply{}, err
	}
	if len(bytes.TrimSpace(line[decoder.InputOffset():])) > 0 {
		return mockserver.Reply{}, errors.New("something follows the reply")
	}
	fault, faultErr := parseMockFault(l.Fault)
	ttft, ttftErr := time.ParseDuration(cmp.Or(l.TTFT, "0"))
	gap, gapErr := time.ParseDuration(cmp.Or(l.TokenGap, "0"))
	header := http.Header{}
	for name, value := range l.Header {
		header.Set(name, value)
	}
	return mockserver.Reply{
		Reasoning: l.Reasoning, Text: l.Text, Refusal: l.Refusal, ToolCalls: l.ToolCalls, Body: l.Body, Finish: l.Finish,
		Usage: mockserver.Usage(l.Usage), Header: header, TTFT: ttft, TokenGap: gap, Fault: fault,
	}, cmp.Or(faultErr, ttftErr, gapErr)
}
