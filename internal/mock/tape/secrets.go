package tape

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/goodput/goodput/internal/secret"
)

var secretName = regexp.MustCompile(`(?i)auth|key|token|secret|passw|credential|cookie|session|sig(nature)?$`)

// Masking shorter values, such as the "EMPTY" that local servers take for a key, would damage replies.
const shortestSecret = 6

// secretsOf returns the credentials in a request's headers, URL and top-level
// JSON members, in each spelling in which a server is likely to echo them.
func secretsOf(r *http.Request, body []byte) []string {
	found := secret.InPath(r.URL.Path)
	for _, cookie := range r.Cookies() {
		found = append(found, cookie.Value)
	}
	if _, password, ok := r.BasicAuth(); ok {
		found = append(found, password)
	}
	found = append(found, r.URL.User.Username())
	for _, named := range []map[string][]string{r.Header, r.URL.Query()} {
		for name, values := range named {
			if secretName.MatchString(name) {
				for _, v := range values {
					found = append(found, v[strings.LastIndexByte(v, ' ')+1:]) // without "Bearer"
				}
			}
		}
	}
	var members map[string]json.RawMessage
	_ = json.Unmarshal(body, &members) // another body has no members
	for name, raw := range members {
		var v string
		if secretName.MatchString(name) && json.Unmarshal(raw, &v) == nil {
			found = append(found, v)
		}
	}

	return secret.Spellings(slices.DeleteFunc(found, func(s string) bool { return len(s) < shortestSecret }))
}

// mask overwrites each secret, and keeps the length.
func mask(data []byte, secrets []string) []byte {
	for _, s := range secrets {
		if bytes.Contains(data, []byte(s)) {
			data = bytes.ReplaceAll(data, []byte(s), bytes.Repeat([]byte("*"), len(s)))
		}
	}
	return data
}
