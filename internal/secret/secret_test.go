package secret_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/goodput/goodput/internal/secret"
)

func TestSpellings(t *testing.T) {
	assert.Equal(t, []string{"plain"}, secret.Spellings([]string{"", "plain"}))
	assert.Subset(t, secret.Spellings([]string{`é/"`}), []string{`é/"`, `\u00e9/\"`, `é\/\"`, `é/\\\"`, "%C3%A9%2F%22", "é/&quot;"})
}

func FuzzInJSON(f *testing.F) {
	f.Add([]byte(`{"auth":[{"name":"key","value":"a: \u0041"},1,"{\"token\":\"http://a:b@c\"}"]}`))
	f.Add([]byte(`{"key":"cut`))
	f.Fuzz(func(t *testing.T, text []byte) {
		assert.NotContains(t, secret.Spellings(secret.InJSON(text)), "")
	})
}
