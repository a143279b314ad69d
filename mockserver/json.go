package mockserver

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// A value is valid JSON within a request's body, or empty if absent.
type value []byte

func (v value) kind() jsontext.Kind { return jsontext.Value(v).Kind() }
func (v value) isNull() bool        { return len(v) == 0 || v[0] == 'n' }

// integer returns a whole number's value, and 0 for anything else.
func (v value) integer() int {
	if f, err := strconv.ParseFloat(string(v), 64); err == nil && f == float64(int32(f)) {
		return int(f)
	}
	return 0
}

// A walker steps through JSON without allocating. After a syntax error every
// value is absent and every loop ends.
type walker struct {
	decoder jsontext.Decoder
	in      bytes.Buffer // which the decoder reads in place
	source  []byte
	err     error
	decoded []byte
}

// lenient accepts what encoding/json accepts.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

func (w *walker) reset(source []byte) {
	w.source, w.err, w.in = source, nil, *bytes.NewBuffer(source)
	w.decoder.Reset(&w.in, lenient...)
}

func (w *walker) take() value {
	if w.err != nil {
		return nil
	}
	var v jsontext.Value
	v, w.err = w.decoder.ReadValue()
	end := int(w.decoder.InputOffset())
	return w.source[end-len(v) : end]
}

// each steps into the next value if it is of that kind, '{' or '[', and calls f
// for each member or element, which f must consume. It skips any other value.
func (w *walker) each(kind jsontext.Kind, f func(name []byte)) (entered bool) {
	if w.decoder.PeekKind() != kind {
		w.take()
		return false
	}
	for _, w.err = w.decoder.ReadToken(); w.err == nil; {
		switch next := w.decoder.PeekKind(); {
		case next == '}' || next == ']':
			_, w.err = w.decoder.ReadToken()
			return true
		case kind == '{':
			f(w.text(w.take()))
		default:
			f(nil)
		}
	}
	return true
}

// find returns the member of v at a path of names.
func (w *walker) find(v value, path ...string) value {
	for _, want := range path {
		if v.kind() != '{' {
			return nil
		}
		w.reset(v)
		v = nil
		w.each('{', func(name []byte) {
			if wanted, member := string(name) == want, w.take(); wanted {
				v = member
			}
		})
	}
	return v
}

// text decodes a string, and gives nil for any other value. The result lasts until the next call.
func (w *walker) text(v value) []byte {
	switch {
	case v.kind() != '"':
		return nil
	case bytes.IndexByte(v, '\\') < 0:
		return v[1 : len(v)-1]
	}
	w.decoded, _ = jsontext.AppendUnquote(w.decoded[:0], v) // invalid UTF-8 is replaced
	return w.decoded
}
