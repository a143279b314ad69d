// Package predict is a small /predict service, as robot policies are served: it
// checks an observation, gives a device one request at a time, and reports where
// the time went. Its tests show how to gate such a service and its own timings.
package predict

import (
	"context"
	"encoding/json"
	"net/http"
	"sync/atomic"
	"time"
)

// An Observation is what a robot sees and is told.
type Observation struct {
	Images      map[string][][]byte `json:"images"` // base64 on the wire
	State       []float64           `json:"state"`
	Instruction string              `json:"instruction"`
}

// A Policy turns an observation into the next actions.
type Policy func(ctx context.Context, o Observation) ([][]float64, error)

// A Service is an http.Handler for /health and /predict.
type Service struct {
	*http.ServeMux
	policy Policy
	device chan struct{}
	ready  atomic.Bool
}

// New returns a service that is "starting" until the policy has run once.
func New(ctx context.Context, policy Policy) *Service {
	s := &Service{ServeMux: http.NewServeMux(), policy: policy, device: make(chan struct{}, 1)}
	s.HandleFunc("GET /health", s.health)
	s.HandleFunc("POST /predict", s.predict)
	go func() {
		_, err := policy(ctx, Observation{})
		s.ready.Store(err == nil)
	}()
	return s
}

type reply struct {
	Status  string             `json:"status,omitempty"`
	Detail  string             `json:"detail,omitempty"`
	Actions [][]float64        `json:"actions,omitempty"`
	Timing  map[string]float64 `json:"timing_ms,omitempty"`
}

func (r reply) write(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(r) // the client may have left
}

func (s *Service) health(w http.ResponseWriter, _ *http.Request) {
	if !s.ready.Load() {
		reply{Status: "starting"}.write(w, http.StatusServiceUnavailable)
		return
	}
	reply{Status: "ok"}.write(w, http.StatusOK)
}

func (s *Service) predict(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	if !s.ready.Load() {
		reply{Detail: "still starting"}.write(w, http.StatusServiceUnavailable)
		return
	}
	var o Observation
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 16<<20)).Decode(&o); err != nil || len(o.State) == 0 {
		reply{Detail: "the body must be an observation with a state"}.write(w, http.StatusBadRequest)
		return
	}
	select {
	case s.device <- struct{}{}:
	case <-r.Context().Done():
		return
	}
	started := time.Now()
	actions, err := s.policy(r.Context(), o)
	<-s.device
	if err != nil {
		reply{Detail: err.Error()}.write(w, http.StatusInternalServerError)
		return
	}
	since := func(t time.Time) float64 { return float64(time.Since(t)) / float64(time.Millisecond) }
	reply{Actions: actions, Timing: map[string]float64{"device": since(started), "total": since(arrived)}}.write(w, http.StatusOK)
}
