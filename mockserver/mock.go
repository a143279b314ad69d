package mockserver

import (
	"cmp"
	"context"
	"crypto/subtle"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goodput/goodput/internal/jsonscan"
	"github.com/goodput/goodput/internal/mock/prefix"
	"github.com/goodput/goodput/internal/mock/tape"
)

// A Mock is the mock as an http.Handler. Its methods are safe for concurrent use.
type Mock struct {
	cfg      Config
	born     time.Time
	engine   engine
	journal  journal
	cache    *prefix.Cache
	replay   *tape.Player
	recorder *tape.Recorder

	closed                          atomic.Bool
	inFlight, peak                  atomic.Int64
	connections, open               atomic.Int64
	prompted, cacheHits, generation atomic.Int64 // tokens
	held                            atomic.Int64 // prompt tokens of the requests that have a slot

	// Unlike a sync.Pool, which the collector empties, this allocates the same in every run.
	idleMu sync.Mutex
	idle   []*call
}

// New returns a mock. It panics with the error of [Config.Validate].
func New(cfg Config) *Mock {
	m, err := newMock(cfg)
	if err != nil {
		panic(err)
	}
	return m
}

func newMock(cfg Config) (m *Mock, err error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	cfg = cfg.withDefaults()
	m = &Mock{
		cfg: cfg, born: time.Now(), cache: prefix.New(cfg.PrefixCache),
		engine: engine{slots: cfg.Slots, queue: cfg.Queue}, journal: journal{limit: cfg.Journal},
	}
	switch r := cfg.Record; {
	case r != nil:
		m.recorder, err = tape.NewRecorder(r.Upstream, r.Transport, r.To, r.report)
	case cfg.Replay != nil && cfg.Respond == nil && len(cfg.Script) == 0:
		m.replay, err = tape.Parse(cfg.Replay)
	}
	return m, err
}

// Stats are a mock's counters.
type Stats struct {
	// Requests counts everything but GET and HEAD, as the journal does.
	Requests int
	// InFlight of them have not ended, and never more than PeakInFlight at once.
	InFlight, PeakInFlight int
	// Running hold a slot, and Waiting are in the queue.
	Running, Waiting int
	// Connections were accepted by a [Server], and OpenConnections are not closed yet.
	Connections, OpenConnections int
}

// Stats returns the counters as they are now.
func (m *Mock) Stats() Stats {
	running, waiting := m.engine.load()
	return Stats{
		Requests: m.journal.count(), InFlight: int(m.inFlight.Load()), PeakInFlight: int(m.peak.Load()),
		Running: running, Waiting: waiting,
		Connections: int(m.connections.Load()), OpenConnections: int(m.open.Load()),
	}
}

// A call is one request on its way through the mock.
type call struct {
	mock  *Mock
	ctx   context.Context
	w     http.ResponseWriter
	r     *http.Request
	api   *api
	fault *Fault
	json  *jsonscan.Cursor
	*entry
	Request
	options
	answer
	pace
	output

	inSlot, settled bool
	broken          bool // the reply cannot be whole any more
	gone            bool // nobody listens any more
	dropped         bool // the mock has hung up
}

// ServeHTTP answers a request. Inference routes match under any prefix, so /v1 is optional.
func (m *Mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		m.serveInfo(w, r)
		return
	}
	x := m.newCall(w, r)
	defer m.recycle(x)
	refusal := x.read()
	x.entry = &entry{start: x.arrival, request: x.Request}
	x.Number = m.journal.add(x.entry)
	for n, peak := m.inFlight.Add(1), m.peak.Load(); n > peak && !m.peak.CompareAndSwap(peak, n); {
		peak = m.peak.Load()
	}
	defer x.settle() // also when the user's function panics

	switch {
	case m.recorder != nil && x.Body != nil:
		x.record()
	case refusal != nil:
		x.refuse(refusal)
	default:
		x.serve()
	}
	x.close()
}

// serve answers a well-formed request.
func (x *call) serve() {
	m := x.mock
	reply, refusal := x.choose()
	if refusal != nil {
		x.refuse(refusal)
		return
	}
	if x.fault.Kind.isStatus() {
		x.sendStatus()
		return
	}
	if !x.admit() {
		return
	}
	cached := m.cache.Admit(x.blocks.Hashes())
	m.prompted.Add(int64(x.PromptTokens))
	m.cacheHits.Add(int64(cached))
	m.held.Add(int64(x.PromptTokens))
	x.schedule(&reply, x.PromptTokens-cached)
	switch {
	case m.replay != nil:
		x.replay()
	case reply.Body != "":
		x.sendBody(reply.Body)
	case x.Stream:
		x.compose(&reply, cached)
		x.sendStream()
	default:
		x.compose(&reply, cached)
		x.sendPlain()
	}
}

