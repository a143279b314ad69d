// Package whole makes an OpenAI SDK report a chat stream that was cut short.
//
// Both openai-go and go-openai take a clean end of the body for the end of the
// answer. Give either an http.Client whose transport is a [Transport].
package whole

import (
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"
)

// ErrCut ends a stream that has no [DONE].
var ErrCut = errors.New("the stream ended before [DONE]")

// Transport wraps another, and ends event streams that lack [DONE] with [ErrCut].
// It is not for the Responses API, whose streams have no [DONE].
type Transport struct{ http.RoundTripper }

// RoundTrip implements [http.RoundTripper].
func (t Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := t.RoundTripper.RoundTrip(r)
	if err == nil && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		resp.Body = &body{ReadCloser: resp.Body}
	}
	return resp, err
}

var done = regexp.MustCompile(`[\r\n]data: ?\[DONE\]`)

type body struct {
	io.ReadCloser
	tail []byte // the last bytes, since [DONE] may span two reads
	done bool
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.tail = append(b.tail, p[:n]...)
	b.done = b.done || done.Match(b.tail)
	b.tail = append(b.tail[:0], b.tail[max(0, len(b.tail)-16):]...)
	if err == io.EOF && !b.done {
		err = ErrCut
	}
	return n, err
}
