package wire

import "strings"

// TurnSeparator stands between messages in a [Completions] prompt.
const TurnSeparator = "\n\n"

var completionsDialect = dialect{
	api:    Completions,
	path:   "/v1/completions",
	suffix: "/completions",
	done:   true,
	request: func(b body, r Request) body {
		b.completionSettings(r)
		turns := make([]string, 0, 8)
		for _, m := range r.Messages {
			turns = append(turns, m.Content)
		}
		b.text("prompt", strings.Join(turns, TurnSeparator))
		return b
	},
	field: func(p *payload, key []byte) bool { return p.completionField(key, completionsOutput) },
}

func completionsOutput(p *payload, key []byte) bool {
	if string(key) != "text" {
		return false
	}
	p.expect('"', "text")
	p.add(textPiece, 0, p.Value())
	return true
}
