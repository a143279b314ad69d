// Package secret helps to keep credentials out of what is written down.
package secret

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// Spellings returns each way in which a server is likely to echo the secrets.
// The longest come first, so that a secret which holds another is replaced whole.
func Spellings(secrets []string) []string {
	var all []string
	for _, s := range secrets {
		if s != "" {
			quoted, _ := json.Marshal(s) // a string always encodes
			all = append(all, s, url.QueryEscape(s), url.PathEscape(s), string(quoted[1:len(quoted)-1]), strings.ReplaceAll(s, "/", `\/`))
		}
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(all)
}

// InPath returns the segments of a URL's path that could be a key: those that
// start like one, and those that are longer than a route's words.
func InPath(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(segment string) bool {
		return len(segment) < 16 && !strings.HasPrefix(segment, "sk-")
	})
}
