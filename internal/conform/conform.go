// Package conform stages each way in which an upstream or a client can
// misbehave, and checks that the target's callers still get the truth.
package conform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goodput/goodput/internal/engine"
	"github.com/goodput/goodput/internal/load"
	"github.com/goodput/goodput/internal/report"
	"github.com/goodput/goodput/internal/rounds"
	"github.com/goodput/goodput/internal/wire"
	"github.com/goodput/goodput/mockserver"
)

const verb = "Conform"

// A Spec is a suite as its test describes it.
type Spec struct {
	Target        engine.Target
	Like          load.Workload // gives the API, the model, headers and extra fields
	Skip          []string
	LongestStream time.Duration
	SilenceLimit  time.Duration
}

// A check is one subtest.
type check struct {
	name   string
	cause  string // what is usually behind a failure
	scenes []scene
	// needs returns why the check cannot run, if it cannot.
	needs func(Spec) string
}

// A scene is one misbehaviour. Each has a process and a target of its own, so
// that a circuit breaker which one trips does not decide the next.
type scene struct {
	upstream    string // what it does
	framing     mockserver.Framing
	handlerOnly bool
	play        func(*trial) error
}

// A finding is a scene's outcome. It is empty if the target did right.
type finding struct{ Wrong string }

// Run runs each check as a subtest or, in a child process, the one scene that is asked for.
func Run(t *testing.T, s Spec) {
	t.Helper()
	if err := s.resolve(t); err != nil {
		t.Fatalf("goodput: %v", err)
	}
	for _, c := range checks {
		passed := t.Run(c.name, func(t *testing.T) {
			t.Helper()
			rounds.Serve(t, verb, func(scene int, reply func(finding)) error { return s.play(t, c.scenes[scene], reply) })
			if !rounds.InChild() {
				s.check(t, c)
			}
		})
		rounds.SkipIfServed(t)
		if !passed && c.name == healthy {
			t.Fatal("goodput: the other checks were not run, since they would all fail for the same reason")
		}
	}
}

func (s *Spec) resolve(t *testing.T) (err error) {
	rounds.Uncache()
	s.Like = load.Workload{API: s.Like.API, Model: s.Like.Model, Header: s.Like.Header, Extra: s.Like.Extra, AcceptMissingDone: s.Like.AcceptMissingDone, Stream: true}
	var names []string
	for _, c := range checks {
		names = append(names, c.name)
	}
	for _, name := range s.Skip {
		if !slices.Contains(names, name) {
			return fmt.Errorf("no check is called %q; they are %s", name, strings.Join(names, ", "))
		}
	}
	switch {
	case !s.Target.InProcess():
		return errors.New("the target must be a Handler or a Client: Conform breaks the mocks behind it")
	case s.Target.API(s.Like) == wire.Predict:
		return errors.New("the checks are for streams, which /predict does not have")
	case s.LongestStream < 0 || s.SilenceLimit < 0:
		return errors.New("LongestStream and SilenceLimit cannot be negative")
	}
	s.Target, err = s.Target.Resolve(s.Like)
	return cmp.Or(err, rounds.RefuseAfterRun(t, verb))
}

func (s Spec) check(t *testing.T, c check) {
	t.Helper()
	if slices.Contains(s.Skip, c.name) {
		t.Skip("skipped on request")
	}
	if c.needs != nil && c.needs(s) != "" {
		t.Skip(c.needs(s))
	}
	self, err := rounds.Self()
	if err != nil {
		t.Fatalf("goodput: %v", err)
	}
	ctx := rounds.Context(t)
	var text strings.Builder
	for i, scene := range c.scenes {
		if scene.handlerOnly && s.Target.Handler == nil {
			continue
		}
		found, err := rounds.Ask[finding](ctx, self, rounds.Call{Test: t.Name(), Verb: verb, OneCore: s.Target.Simulated()}, i)
		if err != nil {
			t.Fatalf("upstream %s\n%s", scene.upstream, report.Paragraph(err.Error()))
		}
		if found.Wrong != "" {
			fmt.Fprintf(&text, "upstream %s\n    %s\n", scene.upstream, strings.ReplaceAll(found.Wrong, "\n", "\n    "))
		}
	}
	if text.Len() > 0 {
		t.Errorf("%susual cause: %s\nIf this is intended, pass benchtest.SkipChecks(%q).", &text, c.cause, c.name)
	}
}

func (s Spec) play(t *testing.T, sc scene, reply func(finding)) error {
	tr := &trial{Spec: s}
	rewrite := func(cfg *mockserver.Config) {
		// What the target needs to reach the mock stays.
		*cfg = mockserver.Config{
			Models: cfg.Models, APIKey: cfg.APIKey, Header: cfg.Header, TLS: cfg.TLS, HTTP2: cfg.HTTP2,
			TTFT: firstToken, TokenGap: tokenGap, Respond: tr.respond, Framing: sc.framing,
		}
	}
	return engine.Open(context.Background(), t, s.Target, s.Like, engine.Options{Rewrite: rewrite}, func(stage *engine.Stage) error {
		tr.stage = stage
		if mocks, _ := stage.Mocks(); len(mocks) == 0 {
			return errors.New("the set-up function starts no mock; its upstream must come from e.Mock")
		}
		err := sc.play(tr)
		if found, ok := errors.AsType[wrong](err); ok || err == nil {
			reply(finding{string(found)})
			return nil
		}
		return err
	})
}
