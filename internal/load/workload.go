// Package load turns a workload into samples: it plans arrivals, makes prompts,
// sends each request through a [Sender] and stamps what comes back.
package load

import (
	"net/http"
	"time"

	"github.com/goodput/goodput/internal/wire"
)

// A Workload says what to send, how fast, and what counts as good. Its fields are
// documented at benchtest.Workload, which converts to it and so must match it.
type Workload struct {
	API       wire.API
	Stream    bool
	Model     string
	MaxTokens int
	IgnoreEOS bool
	Prompts   Prompts
	Mix       []Kind
	Header    http.Header `record:"-"`
	Extra     string      `record:"hash"`

	MaxTokensField string

	Body        string `record:"hash"`
	Observation string `record:"-"`

	Requests int
	Duration time.Duration
	Warmup   int

	Concurrency int
	Think       time.Duration
	Period      time.Duration
	Rate        float64
	Stages      []Stage
	Arrivals    Arrivals
	Burstiness  float64
	Speed       float64

	Timeout   time.Duration
	HangUp    HangUp
	ReadDelay time.Duration

	SLO               SLO
	Accept            func(body []byte) error
	AcceptMissingDone bool
	MaxBytes          int

	Sweep    Sweep
	Capacity Capacity

	Seed uint64
}

// Arrivals is the way in which an open loop spaces its requests.
type Arrivals string

// Random arrivals are scaled so that N requests end at exactly N/Rate.
const (
	Even    Arrivals = "even"    // equal gaps
	Poisson Arrivals = "poisson" // exponential gaps, as from independent users
	Gamma   Arrivals = "gamma"   // gaps with the shape Workload.Burstiness
	Trace   Arrivals = "trace"   // the timestamps in Prompts.File, ending with the file at the latest
)

// A Stage is a stretch of an open loop.
type Stage struct {
	Duration time.Duration
	Rate     float64 // requests per second; 0 is a pause
	Ramp     bool    // move evenly to Rate from the rate of the stage before, or from 0
}

// A Range is a length drawn evenly from Min to Max, inclusive.
// A Max of 0 means exactly Min, and a Min of 0 under a Max means 1.
type Range struct{ Min, Max int }

// Prompts says where the requests' text comes from: at most one of Tokens,
// Text, File and Func. A synthetic token is a common four-letter word.
type Prompts struct {
	Tokens Range              // the length of synthetic text; zero is 8
	Text   string             `record:"hash"` // one prompt, sent as it is every time
	File   string             `record:"-"`    // JSON Lines, ShareGPT, or a Mooncake or Azure trace; it starts over at its end
	Func   func(i int) Prompt // called for i = 0, 1, 2 and so on, warm-up included, never concurrently

	OutputTokens Range // each reply's limit, in place of MaxTokens; a record's own length wins over both
	PrefixTokens int   // the length of a synthetic system prompt that a group of requests shares
	Groups       int   // how many such prefixes there are; 0 is 1
	Turns        int   // requests per conversation, each carrying the real replies so far; 0 is 1

	// Repeat sends a real server the same text in every run, and so measures
	// its cache. Otherwise synthetic text is new each time, and a file's
	// prompts start with four new words.
	Repeat bool
}

// A Prompt is one request's input.
type Prompt struct {
	Text      string         // a user's message, sent after Messages
	Messages  []wire.Message // for prompts with roles
	MaxTokens int            // 0 leaves it to the workload
}

// HangUp makes some clients leave early, at whichever limit comes first.
// Their outcome is cancelled, which is neither a success nor a failure.
type HangUp struct {
	Share       float64       // of the requests, from 0 to 1
	AfterTokens int           // after this many output events of a stream
	After       time.Duration // this long after the send
}

// A Kind is one sort of request in a mix. Its zero fields take the workload's values.
type Kind struct {
	Name   string // letters, digits, '_' and '.'; reported as /kind=Name
	Weight int    // its part of the requests; 0 is 1

	Stream    bool
	Model     string
	MaxTokens int
	Prompts   Prompts     // Turns is the workload's
	Header    http.Header `record:"-"` // added to the workload's
	Extra     string      `record:"hash"`
	HangUp    HangUp
	ReadDelay time.Duration
	SLO       SLO
}

// An SLO holds the inclusive limits within which a successful request is good.
// A zero limit does not apply.
type SLO struct {
	TTFT    time.Duration // to the first token
	TPOT    time.Duration // per token after the first
	Latency time.Duration // to the end of the reply
}

// A Sweep repeats a workload at every combination of the values listed. Each is
// reported under a sub-name such as /concurrency=8, /rate=50 or /prompt=1024.
type Sweep struct {
	Concurrency  []int
	Rate         []float64
	PromptTokens []int
}

// Capacity asks for the highest rate at which enough requests meet the SLO.
// Each trial is the workload in an open loop at one rate.
type Capacity struct {
	Share float64 // of all attempts, such as 0.99; 0 means no search
	Min   float64 // the first rate to try; 0 is 1 request per second
	Max   float64 // the highest rate to try; 0 is 100,000
}
