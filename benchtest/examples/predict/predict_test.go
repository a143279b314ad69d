package predict_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/benchtest/examples/predict"
)

// holdStill stands in for a model that takes 18 ms on its device, and 3 s to compile.
func holdStill(_ context.Context, o predict.Observation) ([][]float64, error) {
	if o.State == nil {
		time.Sleep(3 * time.Second)
	}
	time.Sleep(18 * time.Millisecond)
	return [][]float64{o.State, o.State}, nil
}

var service = benchtest.Handler(func(e *benchtest.Env) http.Handler {
	return predict.New(e.Context(), holdStill)
}).WaitReady(time.Minute)

// Two robots share the device, and each needs its actions within a control period of 50 ms.
var robots = benchtest.Workload{
	API: benchtest.Predict, Observation: "testdata/arm",
	Concurrency: 2, Period: 50 * time.Millisecond, Requests: 200,
	SLO: benchtest.SLO{Latency: 50 * time.Millisecond},
}

func TestControlLoop(t *testing.T) {
	benchtest.Gate(t, service, robots, benchtest.Limit("good-share", 1), benchtest.Limit("p99-server-device-sec", 0.020))
}
