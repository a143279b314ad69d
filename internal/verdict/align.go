package verdict

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/goodput/goodput/internal/baseline"
)

// align names both sides' benchmarks alike. A "-8" that ends every name of a
// side may be GOMAXPROCS or the name's own, so it goes only if more names then match.
func align(old, now []baseline.Benchmark) (was, is []baseline.Row, note string) {
	qualify := packages(old) > 1 || packages(now) > 1
	best := -1
	for _, oldSuffix := range []string{"", commonSuffix(old)} {
		for _, nowSuffix := range []string{"", commonSuffix(now)} {
			a, b := tabulate(old, oldSuffix, qualify), tabulate(now, nowSuffix, qualify)
			matched := 0
			for _, row := range b.Rows {
				if a.Has(row.Name) {
					matched++
				}
			}
			if matched > best {
				best, was, is = matched, a.Rows, b.Rows
				if oldSuffix != nowSuffix {
					note = fmt.Sprintf("names were matched without their GOMAXPROCS suffixes, %q and %q", oldSuffix, nowSuffix)
				}
			}
		}
	}
	return was, is, note
}

func packages(benchmarks []baseline.Benchmark) int {
	seen := map[string]bool{}
	for _, b := range benchmarks {
		seen[b.Package] = true
	}
	return len(seen)
}

var procsSuffix = regexp.MustCompile(`-\d+$`)

func commonSuffix(benchmarks []baseline.Benchmark) string {
	suffix := procsSuffix.FindString(benchmarks[0].Name)
	if slices.ContainsFunc(benchmarks, func(b baseline.Benchmark) bool { return !strings.HasSuffix(b.Name, suffix) }) {
		return ""
	}
	return suffix
}

func tabulate(benchmarks []baseline.Benchmark, suffix string, qualify bool) (t baseline.Table) {
	for _, b := range benchmarks {
		name := strings.TrimSuffix(b.Name, suffix)
		if qualify {
			name = b.Package + "." + name
		}
		t.Add(name, b.Rounds...)
	}
	return t
}
