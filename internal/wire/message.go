package wire

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"
)

// maxMessage is the length in characters at which a message is cut.
const maxMessage = 400

// serverMessage returns the words of an error in any of the usual envelopes, or else all of text.
func serverMessage(text []byte) string {
	var c cursor
	c.reset(text)
	if message := c.words(); message != "" && (c.err != nil || len(c.rest()) == 0) {
		return message
	}
	return string(text)
}

// words consumes a value and returns the first message in it.
func (c *cursor) words() (message string) {
	switch c.peek() {
	case '{':
		var fallback string
		for key := range c.fields {
			switch string(key) {
			case "error", "errors", "response", "x_groq":
				// {"error":"Bad Request","message":"..."} has the better words in message.
				fallback = cmp.Or(fallback, c.words())
			case "message", "msg", "detail":
				message = cmp.Or(message, c.words())
			default:
				c.value()
			}
		}
		// The bound on length keeps deeply nested envelopes from costing quadratic time.
		if message != "" && fallback != "" && message != fallback && len(fallback) < maxMessage {
			return fallback + ": " + message
		}
		return cmp.Or(message, fallback)
	case '[':
		for range c.elements {
			message = cmp.Or(message, c.words())
		}
		return message
	}
	return string(c.text(c.value()))
}

// errorMessage returns the words of a payload that failed.
func (p *payload) errorMessage() string {
	switch {
	case p.cause != nil && p.message == nil && p.detail == nil:
		return serverMessage(p.cause)
	case p.cause == nil && isFailure(p.finish):
		return "finish reason " + string(p.finish)
	case p.cause == nil && p.known && p.message == nil && p.detail == nil && p.status.hasText():
		return "status " + string(p.text(p.status))
	}
	return serverMessage(p.src)
}

var markup = regexp.MustCompile(`(?is)<(style|script)\b.*?</(style|script)>|<[^>]*>`)

// withoutMarkup reduces a web page, such as a proxy's error page, to its text.
func withoutMarkup(text string) string {
	if strings.HasPrefix(text, "<") {
		return markup.ReplaceAllString(text[:min(len(text), maxErrorBody)], " ")
	}
	return text
}

// oneLine makes text safe for a terminal and a table: printable, on one line and short.
func oneLine(text string) string {
	var b strings.Builder
	n, gap := 0, false
	for _, r := range text {
		if r == ' ' || !unicode.IsPrint(r) {
			gap = n > 0
			continue
		}
		if n >= maxMessage {
			return b.String() + "…"
		}
		if gap {
			b.WriteByte(' ')
			n++
		}
		b.WriteRune(r)
		n, gap = n+1, false
	}
	return b.String()
}
