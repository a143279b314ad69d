package benchtest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/goodput/goodput/internal/gate"
	"github.com/goodput/goodput/internal/load"
	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/target"
	"github.com/goodput/goodput/internal/verdict"
)

// Bench runs the workload as an ordinary benchmark, always on the wall clock,
// and reports the metrics that a gate records: use go test -bench . -count 10,
// then benchstat. An iteration is a round, and each figure is the median of the
// rounds. Points of a sweep and kinds of a mix are sub-benchmarks.
//
// A failed request, or a reply that is not what upstream sent, fails the benchmark.
func Bench(b *testing.B, target Target, w Workload) {
	b.Helper()
	spec := resolve(b, target.WallClock(), w)
	for _, point := range load.Workload(w).Points() {
		rows := []string{point.Name}
		if len(w.Mix) > 0 {
			// A benchmark that has sub-benchmarks reports nothing itself.
			rows[0] += "/mix"
			for _, kind := range w.Mix {
				rows = append(rows, point.Name+"/kind="+kind.Name)
			}
		}
		for _, row := range rows {
			if row == "" {
				benchRow(b, spec, point, row)
			} else {
				b.Run(row[1:], func(b *testing.B) { benchRow(b, spec, point, row) })
			}
		}
	}
}

func benchRow(b *testing.B, spec target.Target, point load.Point, name string) {
	b.Helper()
	samples := map[string][]float64{}
	for seed := uint64(0); b.Loop(); seed++ {
		round, err := measure(b.Context(), nil, spec, point.Workload, seed, true)
		if err != nil {
			b.Fatalf("goodput: %v", err)
		}
		if problem := cmp.Or(round.Mismatches(), round.Failures()); problem != "" && point.Workload.Capacity.Share == 0 {
			b.Fatalf("goodput: %s", problem)
		}
		rows := round.Rows(point.Name)
		row := rows[max(0, slices.IndexFunc(rows, func(r metrics.Row) bool { return r.Name == name }))]
		if row.Name != strings.TrimSuffix(name, "/mix") {
			b.Fatalf("goodput: the workload is too small to send any request of %s", name[1:])
		}
		for metric, value := range row.Values {
			if gate.Reported(metric) {
				samples[metric] = append(samples[metric], value)
			}
		}
	}
	b.ReportMetric(0, "ns/op") // a round's length says nothing that req/s does not
	_, again := declared.LoadOrStore(b.Name(), true)
	for metric, values := range samples {
		if !again {
			declare(metric)
		}
		b.ReportMetric(spell(metric, verdict.Median(values)))
	}
}

// declared holds the benchmarks that have run, and the units that they have
// printed. A benchmark's first run comes before its name is printed; later ones
// would print into the middle of its line.
var declared sync.Map

func declare(metric string) {
	if _, again := declared.LoadOrStore("Unit "+metric, true); !again {
		def, _ := metrics.Lookup(metric)
		fmt.Printf("Unit %s better=%s\n", metric, map[bool]string{true: "higher", false: "lower"}[def.Higher])
	}
}

// spell gives a tiny time in nanoseconds, since package testing prints only
// seven decimals. Benchstat reads both spellings as one unit, except for zero.
func spell(metric string, value float64) (float64, string) {
	if def, _ := metrics.Lookup(metric); def.Time && value > 0 && value < 10e-6 {
		at := strings.LastIndex(metric, "-sec")
		return value * 1e9, metric[:at] + "-ns" + metric[at+len("-sec"):]
	}
	return value, metric
}
