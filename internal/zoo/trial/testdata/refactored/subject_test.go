package subject

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/mockserver"
)

func TestGateway(t *testing.T) {
	gw := benchtest.Handler(func(e *benchtest.Env) http.Handler {
		return New(e.Mock(mockserver.Config{TTFT: 80 * time.Millisecond, TokenGap: 12 * time.Millisecond}).URL)
	})
	benchtest.Gate(t, gw, benchtest.Workload{Stream: true, Concurrency: 8, Requests: 48, MaxTokens: 16})
}

func TestParse(t *testing.T) { benchtest.GateBenchmark(t, BenchmarkParse) }

var sink Stats

func BenchmarkParse(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		sink = Parse(input)
	}
}

// input is a chat completion stream of about 8 KB.
var input = func() []byte {
	words := []string{"The", " quick", ` \"brown\"`, " fox", `.\n\n`, ` caf\u00e9`, " costs", ` 12 \u20AC`, `\tC:\\tmp`, " today"}
	var b []byte
	for i := range 45 {
		if i%12 == 0 {
			b = append(b, ": keep-alive\r\n\r\nevent: message\n"...)
		}
		b = fmt.Appendf(b, "id: %d\n"+`data: {"id":"chatcmpl-7f3a","object":"chat.completion.chunk","created":%d,"model":"llama-3.1-8b",`+
			`"choices":[{"index":0,"delta":{"content":"%s"}}]}`+"\n\n", i+1, 1700000000+i, words[i%len(words)])
	}
	return append(b, `data: {"choices":[],"usage":{"prompt_tokens":128,"completion_tokens":45}}`+"\n\ndata: [DONE]\n\n"...)
}()
