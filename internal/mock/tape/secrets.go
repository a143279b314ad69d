package tape

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var secretName = regexp.MustCompile(`(?i)auth|key|token|secret|passw|credential|cookie|session|sig(nature)?$`)

// Masking shorter values, such as the "EMPTY" that local servers take for a key, would damage replies.
const shortestSecret = 6

// secretsOf returns the credentials in a request's headers, URL and top-level
// JSON members, in each spelling in which a server is likely to echo them.
func secretsOf(r *http.Request, body []byte) []string {
	var found []string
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

	var secrets []string
	for _, s := range found {
		if len(s) >= shortestSecret {
			quoted, _ := json.Marshal(s) // a string always encodes
			secrets = append(secrets, s, url.QueryEscape(s), string(quoted[1:len(quoted)-1]), strings.ReplaceAll(s, "/", `\/`))
		}
	}
	// One secret may hold another.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return secrets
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
