package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/goodput/goodput/internal/baseline"
)

// GrownWork describes the functions of one row that do notably more work than they did, the largest growth first.
func GrownWork(l Line, old, now []baseline.WorkSite) []string {
	const most, mostCallees = 5, 3
	type change struct {
		name    string
		was, is float64
		callees map[string]float64 // their growth
	}
	changes := map[string]*change{}
	for sign, sites := range map[float64][]baseline.WorkSite{-1: old, 1: now} {
		for _, s := range sites {
			if s.Row != l.Row {
				continue
			}
			name := cmp.Or(s.Func, s.Callee)
			if changes[name] == nil {
				changes[name] = &change{name: name, callees: map[string]float64{}}
			}
			c := changes[name]
			if sign < 0 {
				c.was += s.Work
			} else {
				c.is += s.Work
			}
			if s.Func != "" && s.Callee != "" {
				c.callees[s.Callee] += sign * s.Work
			}
		}
	}
	// Shares are sampled, so a small difference says nothing.
	notable := max((l.New-l.Old)/4, l.Old/200)
	grown := slices.SortedFunc(maps.Values(changes), func(a, b *change) int {
		return cmp.Or(cmp.Compare(b.is-b.was, a.is-a.was), cmp.Compare(a.name, b.name))
	})
	var lines []string
	for i, c := range grown[:min(most, len(grown))] {
		if c.is <= c.was || i > 0 && c.is-c.was < notable {
			break
		}
		parts := []string{fmt.Sprintf("%s does more work: %s → %s %s", c.name, rounded(c.was), rounded(c.is), label(l.Row, strings.TrimPrefix(l.Metric, "own-")))}
		callees := slices.SortedFunc(maps.Keys(c.callees), func(a, b string) int { return cmp.Or(cmp.Compare(c.callees[b], c.callees[a]), cmp.Compare(a, b)) })
		for _, callee := range callees[:min(mostCallees, len(callees))] {
			if growth := c.callees[callee]; growth >= max((c.is-c.was)/5, l.Old/200) {
				parts = append(parts, fmt.Sprintf("+%s in %s", rounded(growth), callee))
			}
		}
		lines = append(lines, strings.Join(parts, ", "))
	}
	return lines
}

// rounded keeps three digits.
func rounded(v float64) string {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64) // it has just been formatted
	return strconv.FormatFloat(v, 'f', -1, 64)
}
