package baseline

import (
	"maps"
	"strings"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchunit"

	"github.com/goodput/goodput/internal/metrics"
)

// Results are what any file in Go benchmark format holds.
type Results struct {
	// Gate is the file as a baseline, if goodput wrote it.
	Gate *File
	// Setup is the baseline's, or else a wall clock on the machine that the file names.
	Setup Setup
	// Benchmarks has a row for each benchmark, with one round for each line.
	Benchmarks []Benchmark
	// Higher says, for each unit whose direction is known, whether higher is better.
	Higher map[string]bool
}

// A Benchmark is a row under its full name, without "Benchmark".
type Benchmark struct {
	Package string
	Row
}

// ReadResults reads a baseline as [Read] does, or else the output of go test -bench.
func ReadResults(path string) (*Results, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	// A baseline that has lost one end is still known by the other.
	if !strings.Contains(text, header) && !strings.Contains(text, "\n# clock: ") {
		return parseForeign(path, text)
	}
	f, err := parse(path, text)
	if err != nil {
		return nil, err
	}
	res := &Results{Gate: f, Setup: f.Setup}
	for _, row := range f.Rows {
		res.Benchmarks = append(res.Benchmarks, Benchmark{Row: Row{benchName(f.Test) + row.Name, row.Rounds}})
	}
	return res, nil
}

func parseForeign(path, text string) (*Results, error) {
	res := &Results{Setup: Setup{Wall: true}, Higher: map[string]bool{}}
	index := map[[2]string]int{}
	all := metrics.Set{}
	units, err := scan(path, text, func(r *benchfmt.Result) error {
		s := &res.Setup
		s.OS, s.Arch, s.CPU = r.GetConfig("goos"), r.GetConfig("goarch"), r.GetConfig("cpu")
		s.Testbed = strings.TrimSpace(s.OS + " " + s.Arch + " " + s.CPU)
		values := metrics.Set{}
		for _, v := range r.Values {
			value, unit := benchunit.Tidy(v.Value, v.Unit) // the reader leaves a zero in its old unit
			values[unit] = value
		}
		maps.Copy(all, values)
		key := [2]string{r.GetConfig("pkg"), r.Name.String()}
		i, ok := index[key]
		if !ok {
			i = len(res.Benchmarks)
			index[key], res.Benchmarks = i, append(res.Benchmarks, Benchmark{key[0], Row{Name: key[1]}})
		}
		res.Benchmarks[i].Rounds = append(res.Benchmarks[i].Rounds, Round{r.Iters, values})
		return nil
	})
	if err != nil {
		return nil, err
	}
	for unit := range all {
		if better := units.GetBetter(unit); better != 0 {
			res.Higher[unit] = better > 0
		}
	}
	return res, nil
}
