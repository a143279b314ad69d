package load

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/goodput/goodput/internal/textfile"
)

const maxRecordBytes = 32 << 20

// A record is one entry of a data file.
type record struct {
	turns       []turn // at least one; a trace's has no messages yet
	inputTokens int    // in a trace
	blocks      []uint64
	timed       bool
	unitAssumed bool // nothing says what unit its timestamp is in
}

// A format reads records one at a time.
type format interface {
	next() (record, error) // io.EOF at a clean end
	line() int             // where the record that was last tried starts
}

// A dataset streams a data file. Its errors name the file and the line.
type dataset struct {
	file    *os.File
	budget  budget
	format  format
	records int
}

// A budget fails reads once a single record has taken too many bytes.
type budget struct {
	io.Reader
	left int
}

func (b *budget) Read(p []byte) (int, error) {
	if b.left <= 0 {
		return 0, fmt.Errorf("a record is over the limit of %d MiB", maxRecordBytes>>20)
	}
	n, err := b.Reader.Read(p[:min(len(p), b.left)])
	b.left -= n
	return n, err
}

func openDataset(path string) (*dataset, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	d := &dataset{file: f, budget: budget{textfile.NewReader(f), maxRecordBytes}}
	text := bufio.NewReaderSize(&d.budget, 64<<10)
	head, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		d.close()
		return nil, err
	}
	switch start := bytes.TrimSpace(head); {
	case bytes.HasPrefix(start, []byte("[")):
		d.format = newJSONFormat(text, true, d.lineAt)
	case bytes.HasPrefix(start, []byte("{")):
		d.format = newJSONFormat(text, false, d.lineAt)
	default:
		d.format = newAzureFormat(text, head)
	}
	return d, nil
}

func (d *dataset) close() { d.file.Close() }

func (d *dataset) next() (record, error) {
	d.budget.left = maxRecordBytes
	r, err := d.format.next()
	switch {
	case err == nil:
		d.records++
	case !errors.Is(err, io.EOF):
		err = d.locate(err)
	case d.records == 0:
		err = fmt.Errorf("%s has no records: nothing to send", d.file.Name())
	}
	return r, err
}

func (d *dataset) locate(err error) error {
	return fmt.Errorf("%s:%d: %w", d.file.Name(), d.format.line(), err)
}

// lineAt returns the line of the first JSON value at or after an offset in the
// text. It reads the file again, so that good records cost no counting.
func (d *dataset) lineAt(offset int64) int {
	text := bufio.NewReader(textfile.NewReader(io.NewSectionReader(d.file, 0, 1<<62)))
	for line := 1; ; offset-- {
		c, err := text.ReadByte()
		if err != nil || offset <= 0 && bytes.IndexByte([]byte(" \t\r\n,"), c) < 0 {
			return line
		}
		if c == '\n' {
			line++
		}
	}
}
