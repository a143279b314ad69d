package load

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/goodput/goodput/internal/wire"
)

// Past these limits a workload is a typing error, which would exhaust memory or overflow a clock.
const (
	maxTokens   = 10_000_000
	maxCount    = 1_000_000 // of clients, groups and weights
	maxTurns    = 10_000
	maxRate     = 1e9
	maxSchedule = 365 * 24 * time.Hour
)

// A FieldError is a workload's mistake.
type FieldError struct {
	Field string // such as "SLO.TTFT"
	Err   error
}

func (e *FieldError) Error() string { return "Workload." + e.Field + ": " + e.Err.Error() }
func (e *FieldError) Unwrap() error { return e.Err }

// A checker keeps the first mistake.
type checker struct {
	prefix string
	err    error
}

func (c *checker) fail(field string, err error) {
	if c.err == nil && err != nil {
		c.err = &FieldError{c.prefix + field, err}
	}
}

func (c *checker) refuse(bad bool, field, format string, args ...any) {
	if bad {
		c.fail(field, fmt.Errorf(format, args...))
	}
}

func (c *checker) count(field string, n, limit int) {
	c.refuse(n < 0, field, "%d is negative", n)
	c.refuse(n > limit, field, "%d is over the limit of %d", n, limit)
}

func (c *checker) number(field string, x, limit float64) {
	c.refuse(x < 0, field, "%v is negative", x)
	c.refuse(x > limit || math.IsNaN(x), field, "%v is not between 0 and %v", x, limit)
}

func (c *checker) duration(field string, d time.Duration) {
	c.refuse(d < 0, field, "%v is negative", d)
	c.refuse(d > maxSchedule, field, "%v is over a year", d)
}

// limit refuses a bare number, which no request would meet, so that goodput would stay 0 whatever the code did.
func (c *checker) limit(field string, d time.Duration) {
	c.duration(field, d)
	c.refuse(d > 0 && d < 10*time.Microsecond, field, "%v is too short to meet; give it a unit, as in %d*time.Millisecond", d, int64(d))
}

func (c *checker) span(field string, r Range) {
	c.count(field+".Min", r.Min, maxTokens)
	c.count(field+".Max", r.Max, maxTokens)
	c.refuse(r.Max != 0 && r.Max < r.Min, field, "the maximum %d is below the minimum %d", r.Max, r.Min)
}

// Validate returns a [*FieldError] if the workload contradicts itself or names
// a bad file. It reads each data file to its end, once per process.
func (w Workload) Validate() error {
	var c checker
	c.sweep(w)
	c.capacity(w)
	for _, p := range w.Points() {
		c.amount(p.Workload)
		c.pace(p.Workload)
		c.mix(p.Workload)
		c.predict(p.Workload)
		if c.err == nil {
			c.plan(p.Workload)
		}
	}
	return c.err
}

func (c *checker) sweep(w Workload) {
	s := w.Sweep
	levels(c, "Sweep.Concurrency", s.Concurrency, w.Concurrency != 0, "Concurrency")
	levels(c, "Sweep.Rate", s.Rate, w.Rate != 0, "Rate")
	levels(c, "Sweep.PromptTokens", s.PromptTokens, w.Prompts.sources() > 0, "the source of Prompts")
	inherits := len(w.Mix) == 0 || slices.ContainsFunc(w.Mix, func(k Kind) bool { return k.Prompts.isZero() })
	c.refuse(len(s.PromptTokens) > 0 && !inherits, "Sweep.PromptTokens", "would change nothing: every kind has its own prompts")
}

func levels[T int | float64](c *checker, field string, values []T, conflict bool, with string) {
	c.refuse(len(values) > 0 && conflict, field, "replaces %s; set only one", with)
	for i, v := range values {
		c.refuse(v <= 0, field, "%v is not positive", v)
		c.refuse(slices.Contains(values[:i], v), field, "%v is listed twice", v)
	}
}

func (c *checker) capacity(w Workload) {
	search := w.Capacity
	if search == (Capacity{}) {
		return
	}
	c.number("Capacity.Share", search.Share, 1)
	c.number("Capacity.Min", search.Min, maxRate)
	c.number("Capacity.Max", search.Max, maxRate)
	c.refuse(search.Share == 0, "Capacity.Share", "is not set; 0.99 asks that 99%% of requests meet the SLO")
	low, high := search.bounds()
	c.refuse(high <= low, "Capacity.Max", "%v is not above the first rate, %v", high, low)
	c.refuse(w.Rate != 0 || len(w.Sweep.Rate) > 0 || len(w.Stages) > 0 || w.Arrivals == Trace,
		"Capacity", "chooses the rate itself, so it excludes a rate, stages and trace arrivals")
	c.refuse(!slices.ContainsFunc(w.Kinds(), func(k Kind) bool { return k.SLO != SLO{} }), "Capacity", "needs an SLO to meet")
}

