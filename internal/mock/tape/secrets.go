package tape

import (
	"bytes"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/goodput/goodput/internal/secret"
)

// Masking shorter values, such as the "EMPTY" that local servers take for a key, would damage replies.
const shortestSecret = 6

// secrets are the credentials of one request.
type secrets struct {
	values []string
	// segments are parts of the path that may be a key or a model's name. The reply can tell which.
	segments []string
}

// secretsOf finds the credentials in a request's headers, URL and body.
func secretsOf(r *http.Request, body []byte) secrets {
	header := r.Header.Clone()
	header.Del("Cookie")
	found := slices.Concat(secret.InFields(header), secret.InFields(r.URL.Query()), secret.InJSON(body))
	if strings.HasPrefix(header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		form, _ := url.ParseQuery(string(body)) // the pairs that are well-formed
		found = append(found, secret.InFields(form)...)
	}
	for _, cookie := range r.Cookies() {
		found = append(found, secret.InField("cookie "+cookie.Name, cookie.Value)...)
	}
	if _, password, ok := r.BasicAuth(); ok {
		found = append(found, password)
	}
	found = append(found, r.URL.User.Username())
	model := modelIn(body)
	usable := func(values []string) []string {
		return slices.DeleteFunc(secret.WithoutPublic(values, model), func(s string) bool { return len(s) < shortestSecret })
	}
	return secrets{usable(found), usable(secret.InPath(r.URL.Path))}
}

var modelMember = regexp.MustCompile(`"model"\s*:\s*"([^"]*)"`)

// modelIn returns the first model that a request or a reply names.
func modelIn(body []byte) string {
	if m := modelMember.FindSubmatch(body); m != nil {
		return string(m[1])
	}
	return ""
}

// mask overwrites each secret with asterisks, and keeps the length.
func (s secrets) mask(data []byte) []byte {
	model := modelIn(data)
	segments := slices.DeleteFunc(slices.Clone(s.segments), func(segment string) bool {
		return strings.Contains(model, segment) && !secret.LooksLikeKey(segment)
	})
	for _, spelling := range secret.Spellings(append(segments, s.values...)) {
		if bytes.Contains(data, []byte(spelling)) {
			data = bytes.ReplaceAll(data, []byte(spelling), bytes.Repeat([]byte("*"), len(spelling)))
		}
	}
	return data
}

func (s secrets) maskText(text string) string { return string(s.mask([]byte(text))) }

// fits reports whether masking could have turned path into masked.
func fits(path, masked string) bool {
	if len(path) != len(masked) {
		return false
	}
	for i := range len(path) {
		if masked[i] != '*' && masked[i] != path[i] {
			return false
		}
	}
	return true
}
