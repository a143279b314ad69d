package secret

import (
	"slices"
	"strings"

	"github.com/goodput/goodput/internal/jsonscan"
)

// Inside an object such as "auth", these members describe the credential, and the others hold it.
var descriptive = []string{
	"type", "kind", "scheme", "mode", "method", "provider", "region", "name", "title", "description", "format", "enum", "required",
}

// InJSON returns the credentials in a JSON text, at any depth.
func InJSON(text []byte) []string {
	var c jsonscan.Cursor
	c.Reset(text)
	return inValue(&c, "")
}

// inValue consumes a value that goes by the given name.
func inValue(c *jsonscan.Cursor, name string) (found []string) {
	switch c.Peek() {
	case '{':
		return inObject(c, name)
	case '[':
		for range c.Elements {
			if next := c.Peek(); next == '"' || next == '{' || next == '[' {
				found = append(found, inValue(c, name)...)
			} else {
				c.Value() // a list of numbers is data, and may be long
			}
		}
		return found
	}
	return inScalar(c, name, c.Value())
}

func inObject(c *jsonscan.Cursor, parent string) (found []string) {
	label := "" // of a pair such as {"name": "X-Api-Key", "value": "..."}
	for member := range c.Fields {
		name := string(member)
		switch word := words(name); {
		case (word == "name" || word == "key") && c.Peek() == '"':
			v := c.Value()
			label = string(c.Text(v))
			found = append(found, inScalar(c, name, v)...)
			continue
		case word == "value" && namesCredential(label):
			name = label
		case namesCredential(parent) && !slices.Contains(descriptive, word):
			name = parent
		}
		found = append(found, inValue(c, name)...)
	}
	return found
}

func inScalar(c *jsonscan.Cursor, name string, v jsonscan.Value) []string {
	if !v.IsString() {
		// Under a name with "token" in it, a number is a count or an index.
		if _, isNumber := v.Number(); isNumber && namesCredential(strings.ReplaceAll(words(name), "token", "")) {
			return []string{string(v)}
		}
		return nil
	}
	text := string(c.Text(v))
	found := InField(name, text)
	if strings.HasPrefix(text, "{") {
		found = append(found, InJSON([]byte(text))...)
	}
	// A server that quotes the request repeats the escapes that its author chose.
	if written := string(v[1 : len(v)-1]); written != text && slices.Contains(found, text) {
		found = append(found, written)
	}
	return found
}
