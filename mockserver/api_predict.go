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

func plainPrediction(x *call, _ []part) {
	const steps, joints = 8, 7
	cfg := &x.mock.cfg
	x.put(`{"actions":[`)
	if x.fault.Kind != NoOutput {
		draws := newRandom(cfg.Seed, x.Number, forText)
		for step := range steps {
			x.putComma(step > 0)
			x.put(`[`)
			for joint := range joints {
				x.putComma(joint > 0)
				x.put("0.")
				x.putInt(1000 + int(draws.next()%9000))
			}
			x.put(`]`)
		}
	}
	x.put(`],"version":`)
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
