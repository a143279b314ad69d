package load

import (
	"encoding/json"
	"fmt"

	"github.com/goodput/goodput/internal/wire"
)

// Contradiction returns a [*FieldError] if Extra undoes another of the user's settings. It is
// apart from [Workload.Validate], which also sees workloads with defaults filled in.
// A kind's own Extra may override what the kind inherits.
func (w Workload) Contradiction() error {
	var c checker
	for i, k := range w.Kinds() {
		if len(w.Mix) > 0 && w.Mix[i].Extra != "" {
			own := w.Mix[i]
			c.prefix, k.MaxTokens, k.Model, k.Prompts = fmt.Sprintf("Mix[%d].", i), own.MaxTokens, own.Model, own.Prompts
		} else {
			c.prefix = ""
		}
		var extra map[string]json.RawMessage
		_ = json.Unmarshal([]byte(k.Extra), &extra) // Validate names what is no object
		for _, name := range wire.LimitFields {
			_, limited := extra[name]
			c.refuse(limited && k.Prompts.OutputTokens != Range{}, "Extra", "its %s would replace each limit drawn from the range of output tokens; %s", name, renameLimit)
			c.refuse(k.MaxTokens != 0 && differs(extra[name], float64(k.MaxTokens)), "Extra", "its %s contradicts the limit of %d tokens; %s", name, k.MaxTokens, renameLimit)
		}
		c.refuse(k.Model != "" && differs(extra["model"], k.Model), "Extra", "its model contradicts the workload's; set only one")
		c.refuse(differs(extra["stream"], k.Stream), "Extra", "its stream contradicts the workload's; take it out, and set that one")
		c.refuse(w.IgnoreEOS && differs(extra["ignore_eos"], true), "Extra", "its ignore_eos contradicts the workload's; set only one")
	}
	return c.err
}

const renameLimit = "take it out, and choose the limit's name with MaxTokensField or --max-tokens-field"

// differs reports whether a member is there, with another value.
func differs[T float64 | string | bool](member json.RawMessage, want T) bool {
	var got T
	return member != nil && (json.Unmarshal(member, &got) != nil || got != want)
}
