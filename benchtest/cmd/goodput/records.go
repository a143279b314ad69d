package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/load"
	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/wire"
)

// records are what bench and predict write besides their results: a row for
// each request, and each round in Go benchmark format.
type records struct {
	rounds              int
	rowsPath, benchPath string

	rowsFile *os.File
	rows     *bufio.Writer // keeps its first error for Flush
	table    baseline.Table
}

func (r *records) declare(fs *flag.FlagSet) {
	r.rounds = 1
	parsed(fs, &r.rounds, "rounds", "repeat everything so many `times`; benchstat wants 10 (default 1)", positiveInt)
	fs.StringVar(&r.benchPath, "benchfmt", "", "write the rounds to this `file` in Go benchmark format")
	fs.StringVar(&r.rowsPath, "rows", "", "write a JSON line for each request to this `file`")
}

// checkOutput makes a file's folders and finds out now, before any load,
// whether it can be written. A file that is there keeps its contents.
func checkOutput(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	_, absent := os.Lstat(path)
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	f.Close()
	if absent != nil {
		return os.Remove(path)
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA != nil || errB != nil {
		return filepath.Clean(a) == filepath.Clean(b)
	}
	return infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
}

// open checks the output files, among them --out if the command has one, and starts the rows.
func (r *records) open(w load.Workload, out string) error {
	inUse, err := w.Files()
	if err != nil {
		return err
	}
	for _, o := range []struct{ flag, path string }{{"out", out}, {"benchfmt", r.benchPath}, {"rows", r.rowsPath}} {
		if o.path == "" {
			continue
		}
		if slices.ContainsFunc(inUse, func(other string) bool { return sameFile(o.path, other) }) {
			return fmt.Errorf("--%s: %s is already an input or an output", o.flag, o.path)
		}
		if err := checkOutput(o.path); err != nil {
			return fmt.Errorf("--%s: %w", o.flag, err)
		}
		inUse = append(inUse, o.path)
	}
	if r.rowsPath == "" {
		return nil
	}
	if r.rowsFile, err = os.Create(r.rowsPath); err != nil {
		return err
	}
	r.rows = bufio.NewWriterSize(r.rowsFile, 64<<10)
	return nil
}

func (r *records) label(round int, level string) string {
	label := strings.ReplaceAll(strings.TrimPrefix(level, "/"), "/", " ")
	if r.rounds > 1 {
		label = fmt.Sprintf("round %d/%d %s", round+1, r.rounds, label)
	}
	return label
}

type requestRow struct {
	Level        string             `json:"level,omitempty"`
	Round        int                `json:"round"`
	Index        int                `json:"index"`
	ID           string             `json:"id"`
	Kind         string             `json:"kind,omitempty"`
	Origin       time.Time          `json:"origin"`
	Outcome      wire.Outcome       `json:"outcome"`
	Status       int                `json:"status,omitempty"`
	Message      string             `json:"message,omitempty"`
	Latency      decimal            `json:"latency_ms"`
	TTFT         decimal            `json:"ttft_ms"`
	TPOT         decimal            `json:"tpot_ms"`
	Late         decimal            `json:"lateness_ms"`
	Tokens       int                `json:"output_tokens"`
	Estimated    bool               `json:"output_tokens_estimated"`
	PromptTokens int                `json:"prompt_tokens,omitempty"`
	CachedTokens int                `json:"cached_tokens,omitempty"`
	Server       map[string]float64 `json:"server_ms,omitempty"`
}

func (r *records) row(round int, level string, s *load.Sample) {
	if r.rows == nil {
		return
	}
	ms := func(d time.Duration, ok bool) decimal { return decimal{millis(d), 3, ok} }
	_ = json.NewEncoder(r.rows).Encode(requestRow{
		Level: level, Round: round + 1, Index: s.Index, ID: s.ID, Kind: s.Kind, Origin: s.Origin.UTC(),
		Outcome: s.Outcome, Status: s.Status, Message: s.Message,
		Latency: ms(s.Latency(), true), TTFT: ms(s.TTFT()), TPOT: ms(s.TPOT()), Late: ms(s.Late, s.Planned),
		Tokens: s.Tokens, Estimated: s.Estimated, PromptTokens: s.PromptTokens, CachedTokens: s.CachedTokens,
		Server: serverMillis(s.Server),
	})
}

// round adds a finished round of one level to the benchmark table.
func (r *records) round(name string, s metrics.Summary) {
	for _, row := range s.Rows(name) {
		if row.Requests > 0 {
			r.table.Add(row.Name, baseline.Round{Requests: row.Requests, Values: row.Values})
		}
	}
}

// close finishes the files, also after a failure, and returns all that went wrong.
func (r *records) close(benchmark string, failure error) error {
	errs := []error{failure}
	if r.rows != nil {
		errs = append(errs, r.rows.Flush(), r.rowsFile.Close())
	}
	if r.benchPath != "" && len(r.table.Rows) > 0 {
		text, err := baseline.Format(&baseline.File{Test: benchmark, Setup: baseline.Here(true), Rows: r.table.Rows})
		if err == nil {
			err = os.WriteFile(r.benchPath, text, 0o666)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func millis(d time.Duration) float64 { return float64(d) / 1e6 }

// serverMillis gives back the numbers that the server sent, without the noise of a trip through seconds.
func serverMillis(seconds map[string]float64) map[string]float64 {
	ms := make(map[string]float64, len(seconds))
	for key, v := range seconds {
		if math.Abs(v) < 1e100 {
			ms[key] = math.Round(v*1e9) / 1e6
		}
	}
	return ms
}
