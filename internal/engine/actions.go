package engine

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/goodput/goodput/internal/wire"
	"github.com/goodput/goodput/mockserver"
)

// matchActions is match for /predict: a handler's actions must be some that a mock sent whole.
func matchActions(r *Round, exchanges []mockserver.Exchange) {
	exchanges = slices.DeleteFunc(exchanges, func(x mockserver.Exchange) bool {
		api, _ := wire.APIOf(x.Path)
		return api != wire.Predict
	})
	if len(exchanges) == 0 || slices.ContainsFunc(exchanges, func(x mockserver.Exchange) bool { return x.Verbatim }) {
		return
	}
	sent := map[string]bool{}
	for _, x := range exchanges {
		sent[numbers([]byte(x.Text))] = x.Whole
	}
	for i := range r.Samples {
		q := &r.Samples[i]
		var reply struct{ Actions json.RawMessage }
		if q.Outcome != wire.OK || json.Unmarshal(q.Body, &reply) != nil || reply.Actions == nil { // the workload's own rule may want none
			continue
		}
		if q.Compared = true; !sent[numbers(reply.Actions)] {
			q.garbled("the client got the actions " + Quote(string(reply.Actions)) + ", which upstream did not send")
		}
	}
}

var number = regexp.MustCompile(`-?\d[\d.eE+-]*`)

// numbers lists those in a JSON text to the mock's four decimals, so that
// neither their nesting nor a trip through float32 matters.
func numbers(text []byte) string {
	var list []byte
	for _, spelled := range number.FindAll(text, -1) {
		v, _ := strconv.ParseFloat(string(spelled), 64) // what is no number matches none of the mock's
		list = append(strconv.AppendFloat(list, math.Round(v*1e4), 'g', -1, 64), ' ')
	}
	return string(list)
}
