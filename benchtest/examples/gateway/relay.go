package gateway

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"
)

// relay passes the reply on line by line, and flushes whenever it has caught up with upstream.
func (g *Gateway) relay(w http.ResponseWriter, upstream io.Reader, silence *time.Timer) error {
	lines, control := bufio.NewReader(upstream), http.NewResponseController(w)
	var line []byte
	var tokens int64
	defer func() { g.tokens.Add(tokens) }()
	for {
		part, err := lines.ReadSlice('\n')
		silence.Reset(SilenceLimit)
		if _, err := w.Write(part); err != nil {
			return err
		}
		if line = append(line, part...); !errors.Is(err, bufio.ErrBufferFull) {
			tokens = max(tokens, usage(line)) // some servers repeat a running total
			line = line[:0]
		}
		switch {
		case err == io.EOF:
			return nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return err
		case lines.Buffered() == 0:
			if err := control.Flush(); err != nil {
				return err
			}
		}
	}
}

// usage returns the output tokens that a line of either a stream or a plain reply reports.
func usage(line []byte) int64 {
	if !bytes.Contains(line, []byte(`"completion_tokens"`)) {
		return 0
	}
	var payload struct {
		Usage struct {
			Tokens int64 `json:"completion_tokens"`
		}
	}
	_ = json.Unmarshal(bytes.TrimPrefix(line, []byte("data:")), &payload) // what is not JSON has no usage
	return payload.Usage.Tokens
}
