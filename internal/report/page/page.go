// Package page draws gates' reports as one HTML page that needs no script and no other file.
package page

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"slices"

	"github.com/goodput/goodput/internal/report"
	"github.com/goodput/goodput/internal/verdict"
)

//go:embed page.html
var source string

var layout = template.Must(template.New("page").Parse(source))

// outcomes are in the order in which they need attention.
var outcomes = []string{
	"failed", string(verdict.Regressed), string(verdict.Inconclusive),
	string(verdict.Improved), string(verdict.Recorded), string(verdict.Pass),
}

type section struct {
	Package, Test, Against, Outcome string
	Summary, Advice, Command        string
	Open                            bool
	Highlights, Others              []report.Cells
	Messages                        []report.Message
	Figures                         []figure
}

type tally struct {
	Outcome string
	Gates   int
}

// Render returns the page. Gates that need attention come first.
func Render(gates []report.Gate) ([]byte, error) {
	const (
		mostOpen     = 5
		mostDetailed = 30 // gates with a long timeline, which is most of a gate's bytes
	)
	gates = slices.Clone(gates)
	slices.SortStableFunc(gates, func(a, b report.Gate) int {
		return cmp.Or(
			cmp.Compare(slices.Index(outcomes, a.Outcome()), slices.Index(outcomes, b.Outcome())),
			cmp.Compare(a.Package, b.Package), cmp.Compare(a.Test, b.Test))
	})
	var data struct {
		Tallies  []tally
		Sections []section
	}
	for i, g := range gates {
		if i == 0 || g.Outcome() != gates[i-1].Outcome() {
			data.Tallies = append(data.Tallies, tally{Outcome: g.Outcome()})
		}
		data.Tallies[len(data.Tallies)-1].Gates++

		s := describe(g)
		s.Open = i == 0 || i < mostOpen && g.Verdict.Failed()
		requests := 40
		if i >= mostDetailed {
			requests = 10
		}
		var err error
		if s.Figures, err = figures(g, requests); err != nil {
			return nil, fmt.Errorf("drawing %s: %w", s.Test, err)
		}
		data.Sections = append(data.Sections, s)
	}
	var b bytes.Buffer
	err := layout.Execute(&b, data)
	return b.Bytes(), err
}

func describe(g report.Gate) section {
	s := section{
		Package: report.Printable(g.Package), Test: report.Printable(g.Test), Against: report.Printable(g.Against),
		Outcome: g.Outcome(), Advice: g.Advice(), Command: report.Printable(g.Command), Messages: g.Messages(),
	}
	lines, _ := report.Highlights(g.Verdict)
	for _, l := range lines {
		s.Highlights = append(s.Highlights, report.Format(l))
	}
	for _, l := range g.Verdict.Lines {
		if c := report.Format(l); !slices.Contains(s.Highlights, c) {
			s.Others = append(s.Others, c)
		}
	}
	switch moved := largest(g); {
	case len(s.Messages) > 0 && (len(g.Verdict.Errors) > 0 || g.Verdict.Reason != ""):
		s.Summary = s.Messages[0].Text
	case len(moved) > 0 && g.Verdict.Status != verdict.Pass:
		c := report.Format(moved[0])
		s.Summary = c.Name + " " + c.Change
	case len(lines) > 0:
		s.Summary = s.Highlights[0].Name + " " + s.Highlights[0].New
	}
	return s
}
