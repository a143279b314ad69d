package load

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// azureFormat reads the CSV of the Azure LLM inference traces.
type azureFormat struct {
	reader  *csv.Reader
	columns []int // of azureColumns; nil before the header
	width   int
	at      int
}

var azureColumns = []string{"TIMESTAMP", "ContextTokens", "GeneratedTokens"}

// newAzureFormat takes the separator from the header: spreadsheets in much of the world save with semicolons.
func newAzureFormat(r io.Reader, head []byte) *azureFormat {
	reader := csv.NewReader(r)
	if i := bytes.IndexAny(head, ",;\t"); i >= 0 {
		reader.Comma = rune(head[i])
	}
	reader.FieldsPerRecord, reader.TrimLeadingSpace, reader.ReuseRecord = -1, reader.Comma != '\t', true
	return &azureFormat{reader: reader, at: 1}
}

func (f *azureFormat) line() int { return f.at }

// row returns the next row that is not blank.
func (f *azureFormat) row() ([]string, error) {
	for {
		row, err := f.reader.Read()
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			f.at, err = bad.StartLine, bad.Err
		}
		if err != nil {
			return nil, err
		}
		f.at, _ = f.reader.FieldPos(0)
		for i := range row {
			row[i] = strings.TrimSpace(row[i])
		}
		if slices.ContainsFunc(row, func(cell string) bool { return cell != "" }) {
			return row, nil
		}
	}
}

func (f *azureFormat) header() error {
	row, err := f.row()
	if err != nil {
		return err
	}
	for _, name := range azureColumns {
		i := slices.IndexFunc(row, func(cell string) bool { return strings.EqualFold(cell, name) })
		if i < 0 {
			return fmt.Errorf("neither JSON nor a CSV header with the column %s", name)
		}
		f.columns = append(f.columns, i)
	}
	f.width = len(row)
	return nil
}

func (f *azureFormat) next() (record, error) {
	if f.columns == nil {
		if err := f.header(); err != nil {
			return record{}, err
		}
	}
	row, err := f.row()
	if err != nil {
		return record{}, err
	}
	if len(row) != f.width {
		return record{}, fmt.Errorf("the row has %d fields and the header %d", len(row), f.width)
	}
	at, err := parseTimestamp(row[f.columns[0]])
	if err != nil {
		return record{}, err
	}
	var tokens [2]int
	for i, name := range azureColumns[1:] {
		cell := row[f.columns[i+1]]
		n, err := strconv.ParseFloat(cell, 64)
		if err != nil {
			return record{}, fmt.Errorf("%s is %.40q, not a number", name, cell)
		}
		if tokens[i], err = tokenCount(name, n); err != nil {
			return record{}, err
		}
	}
	return record{turns: []turn{{maxTokens: tokens[1], at: at}}, inputTokens: tokens[0], timed: true}, nil
}

func parseTimestamp(cell string) (time.Duration, error) {
	for _, layout := range []string{time.DateTime, time.DateTime + "Z07:00"} {
		if t, err := time.Parse(layout, strings.Replace(cell, "T", " ", 1)); err == nil {
			return t.Sub(time.Unix(0, 0)), nil
		}
	}
	return 0, fmt.Errorf("TIMESTAMP is %.40q, not a time like 2023-11-16 18:15:46.680590", cell)
}
