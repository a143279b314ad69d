//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"time"

	"github.com/goodput/goodput/mockserver"
)

// serveFloor is the least that a mock on net/http can do: decode the request, write canned bytes
// and sleep to absolute deadlines. The bytes are one reply of our mock, so they weigh the same.
func serveFloor(ctx context.Context, j job) error {
	canned := httptest.NewRecorder()
	mockserver.New(mockserver.Config{}).ServeHTTP(canned, httptest.NewRequest(http.MethodPost, j.endpoint(), bytes.NewReader(j.body())))
	contentType, body := canned.Header()["Content-Type"], canned.Body.Bytes()
	writes := splitAtTokens(body)
	server := &http.Server{Addr: j.Addr, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Model     string
			Stream    bool
			MaxTokens int `json:"max_tokens"`
			Messages  []struct{ Role, Content string }
		}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header()["Content-Type"] = contentType
		if j.Gap == 0 {
			_, _ = w.Write(body) // nothing follows
			return
		}
		due := time.Now()
		for _, write := range writes {
			due = due.Add(j.Gap)
			time.Sleep(time.Until(due))
			if _, err := w.Write(write); err != nil {
				return
			}
			w.(http.Flusher).Flush()
		}
	})}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	return server.ListenAndServe()
}

// splitAtTokens cuts a chat stream into one write for each token. The last has the stream's end.
func splitAtTokens(stream []byte) (writes [][]byte) {
	tokens := regexp.MustCompile(`"content":"[^"].*\n\n`).FindAllIndex(stream, -1)
	start := 0
	for _, token := range tokens[:max(0, len(tokens)-1)] {
		writes, start = append(writes, stream[start:token[1]]), token[1]
	}
	return append(writes, stream[start:])
}
