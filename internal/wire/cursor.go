package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// lenient admits what encoding/json admits. Servers cut multi-byte characters between tokens.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// maxDepth bounds the nesting that a cursor steps into. The decoder has the same bound.
const maxDepth = 10_000

var errSyntax = errors.New("invalid JSON")

// A cursor walks one JSON text, and validates all that it passes. After an error every value reads
// as absent and every loop ends, so callers check once, at the end.
//
// The cursor itself takes only the punctuation of the objects and arrays it is asked into, and the
// three values that fill most of an event: null, whole numbers and strings without escapes. Every
// other value goes to the decoder, whose cost per call is too high to give it those as well.
type cursor struct {
	src        []byte
	pos, depth int
	err        error
	scratch    []byte
	dec        jsontext.Decoder
	in         bytes.Buffer // the one kind of reader that the decoder does not copy from
}

// A value is the text of a valid JSON value within a cursor's source, or empty if absent.
type value []byte

func (v value) isString() bool { return len(v) > 0 && v[0] == '"' }
func (v value) isNull() bool   { return len(v) == 0 || v[0] == 'n' }
func (v value) isNumber() bool { return len(v) > 0 && (v[0] == '-' || '0' <= v[0] && v[0] <= '9') }
func (v value) hasText() bool  { return v.isString() && len(v) > len(`""`) }

// number returns a finite number's value.
func (v value) number() (float64, bool) {
	if !v.isNumber() {
		return 0, false
	}
	f, err := strconv.ParseFloat(string(v), 64)
	return f, err == nil
}

// count returns the value as a count, and 0 for whatever cannot be one.
func (v value) count() int {
	if len(v) == 1 && v[0] <= '9' { // nearly every index
		return int(v[0] - '0')
	}
	if f, ok := v.number(); ok && f > 0 && f < 1<<31 {
		return int(f)
	}
	return 0
}

func (c *cursor) reset(src []byte) { c.src, c.pos, c.depth, c.err = src, 0, 0, nil }

// cut reports whether the text was sound as far as it went, but ended early.
func (c *cursor) cut() bool {
	return errors.Is(c.err, io.ErrUnexpectedEOF) || errors.Is(c.err, io.EOF)
}

// rest returns what follows the last value read.
func (c *cursor) rest() []byte { return trim(c.src[c.pos:]) }

// since returns the one value that was consumed after the position start.
func (c *cursor) since(start int) value { return trim(c.src[start:c.pos]) }

// fail keeps the first error, and moves to the end so that nothing more is read.
func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.pos = len(c.src)
}

// peek skips white space and returns the next byte, or 0 at the end.
func (c *cursor) peek() byte {
	for ; c.pos < len(c.src); c.pos++ {
		if b := c.src[c.pos]; b > ' ' || !isSpace(b) {
			return b
		}
	}
	return 0
}

// take consumes b if it comes next.
func (c *cursor) take(b byte) bool {
	if c.peek() != b {
		return false
	}
	c.pos++
	return true
}

// unexpected fails at a byte that may not come next.
func (c *cursor) unexpected() {
	if c.pos == len(c.src) {
		c.fail(io.ErrUnexpectedEOF)
	}
	c.fail(errSyntax)
}

// value validates and consumes the next value, of any kind.
func (c *cursor) value() value {
	b := c.peek()
	rest, n := c.src[c.pos:], 0
	switch {
	case b == '"':
		n = plainString(rest)
	case '0' <= b && b <= '9':
		n = wholeNumber(rest)
	case len(rest) >= len("null") && string(rest[:len("null")]) == "null":
		n = len("null")
	}
	if n == 0 {
		return c.decode()
	}
	c.pos += n
	return rest[:n]
}

func (c *cursor) decode() value {
	rest := c.src[c.pos:]
	c.in = *bytes.NewBuffer(rest)
	c.dec.Reset(&c.in, lenient...)
	v, err := c.dec.ReadValue()
	if err != nil {
		c.fail(err)
		return nil
	}
	c.pos += len(v)
	return rest[:len(v)]
}

// plainString returns the length of the string that starts s, or 0 if it has an escape, a control
// character or no end.
func plainString(s []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	i := 1
	for ; i+8 <= len(s); i += 8 {
		// Of eight bytes, the first that is a quote, a backslash or below a space gets its high bit set.
		w := binary.LittleEndian.Uint64(s[i:])
		if stops := (((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones) | (w - ones*' ')) &^ w & highs; stops != 0 {
			i += bits.TrailingZeros64(stops) / 8
			break
		}
	}
	for ; i < len(s) && s[i] != '\\' && s[i] >= ' '; i++ {
		if s[i] == '"' {
			return i + 1
		}
	}
	return 0
}

// wholeNumber returns the length of the number that starts s, or 0 if it is more than digits.
func wholeNumber(s []byte) int {
	i := 1
	for s[0] != '0' && i < len(s) && '0' <= s[i] && s[i] <= '9' {
		i++
	}
	if i < len(s) && (s[i] == '.' || s[i] == 'e' || s[i] == 'E') {
		return 0
	}
	return i
}

// enter steps into an object or array that is not empty. Any other value is consumed.
func (c *cursor) enter(open, end byte) bool {
	switch {
	case !c.take(open):
		c.value()
	case c.depth == maxDepth:
		c.fail(errSyntax)
	case !c.take(end):
		c.depth++
		return true
	}
	return false
}

// leave steps out of an object or array.
func (c *cursor) leave(end byte) {
	if c.depth--; !c.take(end) {
		c.unexpected()
	}
}

// fields yields the keys of an object. The loop's body must consume each one's value, and a key
// lasts only until then.
func (c *cursor) fields(yield func(key []byte) bool) {
	if !c.enter('{', '}') {
		return
	}
	for more := true; more; more = c.take(',') {
		var key []byte
		if c.peek() != '"' {
			c.unexpected()
		} else if n := plainString(c.src[c.pos:]); n > 0 {
			key = c.src[c.pos+1 : c.pos+n-1]
			c.pos += n
		} else {
			key = c.text(c.decode())
		}
		if !c.take(':') {
			c.unexpected()
			return
		}
		if !yield(key) {
			return
		}
	}
	c.leave('}')
}

// elements yields the positions in an array. The loop's body must consume each element.
func (c *cursor) elements(yield func(i int) bool) {
	if !c.enter('[', ']') {
		return
	}
	for i := 0; i == 0 || c.take(','); i++ {
		if !yield(i) {
			return
		}
	}
	c.leave(']')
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
	for len(b) > 0 && isSpace(b[0]) {
		b = b[1:]
	}
	for len(b) > 0 && isSpace(b[len(b)-1]) {
		b = b[:len(b)-1]
	}
	return b
}

func isSpace(b byte) bool { return b == ' ' || b == '\t' || b == '\n' || b == '\r' }
