package load

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

// A reusePolicy keeps requests off connections that the server is about to close.
// llama.cpp closes its connection after each stream although it promises to keep
// it, and never reads a request that takes that connection in the meantime.
type reusePolicy struct {
	unsure atomic.Bool // there will be streams, and none has been answered yet
	closes atomic.Bool // a stream has come from llama.cpp
}

// learn looks at a stream's headers, which arrive before its connection is free for another request.
func (p *reusePolicy) learn(resp *http.Response) {
	if resp.ProtoMajor == 1 && resp.Header.Get("Server") == "llama.cpp" {
		p.closes.Store(true)
	}
	p.unsure.Store(false)
}

// guard returns a context under which a request refuses a used connection to
// such a server, by closing it before a byte is written.
func (p *reusePolicy) guard(ctx context.Context) (_ context.Context, refused *atomic.Bool) {
	flag := new(atomic.Bool)
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(c httptrace.GotConnInfo) {
		if flag.Store(c.Reused && p.closes.Load()); flag.Load() {
			c.Conn.Close()
		}
	}}), flag
}

// post writes the request to one connection, once.
func (h *HTTP) post(ctx context.Context, request http.Request, body []byte, stream bool) (*http.Response, error) {
	for {
		ctx, refused := ctx, (*atomic.Bool)(nil)
		if h.reuse.unsure.Load() || h.reuse.closes.Load() {
			ctx, refused = h.reuse.guard(ctx)
			request.Close = h.reuse.closes.Load()
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		resp, err := h.do(request.WithContext(ctx))
		if err != nil && refused != nil && refused.Load() {
			continue // nothing has been sent yet
		}
		if err == nil && stream {
			h.reuse.learn(resp)
		}
		return resp, err
	}
}
