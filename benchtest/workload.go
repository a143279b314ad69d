package benchtest

import (
	"net/http"
	"time"

	"github.com/goodput/goodput/internal/load"
	"github.com/goodput/goodput/internal/wire"
)

// A Workload says what to send, how fast, and what counts as good. The zero
// value sends 100 plain chat requests, one at a time, with short prompts that
// all differ.
//
// The loop is closed, each client waiting for its reply, unless Rate, Stages,
// Capacity or Trace arrivals open it. An open loop sends on schedule whatever
// the server does, and times each request from its planned send.
type Workload struct {
	// What to send.

	API       API         // "" follows the URL's path, or else is chat completions
	Stream    bool        // ask for server-sent events
	Model     string      // "" asks a real server for its first model
	MaxTokens int         // the limit on each reply; 0 leaves it to the server
	IgnoreEOS bool        // ask for exactly MaxTokens, with ignore_eos
	Prompts   Prompts     // zero: 8 synthetic tokens, different in each request
	Mix       []Kind      // weighted kinds of request, each also reported apart
	Header    http.Header // added to each request; never recorded or shown
	Extra     string      // a JSON object whose fields are added to each body

	// MaxTokensField names the limit in a chat request: "" or "max_tokens", which most
	// servers know, or "max_completion_tokens", which OpenAI's reasoning models need.
	MaxTokensField string

	// What to send to /predict: one of the two, or else "{}".

	Body        string // JSON, sent as it is
	Observation string // a folder with observation.json and its images

	// How much. With both Requests and Duration, the first one reached ends the run.

	Requests int           // 0 is 100, or each record of Prompts.File, or all that Duration or Stages allow
	Duration time.Duration // no request is planned after it; those in flight finish
	Warmup   int           // unmeasured requests, sent first; Gate and Bench give 0 one wave

	// How fast.

	Concurrency int           // clients of a closed loop, 0 being 1; in an open loop a cap, 0 being none
	Think       time.Duration // a client's pause between a reply and its next request
	Period      time.Duration // a control loop: each client sends this often, or at once after an overrun
	Rate        float64       // requests per second in an open loop
	Stages      []Stage       // rates that follow one another, in place of Rate and Duration
	Arrivals    Arrivals      // how an open loop spaces its requests; "" is Even
	Burstiness  float64       // the shape of Gamma arrivals: 1 is Poisson, less is burstier; 0 is 0.5
	Speed       float64       // how many times faster than recorded Trace arrivals come; 0 is 1

	// How clients behave.

	Timeout   time.Duration // for a whole request; 0 is 5 minutes
	HangUp    HangUp        // zero: nobody hangs up
	ReadDelay time.Duration // a slow reader's pause after each output event of a stream

	// What counts as a success, and as good.

	SLO               SLO                     // zero: goodput is not reported
	Accept            func(body []byte) error // judges a /predict reply; nil asks for non-empty "actions"
	AcceptMissingDone bool                    // a stream may end after a finish reason, without [DONE]
	MaxBytes          int                     // the largest event or plain body; 0 is 64 MiB

	// More than one level of load.

	Sweep    Sweep    // repeat the workload at each of these settings
	Capacity Capacity // search for the highest rate that meets the SLO and is kept up with

	// Seed picks another set of schedules and prompts. Rounds differ without it.
	Seed uint64
}

// An API is a request and reply format.
type API = wire.API

// The APIs.
const (
	Chat        API = wire.Chat        // /v1/chat/completions
	Completions API = wire.Completions // /v1/completions
	Responses   API = wire.Responses   // /v1/responses
	Predict     API = wire.Predict     // /predict
)

// Arrivals is the way in which an open loop spaces its requests. Random
// arrivals are scaled so that N requests end at exactly N/Rate.
type Arrivals = load.Arrivals

// The kinds of arrivals.
const (
	Even    Arrivals = load.Even    // equal gaps
	Poisson Arrivals = load.Poisson // exponential gaps, as from independent users
	Gamma   Arrivals = load.Gamma   // gaps with the shape Workload.Burstiness
	Trace   Arrivals = load.Trace   // the timestamps in Prompts.File
)

// The parts of a [Workload]. Each field is described in docs/workloads.md, and at
// the aliased type: go doc github.com/goodput/goodput/internal/load.Kind.
type (
	// Prompts says where text comes from: synthetic Tokens (a [Range]), one Text, a
	// File, or a Func that returns a [Prompt]. OutputTokens varies the reply's limit,
	// PrefixTokens and Groups add shared system prompts, Turns makes conversations,
	// and Repeat sends a real server the same text in every run.
	Prompts = load.Prompts
	// A Prompt is one request's Text or Messages, and its MaxTokens.
	Prompt = load.Prompt
	// A Message is the Role and Content of one turn.
	Message = wire.Message
	// A Range is a length from Min to Max. A Max of 0 means exactly Min.
	Range = load.Range
	// A Kind is one sort of request in a mix: a Name, a Weight, and its own Stream,
	// Model, MaxTokens, Prompts, Header, Extra, HangUp, ReadDelay or SLO.
	Kind = load.Kind
	// A Stage is a Rate held for a Duration, or reached over it with Ramp.
	Stage = load.Stage
	// HangUp makes a Share of clients leave, AfterTokens or After a time.
	HangUp = load.HangUp
	// An SLO holds inclusive limits on TTFT, TPOT and Latency. Zero is no limit.
	SLO = load.SLO
	// A Sweep repeats the workload at each Concurrency, Rate and PromptTokens.
	Sweep = load.Sweep
	// Capacity searches, from Min to Max, for the highest rate at which a Share of
	// requests meets the SLO, and that the server keeps up with. The result is the metric "capacity-req/s".
	Capacity = load.Capacity
)
