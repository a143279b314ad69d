package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/goodput/goodput/internal/load"
	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/wire"
)

var errInterrupted = errors.New("interrupted")

type bench struct {
	endpoint endpointFlags
	workload workloadFlags
	records  records
	wait     time.Duration
}

func benchFlags(fs *flag.FlagSet) action {
	var b bench
	fs.StringVar(&b.endpoint.URL, "url", "", "the full `endpoint`, such as http://localhost:8000/v1/chat/completions")
	parsed(fs, &b.wait, "wait", "first wait up to this `time` for the server's /health", inSeconds)
	b.endpoint.declare(fs)
	b.workload.declare(fs)
	b.records.declare(fs)
	return b.run
}

func (b *bench) run(ctx context.Context, _ []string, stdout, stderr io.Writer) (err error) {
	if b.endpoint.URL == "" {
		return misuse{errors.New("--url is required")}
	}
	w, err := b.workload.workload()
	if err != nil {
		return misuse{err}
	}
	h, err := b.endpoint.open(w)
	if err != nil {
		return err
	}
	defer h.Close()
	if err := b.records.open(w, ""); err != nil {
		return misuse{err}
	}
	defer func() { err = b.records.close("Bench", err) }()

	if b.wait > 0 {
		if err := h.WaitReady(ctx, b.wait); err != nil {
			return err
		}
	}
	if w.Model == "" && h.API() != wire.Predict {
		w.Model = discoverModel(ctx, h, w.Timeout, stderr)
	}
	return b.levels(ctx, h, w, stdout, stderr)
}

// discoverModel may find none, since many servers need none, and one that does will say so.
func discoverModel(ctx context.Context, h *load.HTTP, limit time.Duration, stderr io.Writer) string {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	model, err := h.DiscoverModel(ctx)
	if err != nil {
		fmt.Fprintf(stderr, "goodput bench: sending no model, as --model is not set and the server named none: %v\n", err)
	}
	return model
}

func (b *bench) levels(ctx context.Context, h *load.HTTP, w load.Workload, stdout, stderr io.Writer) error {
	var failure error
	for round := range b.records.rounds {
		for _, p := range w.Points() {
			bar := startProgress(stderr, b.records.label(round, p.Name), p.Workload)
			s, err := metrics.Measure(ctx, p.Workload, h, load.Options{Round: uint64(round), Fresh: true, Sink: func(s *load.Sample) {
				bar.add(s)
				b.records.row(round, p.Name, s)
			}})
			bar.stop()
			h.Close() // each level opens its own connections, so that none depends on the one before

			line := levelLine(p.Workload, s)
			if b.records.rounds > 1 {
				line.add("round", round+1)
			}
			if err != nil {
				line.add("partial", true)
			}
			if _, err := stdout.Write(line.bytes()); err != nil {
				return err
			}
			if ctx.Err() != nil && err != nil {
				return errInterrupted
			}
			if err != nil {
				return inFlagTerms(err)
			}
			b.records.round(p.Name, s)
			if s.OK == 0 && failure == nil {
				failure = noSuccess(p.Name, s)
			}
		}
	}
	return failure
}

func noSuccess(level string, s metrics.Summary) error {
	if level != "" {
		level = " at " + level[1:]
	}
	commonest := slices.MaxFunc(append(slices.Sorted(maps.Keys(s.Outcomes)), ""), func(a, b wire.Outcome) int { return s.Outcomes[a] - s.Outcomes[b] })
	return fmt.Errorf("no request succeeded%s: %s: %q", level, commonest, s.Messages[commonest])
}

// levelLine describes a level and gives its figures.
func levelLine(w load.Workload, s metrics.Summary) object {
	var line object
	if w.Concurrency > 0 {
		line.add("concurrency", w.Concurrency)
	} else {
		line.add("concurrency", nil)
	}
	if w.Rate > 0 {
		line.add("rate", w.Rate)
	}
	if r := w.Prompts.Tokens; r.Min > 0 && r.Max == 0 {
		line.add("prompt_tokens", r.Min)
	}
	if w.Capacity.Share > 0 {
		line.add("capacity_rps", figure(s, metrics.Capacity, 1, 3))
	}
	kinds := w.Kinds()
	streams := slices.ContainsFunc(kinds, func(k load.Kind) bool { return k.Stream })
	slo := w.SLO
	if slices.ContainsFunc(kinds, func(k load.Kind) bool { return k.SLO != slo }) {
		slo = load.SLO{} // no one limit can name the total
	}
	line = append(line, figures(s, streams, slo)...)
	if w.Open() {
		line.add("sent_rps", figure(s, metrics.OfferedRate, 1, 3))
		line.percentiles(s, "lateness_", metrics.Lateness)
		line.add("behind", s.Behind)
	}
	if len(w.Mix) > 0 {
		var byName object
		for _, k := range kinds {
			byName.add(k.Name, figures(s.Kinds[k.Name], k.Stream, k.SLO))
		}
		line.add("kinds", byName)
	}
	if len(s.Notes) > 0 {
		line.add("notes", s.Notes)
	}
	return line
}

func figures(s metrics.Summary, streams bool, slo load.SLO) object {
	var o object
	o.add("requests", s.Requests)
	o.add("success", s.OK)
	o.add("errors", s.Failed)
	o.add("success_rps", figure(s, metrics.Throughput, 1, 3))
	o.percentiles(s, "", metrics.Latency)
	goodput := "goodput_rps"
	if slo.Latency > 0 {
		goodput += "_at_" + strconv.FormatFloat(millis(slo.Latency), 'f', -1, 64) + "ms"
	}
	o.add(goodput, figure(s, metrics.Goodput, 1, 3))
	o.add("goodput_share", figure(s, metrics.GoodShare, 1, 4))
	o.add("output_tokens", s.Tokens)
	o.add("output_tokens_estimated", s.Estimated)
	o.add("output_tokens_per_s", figure(s, metrics.TokenRate, 1, 3))
	o.add("prompt_tokens_per_request", figure(s, metrics.PromptTokens, 1, 2))
	o.add("cached_tokens_per_request", figure(s, metrics.CachedTokens, 1, 2))
	if streams {
		o.percentiles(s, "ttft_", metrics.TTFT)
		o.percentiles(s, "tpot_", metrics.TPOT)
		o.percentiles(s, "gap_", metrics.Gap)
		o.percentiles(s, "longest_gap_", metrics.LongestGap)
	}
	if names := s.Values.ServerDistributions(); len(names) > 0 {
		var server object
		for _, name := range names {
			var stats object
			stats.percentiles(s, "", name)
			server.add(name[len(metrics.ServerPrefix):], stats)
		}
		o.add("server", server)
	}
	o.add("outcomes", s.Outcomes)
	o.add("messages", s.Messages)
	return o
}

func (o *object) percentiles(s metrics.Summary, prefix, distribution string) {
	for _, stat := range []string{"p50", "p95", "p99"} {
		o.add(prefix+stat+"_ms", figure(s, metrics.Stat(stat, distribution), 1e3, 2))
	}
}

// figure returns a metric, scaled and rounded, or null if there is no data.
func figure(s metrics.Summary, name string, scale float64, places int) decimal {
	v, ok := s.Values[name]
	return decimal{v * scale, places, ok}
}
