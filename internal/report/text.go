package report

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Text is the report for a terminal: what moved, then errors, explanations and
// notes, and last the command. It ends with a newline.
func Text(g Gate) string {
	title := Printable(g.Test) + ": " + Printable(g.Outcome())
	if g.Against != "" {
		title += " (against " + Printable(g.Against) + ")"
	}
	parts := []string{title + "\n", textTable(g), messages(g)}
	if g.Command != "" {
		parts = append(parts, g.Advice()+"\n  "+Printable(g.Command)+"\n")
	}
	return paragraphs(parts)
}

// paragraphs joins the parts that are not empty with blank lines.
func paragraphs(parts []string) string {
	var b strings.Builder
	for _, part := range parts {
		if part != "" && b.Len() > 0 {
			b.WriteByte('\n')
		}
		b.WriteString(part)
	}
	return b.String()
}

func textTable(g Gate) string {
	lines, more := Highlights(g.Verdict)
	if len(lines) == 0 {
		return ""
	}
	table := []Cells{{Old: "baseline", New: "now", Change: "change"}}
	for _, l := range lines {
		table = append(table, Format(l))
	}
	var width [4]int
	for _, c := range table {
		for i, cell := range [...]string{c.Name, c.Old, c.New, c.Change} {
			width[i] = max(width[i], utf8.RuneCountInString(cell))
		}
	}
	var b strings.Builder
	for _, c := range table {
		line := fmt.Sprintf("%-*s  %*s  %*s  %*s  %s", width[0], c.Name, width[1], c.Old, width[2], c.New, width[3], c.Change, c.Remark)
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	if more > 0 {
		fmt.Fprintf(&b, "and %d more\n", more)
	}
	return b.String()
}

// A Message is one thing that a report says in words.
type Message struct {
	Kind string // "error", "reason", "why" or "note"
	Text string // printable
}

// Messages lists what the report says in words, the gravest first.
func (g Gate) Messages() []Message {
	var all []Message
	add := func(kind string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				all = append(all, Message{kind, Paragraph(text)})
			}
		}
	}
	add("error", g.Verdict.Errors...)
	add("reason", g.Verdict.Reason)
	add("why", g.Explanations...)
	add("note", g.Verdict.Notes...)
	return all
}

func messages(g Gate) string {
	var b strings.Builder
	for _, m := range g.Messages() {
		b.WriteString(m.Kind + ": " + m.Text + "\n")
	}
	return b.String()
}
