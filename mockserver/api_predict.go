package mockserver

import (
	"maps"
	"slices"
	"strconv"
	"time"
)

// predictAPI takes any JSON, and never streams.
var predictAPI = api{
	suffix:   "/predict",
	output:   noTokens,
	plain:    plainPrediction,
	putError: putDetail,
}

// appendActions makes up the actions of a request.
func appendActions(b []byte, seed uint64, number int) []byte {
	const steps, joints = 8, 7
	draws := newRandom(seed, number, forText)
	b = append(b, '[')
	for range steps {
		b = append(b, '[')
		for range joints {
			b = append(strconv.AppendUint(append(b, "0."...), 1000+draws.next()%9000, 10), ',')
		}
		b = append(b[:len(b)-1], "],"...)
	}
	return append(b[:len(b)-1], ']')
}

func plainPrediction(x *call, _ []part) {
	cfg := &x.mock.cfg
	x.put(`{"actions":`)
	if x.fault.Kind == NoOutput {
		x.put(`[]`)
	} else {
		x.buf = appendActions(x.buf, cfg.Seed, x.Number)
	}
	x.put(`,"version":`)
	x.putString(cfg.Version)
	switch {
	case x.fault.Kind == NoUsage:
	case cfg.Timings == nil:
		x.put(`,"timing_ms":{`)
		putTiming(x, "device", x.due-x.admitted)
		x.put(",")
		putTiming(x, "total", x.due)
		x.put(`}`)
	case len(cfg.Timings) > 0:
		x.put(`,"timing_ms":{`)
		for i, key := range slices.Sorted(maps.Keys(cfg.Timings)) {
			x.putComma(i > 0)
			putTiming(x, key, cfg.Timings[key])
		}
		x.put(`}`)
	}
	x.put(`}`)
}

func putTiming(x *call, key string, d time.Duration) {
	x.putString(key)
	x.put(":")
	x.buf = strconv.AppendFloat(x.buf, milliseconds(d), 'f', -1, 64)
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func putDetail(x *call, r *refusal) {
	x.put(`{"detail":`)
	x.putString(r.message)
	x.put(`}`)
}