func (c *checker) amount(w Workload) {
	c.refuse(wire.Path(w.api()) == "", "API", "%q is not chat, completions, responses or predict", w.API)
	c.refuse(!slices.Contains([]string{"", "max_tokens", "max_completion_tokens"}, w.MaxTokensField), "MaxTokensField", "%q is not max_tokens or max_completion_tokens", w.MaxTokensField)
	c.refuse(w.MaxTokensField != "" && w.api() != wire.Chat, "MaxTokensField", "is only for chat completions")
	c.count("Requests", w.Requests, math.MaxInt32)
	c.count("Warmup", w.Warmup, math.MaxInt32)
	c.count("Concurrency", w.Concurrency, maxCount)
	c.count("MaxBytes", w.MaxBytes, math.MaxInt)
	c.duration("Duration", w.Duration)
	c.duration("Timeout", w.Timeout)
}

func (c *checker) pace(w Workload) {
	c.number("Rate", w.Rate, maxRate)
	c.number("Burstiness", w.Burstiness, 1e6)
	c.number("Speed", w.Speed, 1e9)
	c.duration("Think", w.Think)
	c.duration("Period", w.Period)
	for i, s := range w.Stages {
		field := fmt.Sprintf("Stages[%d].", i)
		c.number(field+"Rate", s.Rate, maxRate)
		c.duration(field+"Duration", s.Duration)
		c.refuse(s.Duration == 0, field+"Duration", "is not set")
	}
	c.refuse(!slices.Contains([]Arrivals{"", Even, Poisson, Gamma, Trace}, w.Arrivals), "Arrivals", "%q is not even, poisson, gamma or trace", w.Arrivals)
	c.refuse(w.Arrivals != "" && !w.Open(), "Arrivals", "%s arrivals need a rate", w.Arrivals)
	c.refuse(w.Burstiness != 0 && w.Arrivals != Gamma, "Burstiness", "needs gamma arrivals")
	c.refuse(w.Burstiness != 0 && w.Burstiness < 0.01, "Burstiness", "%v is below 0.01", w.Burstiness)
	c.refuse(w.Speed != 0 && w.Arrivals != Trace, "Speed", "needs trace arrivals")
	c.refuse(len(w.Stages) > 0 && (w.Rate != 0 || w.Duration != 0), "Stages", "have their own rates and durations; set no other")
	c.refuse(w.Period != 0 && w.Think != 0, "Period", "excludes a think time")
	c.refuse(w.Period != 0 && w.Open(), "Period", "needs a closed loop, without a rate")
	c.refuse(w.Think != 0 && w.Open() && w.turns() == 1, "Think", "needs a closed loop or conversations")
	if w.Arrivals == Trace {
		c.refuse(w.Prompts.File == "", "Arrivals", "trace arrivals need a data file with timestamps")
		c.refuse(w.Rate != 0 || len(w.Stages) > 0, "Arrivals", "trace arrivals exclude a rate and stages")
		c.refuse(w.turns() > 1, "Prompts.Turns", "a trace has a time for each request, so it has no conversations")
	}
}

var kindName = regexp.MustCompile(`^[\pL\pN_.]+$`)

func (c *checker) mix(w Workload) {
	c.fields(Kind{MaxTokens: w.MaxTokens, Prompts: w.Prompts, Header: w.Header, Extra: w.Extra, HangUp: w.HangUp, ReadDelay: w.ReadDelay, SLO: w.SLO})
	weights := 0
	for i, k := range w.Kinds() {
		if len(w.Mix) > 0 {
			c.prefix = fmt.Sprintf("Mix[%d].", i)
			own := w.Mix[i]
			weights += k.Weight
			c.fields(own)
			c.count("Weight", own.Weight, maxCount)
			c.refuse(weights > maxCount, "Weight", "the weights add up to more than %d", maxCount)
			c.refuse(!kindName.MatchString(k.Name), "Name", "%q is not made of letters, digits, '_' and '.'", k.Name)
			c.refuse(slices.ContainsFunc(w.Mix[:i], func(o Kind) bool { return o.Name == k.Name }), "Name", "%q is used twice", k.Name)
			c.refuse(own.Prompts.Turns != 0, "Prompts.Turns", "is the same for every kind; set the workload's")
			c.refuse(w.Arrivals == Trace && !own.Prompts.isZero(), "Prompts", "a trace supplies every request")
		}
		const plain = "needs streaming"
		c.refuse(!k.Stream && k.SLO.TTFT != 0, "SLO.TTFT", plain)
		c.refuse(!k.Stream && k.SLO.TPOT != 0, "SLO.TPOT", plain)
		c.refuse(!k.Stream && k.HangUp.AfterTokens != 0, "HangUp.AfterTokens", plain)
		c.refuse(!k.Stream && k.ReadDelay != 0, "ReadDelay", plain)
		if w.api() == wire.Predict {
			const unused = "does not apply to /predict"
			c.refuse(k.Stream, "Stream", unused)
			c.refuse(!k.Prompts.isZero(), "Prompts", unused)
			c.refuse(k.Extra != "", "Extra", unused)
		}
	}
	c.prefix = ""
}

