// Package engine runs one round in this process: it builds the target and its
// mocks on either clock, sends a workload, holds what arrived against what the
// mocks sent, and counts the cost.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/goodput/goodput/internal/load"
	"github.com/goodput/goodput/internal/sim"
	"github.com/goodput/goodput/internal/wire"
	"github.com/goodput/goodput/mockserver"
)

// Options are the settings of a stage that are not the user's.
type Options struct {
	Round   uint64                   // seeds the workload and the mocks
	Rewrite func(*mockserver.Config) // changes each mock's settings
}

// A Stage is a target that has been built and is ready for requests.
type Stage struct {
	*Env
	target Target
	sender load.Sender
	ctx    context.Context
	api    wire.API
	model  string
}

// Open builds the target for requests like w's, calls use, and tears the target
// down. A simulated target needs t, and runs in a bubble, which ctx cannot reach.
func Open(ctx context.Context, t *testing.T, target Target, w load.Workload, o Options, use func(*Stage) error) error {
	open := func(ctx context.Context, network *sim.Network) error {
		s := &Stage{Env: newEnv(ctx, network, o), target: target, ctx: ctx}
		err := guard("the set-up function", func() error { return s.build(w) })
		if err == nil {
			err = use(s)
		}
		return cmp.Or(err, guard("a clean-up function", s.close))
	}
	if !target.Simulated() {
		return open(ctx, nil)
	}
	return sim.Run(t, func(n *sim.Network) error { return open(context.Background(), n) })
}

func (s *Stage) build(w load.Workload) error {
	s.api = s.target.API(w)
	endpoint := s.target.Endpoint
	switch {
	case s.target.Client != nil:
		call := s.target.Client(s.Env)
		if call == nil {
			return errors.New("the set-up function returned nil")
		}
		s.sender = &clientSender{call, s.Env}
	case s.target.Handler != nil:
		handler := s.target.Handler(s.Env)
		if handler == nil {
			return errors.New("the set-up function returned nil")
		}
		endpoint.URL = s.serve("target.invalid", handler) + cmp.Or(s.target.Path, wire.Path(s.api))
		endpoint.Dial = s.DialContext
	}
	s.model = s.defaultModel()
	if s.sender != nil {
		return nil
	}
	return s.connect(endpoint, w)
}

func (s *Stage) connect(endpoint load.Endpoint, w load.Workload) error {
	w.API = s.api
	server, err := load.NewHTTP(endpoint, w)
	if err != nil {
		return err
	}
	s.sender = server
	s.Cleanup(server.Close)
	if s.target.Ready > 0 {
		if err := server.WaitReady(s.ctx, s.target.Ready); err != nil {
			return err
		}
	}
	if !s.target.InProcess() && s.api != wire.Predict && w.Model == "" {
		// A server that lists no models may not need one; if it does, its replies say so.
		s.model, _ = server.DiscoverModel(s.ctx)
	}
	return nil
}

// Simulated reports whether the stage is on the simulated clock.
func (s *Stage) Simulated() bool { return s.network != nil }

// Settle waits, for at most limit, until the mocks have nothing in flight.
func (s *Stage) Settle(limit time.Duration) {
	time.Sleep(time.Nanosecond) // in a bubble, everything else runs first
	for waited := time.Duration(0); waited < limit && s.upstream().InFlight > 0; waited += limit / 50 {
		time.Sleep(limit / 50)
	}
}

// guard calls the user's f in a goroutine of its own, and turns a panic or a t.Fatal into an error.
func guard(what string, f func() error) error {
	done := make(chan error, 1)
	go func() {
		err := fmt.Errorf("%s ended the test", what)
		defer func() {
			switch p := recover().(type) {
			case nil:
			case refusal:
				err = p.error
			default:
				if err = panicked(what, fmt.Sprint(p)); strings.Contains(err.Error(), "duplicate") || strings.Contains(err.Error(), "Reuse of exported") {
					err = fmt.Errorf("%w\nRun and Bench build the target more than once in a process: give each build a registry of its own, or use Gate", err)
				}
			}
			done <- err
		}()
		err = f()
	}()
	return <-done
}
