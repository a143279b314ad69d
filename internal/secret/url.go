package secret

import (
	"net/url"
	"slices"
	"strings"
)

// In a path, the name of a model or of a stored object follows one of these.
var collections = []string{
	"deployments", "models", "model", "engines", "endpoints", "serving-endpoints",
	"responses", "conversations", "completions", "files", "batches", "threads", "assistants",
}

// InPath returns the segments of a URL's path that could be a key: those that start
// like one, and those that are longer than a route's words and name no model or object.
func InPath(path string) (found []string) {
	previous := ""
	for segment := range strings.SplitSeq(path, "/") {
		if strings.HasPrefix(segment, "sk-") || vendorKey.MatchString(segment) || len(segment) >= 16 && !slices.Contains(collections, previous) {
			found = append(found, segment)
		}
		previous = segment
	}
	return found
}

// InFields returns the credentials among headers or query parameters.
func InFields(fields map[string][]string) (found []string) {
	for name, values := range fields {
		for _, v := range values {
			found = append(found, InField(name, v)...)
		}
	}
	return found
}

// inURL returns the credentials in a text that is a URL, such as a callback's.
func inURL(text string) []string {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return nil
	}
	found := append(InFields(u.Query()), slices.DeleteFunc(InPath(u.Path), func(s string) bool { return !LooksLikeKey(s) })...)
	if password, ok := u.User.Password(); ok {
		return append(found, password)
	}
	return append(found, InField("user", u.User.Username())...)
}
