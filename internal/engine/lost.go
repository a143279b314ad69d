package engine

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/goodput/goodput/internal/load"
	"github.com/goodput/goodput/internal/wire"
	"github.com/goodput/goodput/mockserver"
)

// Members of a request that other checks cover, or that a gateway may choose by itself.
var notSettings = []string{"model", "messages", "prompt", "input", "stream", "stream_options"}

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func membersOf(object []byte) (members map[string]jsontext.Value) {
	_ = json.Unmarshal(object, &members, lenient) // anything else has none
	return members
}

// settingsOf returns each scalar of a request body's settings, after its path, as in `stop="END"`.
func settingsOf(body []byte) map[string]bool {
	found := map[string]bool{}
	var walk func(path string, v jsontext.Value)
	walk = func(path string, v jsontext.Value) {
		switch v.Kind() {
		case 'n': // the same as no member
		case '{':
			for name, member := range membersOf(v) {
				walk(path+"."+name, member)
			}
		case '[':
			var elements []jsontext.Value
			_ = json.Unmarshal(v, &elements, lenient) // it is part of valid JSON
			for _, element := range elements {
				walk(path, element)
			}
		default:
			found[path+"="+canonical(string(v))] = true
		}
	}
	for name, v := range membersOf(body) {
		if slices.Contains(wire.LimitFields, name) {
			name = wire.LimitFields[0]
		}
		if !slices.Contains(notSettings, name) {
			walk(name, v)
		}
	}
	return found
}

// loseSettings finds, for each successful request, how many of its settings did not reach the mock with their values.
func (s *Stage) loseSettings(r *Round, w load.Workload, up *upstream) {
	extras := map[string]string{}
	for _, k := range w.Kinds() {
		extras[k.Name] = k.Extra
	}
	sent := map[string]map[string]bool{} // by kind and limit
	lost := map[string]bool{}
	for i := range r.Samples {
		q := &r.Samples[i]
		x := up.answered(q)
		if q.Outcome != wire.OK || x == nil || x.Body == nil {
			continue
		}
		key := q.Kind + " " + strconv.Itoa(q.MaxTokens)
		if _, known := sent[key]; !known {
			request := wire.Request{MaxTokens: q.MaxTokens}
			if s.target.Is().Served { // a Client is told no more
				request.IgnoreEOS, request.Extra = w.IgnoreEOS, []byte(extras[q.Kind])
			}
			sent[key] = settingsOf(wire.AppendBody(nil, s.API, request))
		}
		got := settingsOf(x.Body)
		q.LostSettings = new(0)
		for setting := range sent[key] {
			if !got[setting] {
				*q.LostSettings++
				lost[setting[:strings.IndexAny(setting, ".=")]] = true // its value may be a key
			}
		}
	}
	r.LostSettings = slices.Sorted(maps.Keys(lost))
}

// answered returns the exchange that answered a request or, if replies are rewritten, one with its id or prompt.
func (u *upstream) answered(q *Request) *mockserver.Exchange {
	if own := u.byID[q.ID]; q.exchange == nil && len(own) > 0 {
		return own[len(own)-1]
	}
	if q.exchange != nil || len(q.Messages) == 0 {
		return q.exchange
	}
	if u.byPrompt == nil {
		u.byPrompt = map[string]*mockserver.Exchange{}
		for _, x := range u.all {
			u.byPrompt[x.Prompt()] = x
		}
	}
	return u.byPrompt[q.Messages[len(q.Messages)-1].Content]
}
