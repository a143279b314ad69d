package wire

import (
	"bytes"
	"errors"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// lenient admits what encoding/json admits. Servers cut multi-byte characters between tokens.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// A cursor walks one JSON text. After a syntax error every value reads as absent and every loop
// ends, so callers check once, at the end. Nesting is limited to 10,000 levels by the decoder.
type cursor struct {
	dec     jsontext.Decoder
	in      bytes.Buffer // the one kind of reader that the decoder does not copy from
	src     []byte
	err     error
	scratch []byte
}

// A value is the text of a valid JSON value within a cursor's source, or empty if absent.
type value []byte

func (v value) isString() bool { return len(v) > 0 && v[0] == '"' }
func (v value) isNull() bool   { return len(v) == 0 || v[0] == 'n' }
func (v value) hasText() bool  { return v.isString() && len(v) > len(`""`) }

// number returns a finite number's value.
func (v value) number() (float64, bool) {
	if jsontext.Value(v).Kind() != '0' {
		return 0, false
	}
	f, err := strconv.ParseFloat(string(v), 64)
	return f, err == nil
}

// count returns the value as a count, and 0 for whatever cannot be one.
func (v value) count() int {
	if f, ok := v.number(); ok && f > 0 && f < 1<<31 {
		return int(f)
	}
	return 0
}

func (c *cursor) reset(src []byte) {
	c.src, c.err, c.in = src, nil, *bytes.NewBuffer(src)
	c.dec.Reset(&c.in, lenient...)
}

// cut reports whether the text was sound as far as it went, but ended early.
func (c *cursor) cut() bool { return errors.Is(c.err, io.ErrUnexpectedEOF) }

// rest returns what follows the last value read.
func (c *cursor) rest() []byte { return trim(c.src[c.dec.InputOffset():]) }

// peek returns the first byte of the next value, with '0' for any number and 0 for none.
func (c *cursor) peek() jsontext.Kind {
	if c.err != nil {
		return 0
	}
	return c.dec.PeekKind()
}

// value validates and consumes the next value, of any kind.
func (c *cursor) value() value {
	if c.err != nil {
		return nil
	}
	v, err := c.dec.ReadValue()
	if err != nil {
		c.err = err
		return nil
	}
	// The decoder's slice is only promised until its next call.
	end := int(c.dec.InputOffset())
	return c.src[end-len(v) : end]
}

// since returns the one value that was consumed after the offset start.
func (c *cursor) since(start int64) value {
	return bytes.TrimLeft(c.src[start:c.dec.InputOffset()], ":, \t\r\n")
}

// enter steps into an object or array, and skips a value of any other kind.
func (c *cursor) enter(kind jsontext.Kind) bool {
	if c.peek() != kind {
		c.value()
		return false
	}
	_, c.err = c.dec.ReadToken()
	return c.err == nil
}

// more reports whether a member or element follows, and otherwise steps out.
func (c *cursor) more() bool {
	switch c.peek() {
	case '}', ']', 0:
		if c.err == nil {
			_, c.err = c.dec.ReadToken()
		}
		return false
	}
	return true
}

// fields yields the keys of an object. The loop's body must consume each one's value, and a key
// lasts only until then.
func (c *cursor) fields(yield func(key []byte) bool) {
	if c.enter('{') {
		for c.more() && yield(c.text(c.value())) {
		}
	}
}

// elements yields the positions in an array. The loop's body must consume each element.
func (c *cursor) elements(yield func(i int) bool) {
	if c.enter('[') {
		for i := 0; c.more() && yield(i); i++ {
		}
	}
}

// text decodes a string, and gives nil for any other value. The result lasts until the next call.
func (c *cursor) text(v value) []byte {
	if !v.isString() {
		return nil
	}
	if bytes.IndexByte(v, '\\') < 0 {
		return v[1 : len(v)-1]
	}
	// The only error left is invalid UTF-8, which has been replaced with U+FFFD.
	c.scratch, _ = jsontext.AppendUnquote(c.scratch[:0], v)
	return c.scratch
}

// anyLeaf consumes a value and reports whether test holds for some scalar in it.
func (c *cursor) anyLeaf(test func(value) bool) (found bool) {
	switch c.peek() {
	case '{':
		for range c.fields {
			found = c.skipIf(found) || c.anyLeaf(test)
		}
	case '[':
		for range c.elements {
			found = c.skipIf(found) || c.anyLeaf(test)
		}
	default:
		return test(c.value())
	}
	return found
}

func (c *cursor) skipIf(skip bool) bool {
	if skip {
		c.value()
	}
	return skip
}

// trim removes JSON's white space from both ends.
func trim(b []byte) []byte {
	space := func(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }
	for len(b) > 0 && space(b[0]) {
		b = b[1:]
	}
	for len(b) > 0 && space(b[len(b)-1]) {
		b = b[:len(b)-1]
	}
	return b
}
