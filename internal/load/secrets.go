package load

import (
	"net/url"
	"slices"
	"strings"

	"github.com/goodput/goodput/internal/secret"
	"github.com/goodput/goodput/internal/wire"
)

// Redacted stands in for a credential.
const Redacted = "[redacted]"

// A value that only might be a key is left alone below this length, or "?v=1" would blot out every 1.
const shortestSecret = 4

var publicHeaders = []string{"Accept", "Accept-Encoding", "Content-Type", "Host", "User-Agent"}

// secretsOf returns a replacer for whatever in a request could be a credential,
// in each spelling in which a server might echo it.
func secretsOf(u *url.URL, key string, w Workload) *strings.Replacer {
	password, _ := u.User.Password()
	secrets := append(secret.InPath(u.Path), key, password)
	maybe := func(values ...string) {
		for _, v := range values {
			if v = strings.TrimSpace(v); len(v) >= shortestSecret {
				secrets = append(secrets, v)
			}
		}
	}
	if u.User != nil {
		maybe(u.User.Username(), basicAuth(u.User))
	}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		name, value, named := strings.Cut(pair, "=")
		if !named {
			value = name
		}
		decoded, _ := url.QueryUnescape(value)
		maybe(value, decoded)
	}
	inBody := func(text string) { maybe(secret.WithoutPublic(secret.InJSON([]byte(text)), w.Model)...) }
	inBody(w.Body)
	for _, k := range append(w.Kinds(), Kind{Header: mergeHeaders(w.Header)}) {
		inBody(k.Extra)
		for name, values := range k.Header {
			if slices.Contains(publicHeaders, name) {
				continue
			}
			for _, v := range values {
				maybe(v)
				// "Bearer KEY" and "session=KEY; theme=dark" are often echoed in part.
				for part := range strings.SplitSeq(v, ";") {
					part = strings.TrimSpace(part)
					maybe(strings.TrimSpace(part[strings.IndexAny(part, " =")+1:]))
				}
			}
		}
	}

	spellings := secret.Spellings(secrets)
	pairs := []string{Redacted, Redacted} // scrubbing twice changes nothing
	for _, s := range spellings {
		pairs = append(pairs, s, Redacted)
	}
	if len(spellings) == 0 {
		return nil
	}
	return strings.NewReplacer(pairs...)
}

// Scrub removes from text the key, the URL's user information, query values and key-like
// path segments, the headers' values, and the credentials in Extra and Body.
func (h *HTTP) Scrub(text string) string {
	if h.secrets == nil || text == "" {
		return text
	}
	return h.secrets.Replace(text)
}

// clean scrubs the parts of a reply that reach messages and baselines.
func (h *HTTP) clean(r wire.Reply) wire.Reply {
	if h.secrets == nil {
		return r
	}
	r.Message = h.Scrub(r.Message)
	for key, seconds := range r.Server {
		if safe := h.Scrub(key); safe != key {
			delete(r.Server, key)
			r.Server[safe] = seconds
		}
	}
	return r
}