// choose picks the reply and the fault.
func (x *call) choose() (reply Reply, _ *refusal) {
	cfg := &x.mock.cfg
	switch {
	case cfg.Respond != nil:
		reply = cfg.Respond(x.Request)
		var v violations
		if reply.validate(&v, ""); v != "" {
			return reply, &refusal{status: http.StatusInternalServerError, message: "mockserver.Config.Respond: " + string(v)}
		}
	case len(cfg.Script) > 0:
		reply = cfg.Script[min(x.Number, len(cfg.Script))-1]
	}
	if reply.Fault.Kind != "" {
		x.fault = new(reply.Fault)
	} else {
		x.fault = x.mock.faultFor(&x.Request)
	}
	x.progress.fault = x.fault.Kind
	x.extraHeaders = [...]http.Header{cfg.Header, reply.Header}
	return reply, nil
}

// admit waits for a slot, or refuses the request.
func (x *call) admit() bool {
	place, ok := x.mock.engine.enter()
	switch {
	case !ok:
		x.refuse(&refusal{status: http.StatusTooManyRequests, code: "rate_limit_exceeded", message: "every slot is taken and the queue is full"})
	case place == nil:
		x.inSlot = true
	default:
		x.inSlot = x.mock.engine.await(x.ctx, place)
		x.gone, x.admitted = !x.inSlot, x.elapsed()
	}
	return x.inSlot
}

// settle frees the slot and completes the journal's entry. It comes before the
// last write, so that a client that has its reply finds both done.
func (x *call) settle() {
	if x.settled {
		return
	}
	x.settled = true
	m := x.mock
	x.progress.ended = max(x.elapsed(), 1)
	x.progress.left = x.gone && !m.closed.Load()
	x.publish()
	m.journal.weigh(x.entry, &x.progress)
	if marks := x.progress.marks; len(marks) > 0 {
		m.generation.Add(int64(marks[len(marks)-1].tokens) * int64(x.choices()))
	}
	if x.inSlot {
		m.held.Add(-int64(x.PromptTokens))
		m.engine.leave()
	}
	m.inFlight.Add(-1)
}

func (x *call) publish() {
	x.mu.Lock()
	x.sent = x.progress
	x.mu.Unlock()
}

// check applies the Config's conditions to a request.
func (x *call) check() *refusal {
	cfg := &x.mock.cfg
	switch {
	case x.mock.starting():
		return &refusal{status: http.StatusServiceUnavailable, message: "the model is still loading"}
	case cfg.APIKey != "" && !x.hasHeader("Authorization", "Bearer "+cfg.APIKey) && !x.hasHeader("Api-Key", cfg.APIKey):
		return &refusal{status: http.StatusUnauthorized, code: "invalid_api_key", message: "the Authorization header does not hold the right bearer token, nor api-key the key"}
	case len(cfg.Models) == 0 || x.api.output == noTokens || slices.Contains(cfg.Models, x.Model):
		return nil
	case x.Model == "" && !x.hasRoute():
		return nil
	case x.Model == "":
		return invalid("model", "is required")
	}
	return x.mock.noModel(x.Model)
}

func (x *call) hasHeader(name, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(x.Header.Get(name)), []byte(secret)) == 1
}

func (m *Mock) noModel(name string) *refusal {
	return &refusal{
		status: http.StatusNotFound, param: "model", code: "model_not_found",
		message: fmt.Sprintf("the model %.100q does not exist; there is %s", name, strings.Join(m.cfg.Models, ", ")),
	}
}

func (m *Mock) starting() bool { return m.cfg.StartUp > 0 && time.Since(m.born) < m.cfg.StartUp }

const defaultModel = "mock"

func (x *call) model() string { return cmp.Or(x.Model, defaultModel) }

func (m *Mock) newCall(w http.ResponseWriter, r *http.Request) *call {
	var x *call
	m.idleMu.Lock()
	if n := len(m.idle); n > 0 {
		x, m.idle = m.idle[n-1], m.idle[:n-1]
	}
	m.idleMu.Unlock()
	if x == nil {
		x = &call{json: new(jsonscan.Cursor)}
		x.buf = make([]byte, 0, 1024)
	}
	x.mock, x.ctx, x.w, x.r, x.fault, x.framing = m, r.Context(), w, r, &noFault, m.cfg.Framing
	return x
}

func (m *Mock) recycle(x *call) {
	const maxIdle = 256
	if x.timer != nil {
		x.unwatch()
		x.timer.Stop()
	}
	if cap(x.buf)+x.json.Held() > 2*writeSize {
		return
	}
	x.json.Reset(nil)
	buf, head, zip := x.buf[:0], x.head[:0], x.zip
	*x = call{json: x.json}
	x.buf, x.head, x.zip = buf, head, zip
	m.idleMu.Lock()
	defer m.idleMu.Unlock()
	if len(m.idle) < maxIdle {
		m.idle = append(m.idle, x)
	}
}
