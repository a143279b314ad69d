package engine

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/goodput/goodput/internal/load"
	"github.com/goodput/goodput/internal/wire"
)

// A Target is the thing measured: a handler, a client, or else a running server.
type Target struct {
	Handler func(*Env) http.Handler
	Client  func(*Env) CallFunc
	Wall    bool
	Path    string // of a handler's endpoint

	Endpoint                 load.Endpoint
	URLVariable, KeyVariable string

	Ready    time.Duration // how long to wait for /health
	Rewrites bool          // replies differ from upstream's on purpose
}

// InProcess reports whether the target is the user's Go code.
func (t Target) InProcess() bool { return t.Handler != nil || t.Client != nil }

// Simulated reports whether the target runs on the simulated clock.
func (t Target) Simulated() bool { return t.InProcess() && !t.Wall }

// Kind names the target's constructor.
func (t Target) Kind() string {
	switch {
	case t.Handler != nil:
		return "Handler"
	case t.Client != nil:
		return "Client"
	}
	return "URL"
}

// API returns the API that the workload's requests use. It is empty for a URL that names none.
func (t Target) API(w load.Workload) wire.API {
	u, err := url.Parse(strings.TrimSpace(cmp.Or(t.Endpoint.URL, t.Path)))
	if err == nil && w.API == "" {
		w.API, _ = wire.APIOf(u.Path)
	}
	if t.InProcess() {
		return cmp.Or(w.API, wire.Chat)
	}
	return w.API
}

// ErrUnset is wrapped by the error for a target whose URL is in a variable that is not set.
var ErrUnset = errors.New("is not set")

// Resolve reads the target's variables, and checks it together with the workload.
func (t Target) Resolve(w load.Workload) (Target, error) {
	if t.URLVariable != "" {
		if t.Endpoint.URL = os.Getenv(t.URLVariable); t.Endpoint.URL == "" {
			return t, fmt.Errorf("%s %w; it holds the server's URL", t.URLVariable, ErrUnset)
		}
	}
	if t.KeyVariable != "" {
		if t.Endpoint.Key = os.Getenv(t.KeyVariable); t.Endpoint.Key == "" {
			// The name is not shown: a key may have been passed in its place.
			return t, errors.New("the variable that KeyFromEnv names is not set")
		}
	}
	e := t.Endpoint
	switch {
	case !t.InProcess() && e.URL == "":
		return t, errors.New("the target is empty: make it with Handler, Client, URL or URLFromEnv")
	case t.InProcess() && (e.Client != nil || e.CAFile != ""):
		return t, errors.New("HTTPClient and CAFile apply only to a URL target")
	case t.Client != nil && (e.Key != "" || e.HTTP2 || t.Ready != 0):
		return t, errors.New("KeyFromEnv, HTTP2 and WaitReady do not apply to a Client target, which sends its own requests")
	case t.Path != "" && (t.Handler == nil || !strings.HasPrefix(t.Path, "/")):
		return t, errors.New(`a Path starts with "/", and applies only to a Handler target`)
	}
	w.API = t.API(w)
	if t.InProcess() {
		return t, w.Validate()
	}
	_, err := load.NewHTTP(e, w)
	return t, err
}
