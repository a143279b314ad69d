package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/goodput/goodput/internal/sim"
	"github.com/goodput/goodput/internal/stack"
	"github.com/goodput/goodput/mockserver"
)

// An Env is what a set-up function builds on. Package benchtest documents it.
type Env struct {
	network *sim.Network // nil on the wall clock
	options Options
	life    context.Context
	end     context.CancelFunc

	mu       sync.Mutex
	mocks    []*mockserver.Server
	configs  []mockserver.Config // as the user gave them
	remotes  []string
	servers  int
	cleanups []func()
	panic    error
}

// A refusal is a panic that carries a plain error out of a set-up function.
type refusal struct{ error }

func newEnv(ctx context.Context, network *sim.Network, o Options) *Env {
	e := &Env{network: network, options: o}
	e.life, e.end = context.WithCancel(ctx)
	return e
}

// Context ends when the round is over.
func (e *Env) Context() context.Context { return e.life }

// Cleanup calls f when the round is over, last added first.
func (e *Env) Cleanup(f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.cleanups = append(e.cleanups, f)
}

// DialContext dials on the round's network.
func (e *Env) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if e.network == nil {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return e.network.DialContext(ctx, network, address)
}

func (e *Env) listen(address string) net.Listener {
	if e.network != nil {
		return e.network.Listen(address)
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(refusal{err})
	}
	return l
}

// Mock starts a mock.
func (e *Env) Mock(cfg mockserver.Config) *mockserver.Server {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := cfg.Validate(); err != nil {
		panic(refusal{err})
	}
	e.configs = append(e.configs, cfg)
	number := len(e.configs)
	if e.options.Rewrite != nil {
		e.options.Rewrite(&cfg)
	}
	cfg.Seed += e.options.Round<<32 + uint64(number)<<16 // each round and each mock has its own text and luck
	cfg.Journal = math.MaxInt32                          // every reply is looked up in it
	port := 80
	if cfg.TLS {
		port = 443
	}
	mock, err := mockserver.Serve(e.listen(fmt.Sprintf("mock-%d.invalid:%d", number, port)), cfg)
	if err != nil {
		panic(refusal{err})
	}
	e.mocks = append(e.mocks, mock)
	return mock
}

// RemoteMock notes a mock in another process.
func (e *Env) RemoteMock(origin string) {
	if e.network != nil {
		panic(refusal{errors.New("a mock in another process keeps real time: use .WallClock() on the target")})
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.remotes = append(e.remotes, strings.TrimSuffix(strings.TrimSuffix(origin, "/"), "/v1"))
}

// Serve serves another handler, and returns its origin.
func (e *Env) Serve(h http.Handler) string {
	e.mu.Lock()
	e.servers++
	host := fmt.Sprintf("server-%d.invalid", e.servers)
	e.mu.Unlock()
	return e.serve(host, h)
}

func (e *Env) serve(host string, h http.Handler) string {
	l := e.listen(host + ":80")
	server := &http.Server{Protocols: new(http.Protocols), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if p := recover(); p != nil {
				if err, _ := p.(error); !errors.Is(err, http.ErrAbortHandler) {
					e.notePanic("the handler", fmt.Sprint(p))
				}
				panic(http.ErrAbortHandler)
			}
		}()
		h.ServeHTTP(w, r)
	})}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = server.Serve(l) }() // ends when the server is closed
	e.Cleanup(func() { server.Close() })
	return "http://" + strings.TrimSuffix(l.Addr().String(), ":80")
}

func (e *Env) notePanic(what, value string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.panic == nil {
		e.panic = panicked(what, value)
	}
}

// panicked describes the panic that the calling goroutine has recovered.
func panicked(what, value string) error {
	if f, ok := stack.Users(stack.Current().Frames); ok {
		return fmt.Errorf("panic in %s: %s\n    at %s", what, value, f)
	}
	return fmt.Errorf("panic in %s: %s", what, value)
}

// fault returns what voids a round whatever its figures: a panic, or an escape from the simulation.
func (e *Env) fault() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.network == nil {
		return e.panic
	}
	return cmp.Or(e.network.Escaped(), e.panic)
}

// Mocks returns the mocks, and their settings as the user gave them.
func (e *Env) Mocks() ([]*mockserver.Server, []mockserver.Config) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clip(e.mocks), slices.Clip(e.configs)
}

// defaultModel is a name that the first mock accepts.
func (e *Env) defaultModel() string {
	if _, configs := e.Mocks(); len(configs) > 0 && len(configs[0].Models) > 0 {
		return configs[0].Models[0]
	}
	return "mock"
}

// upstream sums the mocks' counters.
func (e *Env) upstream() (sum mockserver.Stats) {
	mocks, _ := e.Mocks()
	for _, m := range mocks {
		s := m.Stats()
		sum.Requests += s.Requests
		sum.Connections += s.Connections
		sum.InFlight += s.InFlight
	}
	return sum
}

func (e *Env) close() (err error) {
	e.end()
	mocks, _ := e.Mocks()
	defer func() {
		for _, m := range mocks {
			err = errors.Join(err, m.Close())
		}
	}()
	e.mu.Lock()
	cleanups := e.cleanups
	e.mu.Unlock()
	for _, f := range slices.Backward(cleanups) {
		f()
	}
	return nil
}
