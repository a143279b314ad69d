//go:build linux

package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"text/tabwriter"
)

// figures are one turn's measurements, by unit.
type figures map[string]float64

// A result is all of one entrant's turns.
type result struct {
	name    string
	missing string // the program that is not installed
	rounds  []figures
}

func (r result) values(unit string) []float64 {
	values := make([]float64, len(r.rounds))
	for i, f := range r.rounds {
		values[i] = f[unit]
	}
	return values
}

// A target bounds one entrant's figure, or its ratio to another's.
type target struct {
	unit     string
	of, over string // entrants; over is empty for the figure itself
	relation relation
	bound    float64
}

type relation string

const (
	atLeast relation = "at least"
	atMost  relation = "at most"
	under   relation = "under"
)

func (t target) holds(v float64) bool {
	switch t.relation {
	case atLeast:
		return v >= t.bound
	case atMost:
		return v <= t.bound
	}
	return v < t.bound
}

// value returns the target's figure, or else the program for want of which there is none.
func (t target) value(results []result) (v float64, missing string) {
	find := func(name string) result {
		return results[slices.IndexFunc(results, func(r result) bool { return r.name == name })]
	}
	of := find(t.of)
	if of.missing != "" {
		return 0, of.missing
	}
	values := of.values(t.unit)
	if t.over != "" {
		over := find(t.over)
		if over.missing != "" {
			return 0, over.missing
		}
		for i, divisor := range over.values(t.unit) {
			values[i] /= divisor
		}
	}
	return median(values), ""
}

// report prints a row's figures and verdicts, and returns false if a target was missed.
func report(out io.Writer, results []result, targets []target) (met bool) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, r := range results {
		fmt.Fprintf(w, "  %s", r.name)
		if r.missing != "" {
			fmt.Fprintf(w, "\tmissing: %s is not on PATH\n", r.missing)
			continue
		}
		for _, unit := range slices.Sorted(maps.Keys(r.rounds[0])) {
			values := r.values(unit)
			fmt.Fprintf(w, "\t%s %s", number(median(values)), unit)
			if len(values) > 1 {
				fmt.Fprintf(w, " (%s to %s)", number(slices.Min(values)), number(slices.Max(values)))
			}
		}
		fmt.Fprintln(w)
	}
	w.Flush()
	met = true
	for _, t := range targets {
		label, times := t.of, ""
		if t.over != "" {
			label, times = t.of+" / "+t.over, "×"
		}
		v, missing := t.value(results)
		verdict, figure := "met", number(v)+times
		if missing != "" {
			verdict, figure = "missing", "no "+missing
		} else if !t.holds(v) {
			verdict, met = "MISSED", false
		}
		fmt.Fprintf(w, "  %s\t%s, %s\t%s\twant %s %g%s\n", verdict, label, t.unit, figure, t.relation, t.bound, times)
	}
	w.Flush()
	return met
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func number(v float64) string {
	if v >= 100 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}
