package load

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/goodput/goodput/internal/wire"
)

const (
	defaultPromptTokens = 8
	tagTokens           = 4 // ahead of a file's prompt, to keep it out of the server's cache
)

// A turn is what one request adds to its conversation.
type turn struct {
	messages  []wire.Message
	maxTokens int
	opens     bool          // it starts a conversation
	at        time.Duration // its timestamp in a trace
	hangsUp   bool
}

// A source makes the turns that one Prompts value describes.
type source struct {
	Prompts
	shapes  random // lengths, which the seed alone decides
	textKey uint64 // words, which may be fresh
	fresh   bool
	groups  *deck
	serial  uint64 // turns made so far

	lastGroup  int
	lastPrefix string

	file    *dataset
	block   int    // tokens for each of a trace's ids
	pass    uint64 // times that the file has been read to its end
	pending []turn // what is left of a record's conversation
}

func newSource(p Prompts, seed, freshKey uint64) *source {
	s := &source{Prompts: p, shapes: newRandom(derive(seed, forShapes)), fresh: freshKey != 0 && !p.Repeat}
	s.textKey = derive(seed, forText)
	if s.fresh {
		s.textKey = derive(s.textKey, freshKey)
	}
	s.Tokens = cmp.Or(p.Tokens, Range{Min: defaultPromptTokens})
	s.groups = newDeck(s.shapes.Uint64(), slices.Repeat([]int{1}, max(1, p.Groups)))
	return s
}

// fill makes the turns that one client will send in a row. They are one
// conversation, unless a file's conversation ends early and the next one starts.
func (s *source) fill(turns []turn) error {
	s.pending = nil
	for i := range turns {
		t, err := s.next()
		if err != nil {
			return err
		}
		s.serial++
		if t.maxTokens == 0 && s.OutputTokens != (Range{}) {
			t.maxTokens = s.shapes.within(s.OutputTokens)
		}
		t.opens = t.opens || i == 0
		if t.opens && s.PrefixTokens > 0 {
			t.messages = slices.Insert(t.messages, 0, wire.Message{Role: "system", Content: s.prefix()})
		}
		turns[i] = t
	}
	return nil
}

func (s *source) prefix() string {
	if group := s.groups.deal(); group != s.lastGroup || s.lastPrefix == "" {
		s.lastGroup = group
		s.lastPrefix = compose(phrase{derive(s.textKey, forPrefixes), uint64(group), s.PrefixTokens})
	}
	return s.lastPrefix
}

func (s *source) next() (turn, error) {
	switch {
	case s.Func != nil:
		return s.fromFunc()
	case s.File != "":
		return s.fromFile()
	case s.Text != "":
		return turn{messages: userSays(s.Text)}, nil
	}
	return turn{messages: userSays(compose(phrase{s.textKey, s.serial, s.shapes.within(s.Tokens)}))}, nil
}

func userSays(text string) []wire.Message { return []wire.Message{{Role: "user", Content: text}} }

func (s *source) fromFunc() (t turn, err error) {
	defer func() {
		if v := recover(); v != nil {
			err = &FieldError{"Prompts.Func", fmt.Errorf("panic in call %d: %v", s.serial, v)}
		}
	}()
	p := s.Func(int(s.serial))
	t = turn{messages: slices.Clone(p.Messages), maxTokens: p.MaxTokens}
	if p.Text != "" {
		t.messages = append(t.messages, userSays(p.Text)...)
	}
	if len(t.messages) == 0 || t.maxTokens < 0 {
		err = &FieldError{"Prompts.Func", fmt.Errorf("call %d returned no text, or a negative MaxTokens", s.serial)}
	}
	return t, err
}

func (s *source) fromFile() (turn, error) {
	if len(s.pending) == 0 {
		r, err := s.record()
		if err != nil {
			return turn{}, &FieldError{"Prompts.File", err}
		}
		s.pending = r.turns
		first := &r.turns[0]
		key := derive(s.textKey, s.pass)
		if r.inputTokens > 0 {
			first.messages = userSays(s.traceText(r, key))
		} else if s.fresh {
			// One tag for a whole pass, so that the prefixes which the records share stay shared.
			first.messages[0].Content = compose(phrase{derive(key, forTags), 0, tagTokens}) + "\n" + first.messages[0].Content
		}
	}
	t := s.pending[0]
	s.pending = s.pending[1:]
	return t, nil
}

// record reads the file's next record, starting over at its end.
func (s *source) record() (record, error) {
	if s.file != nil {
		if r, err := s.file.next(); !errors.Is(err, io.EOF) {
			return r, err
		}
		s.close()
		s.pass++
	}
	if s.block == 0 {
		survey, err := surveyFile(s.File)
		if err != nil {
			return record{}, err
		}
		s.block = survey.BlockTokens
	}
	var err error
	if s.file, err = openDataset(s.File); err != nil {
		return record{}, err
	}
	return s.file.next()
}

// traceText makes up a prompt of which a trace has kept only the length, and perhaps the blocks' hashes.
func (s *source) traceText(r record, key uint64) string {
	phrases := make([]phrase, 0, len(r.blocks)+1)
	left := r.inputTokens
	for _, id := range r.blocks {
		n := min(left, s.block)
		phrases = append(phrases, phrase{derive(key, forBlocks), id, n})
		left -= n
	}
	return compose(append(phrases, phrase{s.textKey, s.serial, left})...)
}

func (s *source) close() {
	if s.file != nil {
		s.file.close()
		s.file = nil
	}
}

// countWords estimates a recorded reply's tokens.
func countWords(text string) int {
	n := 0
	for range strings.FieldsSeq(text) {
		n++
	}
	return n
}
