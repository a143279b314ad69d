package load

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
)

// DataHash identifies what the workload reads from files, or is empty if it
// reads none. It covers the records and not the bytes, so saving a file in
// another way does not change it.
func (w Workload) DataHash() (string, error) {
	sum, read := sha256.New(), false
	if w.Observation != "" {
		o, err := ReadObservation(w.Observation)
		if err != nil {
			return "", err
		}
		sum.Write(o.Body)
		read = true
	}
	for _, k := range w.Kinds() {
		if k.Prompts.File != "" {
			if err := writeRecords(sum, k.Prompts.File); err != nil {
				return "", err
			}
			read = true
		}
	}
	if !read {
		return "", nil
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)[:8]), nil
}

func writeRecords(to io.Writer, path string) error {
	d, err := openDataset(path)
	if err != nil {
		return err
	}
	defer d.close()
	for {
		r, err := d.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		fmt.Fprintln(to, r.inputTokens, r.blocks)
		for _, t := range r.turns {
			fmt.Fprintln(to, t.maxTokens, int64(t.at))
			for _, m := range t.messages {
				fmt.Fprintln(to, m.Role, len(m.Content), m.Content)
			}
		}
	}
}