// fields checks what a workload and a kind have in common.
func (c *checker) fields(k Kind) {
	c.count("MaxTokens", k.MaxTokens, maxTokens)
	c.duration("ReadDelay", k.ReadDelay)
	c.limit("SLO.TTFT", k.SLO.TTFT)
	c.limit("SLO.TPOT", k.SLO.TPOT)
	c.limit("SLO.Latency", k.SLO.Latency)
	c.fail("Header", checkHeader(k.Header))
	isObject := json.Valid([]byte(k.Extra)) && strings.HasPrefix(strings.TrimSpace(k.Extra), "{")
	c.refuse(k.Extra != "" && !isObject, "Extra", "is not a JSON object")

	h := k.HangUp
	c.number("HangUp.Share", h.Share, 1)
	c.count("HangUp.AfterTokens", h.AfterTokens, maxTokens)
	c.duration("HangUp.After", h.After)
	c.refuse(h.Share == 0 && h != HangUp{}, "HangUp.Share", "is 0, so nobody would hang up")
	c.refuse(h.Share > 0 && h.AfterTokens == 0 && h.After == 0, "HangUp", "needs a number of tokens or a time to hang up after")

	p := k.Prompts
	c.refuse(p.sources() > 1, "Prompts", "has more than one of a length, a text, a file and a function")
	c.span("Prompts.Tokens", p.Tokens)
	c.span("Prompts.OutputTokens", p.OutputTokens)
	c.count("Prompts.PrefixTokens", p.PrefixTokens, maxTokens)
	c.count("Prompts.Groups", p.Groups, maxCount)
	c.count("Prompts.Turns", p.Turns, maxTurns)
	c.refuse(p.Groups > 0 && p.PrefixTokens == 0, "Prompts.Groups", "needs the length of the prefix that a group shares")
	if p.File != "" && c.err == nil {
		_, err := surveyFile(p.File)
		c.fail("Prompts.File", err)
	}
}

var headerName = regexp.MustCompile("^[0-9A-Za-z!#$%&'*+.^_`|~-]+$")

// checkHeader quotes neither a value nor a bad name: either may be a key.
func checkHeader(h http.Header) error {
	for name, values := range h {
		if !headerName.MatchString(name) {
			return errors.New("a name is empty, or has a character that HTTP forbids")
		}
		if strings.ContainsFunc(strings.Join(values, ""), func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }) {
			return fmt.Errorf("the value of %s has a control character", name)
		}
	}
	return nil
}

func (c *checker) predict(w Workload) {
	if w.api() != wire.Predict {
		c.refuse(w.Body != "", "Body", "is only for /predict")
		c.refuse(w.Observation != "", "Observation", "is only for /predict")
		c.refuse(w.Accept != nil && w.API != "", "Accept", "is only for /predict")
		return
	}
	c.refuse(w.Body != "" && w.Observation != "", "Observation", "excludes a body")
	c.refuse(w.Body != "" && !json.Valid([]byte(w.Body)), "Body", "is not JSON")
	if w.Observation != "" {
		_, err := ReadObservation(w.Observation)
		c.fail("Observation", err)
	}
}

// plan checks that an otherwise sound workload has something to send, in a time that a clock can hold.
func (c *checker) plan(w Workload) {
	if w.Capacity.Share > 0 {
		low, _ := w.Capacity.bounds()
		w = w.Trial(low)
	}
	switch {
	case w.Arrivals == Trace:
		s, _ := surveyFile(w.Prompts.File) // its error has been reported
		c.fail("Prompts.File", s.untimed)
		c.refuse(s.unitInDoubt && w.Speed == 0, "Speed",
			"is needed: the trace's %d requests take %v if its timestamps are milliseconds; give 1 if they are, or 0.001 if they are seconds", s.Records, s.Length)
		c.refuse(s.Records <= w.Warmup, "Warmup", "takes all %d records of the trace: nothing to send", s.Records)
		c.refuse(s.Length.Seconds() > maxSchedule.Seconds()*w.speed(), "Arrivals", "the trace would last over a year")
	case len(w.Stages) > 0:
		c.refuse(w.Planned() == 0, "Stages", "add up to less than one request: nothing to send")
	case w.Rate > 0:
		c.refuse(w.Planned() == 0, "Duration", "%v at %v per second is less than one request: nothing to send", w.Duration, w.Rate)
		c.refuse(float64(w.Planned()+w.Warmup)/w.Rate > maxSchedule.Seconds(), "Rate", "at %v per second the run would last over a year", w.Rate)
	}
}
