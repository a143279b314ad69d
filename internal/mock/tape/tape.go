// Package tape records a server's replies, with their timing and without
// credentials, and finds them again for replay.
//
// A recording is JSON Lines: {"goodput_recording":1}, and then an [Exchange] a line.
package tape

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/goodput/goodput/internal/secret"
)

const version = 1

type preamble struct {
	Version int `json:"goodput_recording"`
}

// An Exchange is a reply, and enough of its request to find it by.
type Exchange struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	// Request is the digest of the body, and Stream whether it asked for a stream.
	Request string `json:"request_sha256"`
	Stream  bool   `json:"stream,omitempty"`

	Status int         `json:"status"`
	Header http.Header `json:"header"`
	// HeaderAt, like each time here, counts from the request's arrival.
	HeaderAt time.Duration `json:"header_ns"`
	Chunks   []Chunk       `json:"chunks"`
	// Broken means that the connection failed before the body had ended.
	Broken bool `json:"broken,omitempty"`
}

// A Chunk is a piece of a body, and when it came.
type Chunk struct {
	At   time.Duration
	Data []byte
}

// storedChunk is legible where it can be: a read may end inside a character.
type storedChunk struct {
	At    time.Duration `json:"ns"`
	Text  string        `json:"text,omitempty"`
	Bytes []byte        `json:"base64,omitempty"`
}

// MarshalJSON implements [json.Marshaler].
func (c Chunk) MarshalJSON() ([]byte, error) {
	if utf8.Valid(c.Data) {
		return json.Marshal(storedChunk{At: c.At, Text: string(c.Data)})
	}
	return json.Marshal(storedChunk{At: c.At, Bytes: c.Data})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (c *Chunk) UnmarshalJSON(data []byte) error {
	var s storedChunk
	err := json.Unmarshal(data, &s)
	*c = Chunk{At: s.At, Data: append(s.Bytes, s.Text...)}
	return err
}

// SplitEvents cuts a chunk after each blank line, so that no piece ends two events.
func SplitEvents(c Chunk) []Chunk {
	var pieces []Chunk
	from, at := 0, 0
	for line := range bytes.Lines(c.Data) {
		if at += len(line); at == len(c.Data) || len(bytes.TrimRight(line, "\r\n")) == 0 {
			pieces, from = append(pieces, Chunk{c.At, c.Data[from:at]}), at
		}
	}
	return pieces
}

// digest names a request body, whatever the order of its keys and its spacing.
func digest(body []byte) string {
	var v any
	if json.Unmarshal(body, &v) == nil {
		body, _ = json.Marshal(v) // what was decoded can be encoded
	}
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

// A Player finds the replies in a recording. It is safe for concurrent use.
type Player struct {
	mu      sync.Mutex
	shelves map[key]*shelf
}

// A key without a request stands for every request of its shape.
type key struct {
	method, path, request string
	stream                bool
}

type shelf struct {
	exchanges []*Exchange
	taken     int
}

// Parse reads a recording.
func Parse(data []byte) (*Player, error) {
	p := &Player{shelves: map[key]*shelf{}}
	number, opened := 0, false
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte("\uFEFF"))) {
		number++
		var err error
		switch {
		case len(bytes.TrimSpace(line)) == 0:
		case !opened:
			opened, err = true, checkVersion(line)
		default:
			err = p.add(line)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if len(p.shelves) == 0 {
		return nil, errors.New("it holds no exchange")
	}
	return p, nil
}

func checkVersion(line []byte) error {
	var p preamble
	if json.Unmarshal(line, &p) != nil || p.Version == 0 {
		return errors.New("not a goodput recording")
	}
	if p.Version != version {
		return fmt.Errorf("the recording has version %d, and this goodput reads version %d", p.Version, version)
	}
	return nil
}

func (p *Player) add(line []byte) error {
	e := new(Exchange)
	if err := json.Unmarshal(line, e); err != nil {
		return err
	}
	if e.Method == "" || e.Path == "" || e.Status < 200 || e.Status > 999 {
		return errors.New("an exchange needs a method, a path and a status from 200 up")
	}
	var pieces []Chunk
	for _, c := range e.Chunks {
		pieces = append(pieces, SplitEvents(c)...)
	}
	e.Chunks = pieces
	p.shelve(key{e.Method, e.Path, "", e.Stream}, e)
	if e.Request != "" {
		p.shelve(key{e.Method, e.Path, e.Request, e.Stream}, e)
	}
	return nil
}

func (p *Player) shelve(k key, e *Exchange) {
	if p.shelves[k] == nil {
		p.shelves[k] = new(shelf)
	}
	p.shelves[k].exchanges = append(p.shelves[k].exchanges, e)
}

// Find returns the next of the replies that were recorded for this very body,
// the last of which repeats. Failing that, the replies with the same method,
// path and streaming take turns. Failing that, it returns nil.
func (p *Player) Find(method, path string, stream bool, body []byte) *Exchange {
	request := digest(body)
	path = string(mask([]byte(path), secret.InPath(path))) // as it was when recorded
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.shelves[key{method, path, request, stream}]; s != nil {
		s.taken = min(s.taken+1, len(s.exchanges))
		return s.exchanges[s.taken-1]
	}
	if s := p.shelves[key{method, path, "", stream}]; s != nil {
		s.taken++
		return s.exchanges[(s.taken-1)%len(s.exchanges)]
	}
	return nil
}
