package mockserver

import (
	"bytes"
	"compress/gzip"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/goodput/goodput/internal/mock/tape"
)

// writeSize bounds how much a stream collects for one write.
const writeSize = 64 << 10

// output is a reply between being rendered and being written.
type output struct {
	framing      Framing
	extraHeaders [2]http.Header
	status       int
	contentType  []string
	length       int // of a plain body, or -1 if unknown

	buf      []byte
	written  int      // bytes of the body that came before buf
	progress progress // counts what is in buf as sent
	stamped  int      // how many marks have their time
	pad      int      // for the next payload
	head     []byte   // what each of a stream's events starts with
	sequence int      // the number of the next event, where the API has one

	sink    sink
	zip     *gzip.Writer
	zipping bool
}

// net/http only reads header values, so replies can share these.
var (
	jsonType   = []string{"application/json"}
	streamType = []string{"text/event-stream"}
	noCache    = []string{"no-cache"}
	chunked    = []string{"chunked"}
)

func isStream(contentType []string) bool {
	return len(contentType) > 0 && strings.HasPrefix(contentType[0], streamType[0])
}

func (o *output) put(s string) { o.buf = append(o.buf, s...) }
func (o *output) putInt(n int) { o.buf = strconv.AppendInt(o.buf, int64(n), 10) }
func (o *output) putNull()     { o.put("null") }
func (o *output) putComma(b bool) {
	if b {
		o.put(",")
	}
}

func (o *output) putString(s string) {
	o.buf, _ = jsontext.AppendQuote(o.buf, s) // invalid UTF-8 is replaced
}

func (o *output) putOptional(s string) {
	if s == "" {
		o.putNull()
	} else {
		o.putString(s)
	}
}

// putPiece appends some of a part's data as a JSON string.
func (o *output) putPiece(p *part, piece string) {
	if p.generated {
		o.put(`"`)
		o.put(piece)
		o.put(`"`)
	} else {
		o.putString(piece)
	}
}

// putPad adds the pending padding to the object that ends the buffer.
func (o *output) putPad() {
	if o.pad > 0 {
		o.buf = o.buf[:len(o.buf)-1]
		o.put(`,"obfuscation":"`)
		o.put(strings.Repeat("x", o.pad))
		o.put(`"}`)
		o.pad = 0
	}
}

func (o *output) newline() string {
	if o.framing.CRLF {
		return "\r\n"
	}
	return "\n"
}

func (o *output) putField(name string) {
	o.put(name)
	if !o.framing.NoSpace {
		o.put(" ")
	}
}

// begin starts an event, up to its payload.
func (o *output) begin(name string) {
	if o.framing.Comments {
		o.put(": keep-alive")
		o.end()
	}
	if name != "" {
		o.putField("event:")
		o.put(name)
		o.put(o.newline())
	}
	o.putField("data:")
}

func (o *output) end() {
	if o.framing.CRLF {
		o.put("\r\n\r\n")
	} else {
		o.put("\n\n")
	}
}

// fits reports whether CutAtByte, if it applies, spares all but the last slack
// bytes of what has been rendered.
func (x *call) fits(slack int) bool {
	return x.fault.Kind != CutAtByte || x.written+len(x.buf)-slack <= x.fault.Bytes
}

// eventFits is fits for an event, which has arrived once its payload has.
func (x *call) eventFits() bool { return x.fits(2 * len(x.newline())) }

func (x *call) applyCut() {
	if !x.fits(0) {
		x.buf = x.buf[:max(0, x.fault.Bytes-x.written)]
	}
}

func (x *call) sendHeaders() {
	h := x.w.Header()
	h["Content-Type"] = x.contentType
	x.sink = sink{w: x.w, bytewise: x.framing.Bytewise}
	x.zipping = x.framing.Gzip && strings.Contains(x.Header.Get("Accept-Encoding"), "gzip")
	streaming := isStream(x.contentType)
	if streaming {
		h["Cache-Control"] = noCache
	}
	if !streaming && !x.zipping && x.length >= 0 {
		h["Content-Length"] = []string{strconv.Itoa(x.length)}
	} else if x.r.ProtoMajor == 1 && x.r.ProtoMinor > 0 {
		h["Transfer-Encoding"] = chunked // also when it is short and all due at once
	}
	if x.zipping {
		h.Set("Content-Encoding", "gzip")
		if x.zip == nil {
			x.zip, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only on a bad level
		}
		x.zip.Reset(&x.sink)
	}
	if x.ID != "" {
		h["X-Request-Id"] = x.Header["X-Request-Id"]
	}
	if x.status == http.StatusTooManyRequests {
		h.Set("Retry-After", strconv.Itoa(int((x.mock.cfg.RetryAfter+time.Second-1)/time.Second)))
	}
	if x.fault.Kind == CloseIdle && x.r.ProtoMajor > 1 {
		h.Set("Connection", "close") // which HTTP/2 turns into GOAWAY
	}
	for _, extra := range x.extraHeaders {
		for name, values := range extra {
			h[http.CanonicalHeaderKey(name)] = values
		}
	}
	x.w.WriteHeader(x.status)
	x.progress.status, x.progress.contentType = x.status, x.contentType
}

// prepare does what must come before a write.
func (x *call) prepare() {
	if x.progress.status == 0 {
		x.sendHeaders()
	}
	x.applyCut()
	for marks := x.progress.marks; x.stamped < len(marks); x.stamped++ {
		marks[x.stamped].at = x.now
	}
	if x.progress.raw != nil && len(x.buf) > 0 {
		x.progress.raw = append(x.progress.raw, tape.Chunk{At: x.now, Data: bytes.Clone(x.buf)})
	}
}

func (x *call) write(finish func(*gzip.Writer) error) (err error) {
	if !x.zipping {
		_, err = x.sink.Write(x.buf)
	} else if _, err = x.zip.Write(x.buf); err == nil {
		err = finish(x.zip)
	}
	x.written += len(x.buf)
	x.buf = x.buf[:0]
	return err
}

// flush sends the buffer, and reports whether the client is still there.
func (x *call) flush() bool {
	x.prepare()
	x.publish()
	if x.write((*gzip.Writer).Flush) != nil || x.sink.flush() != nil {
		x.gone = true
	}
	x.elapsed() // a slow reader may have held the write up
	return !x.gone
}

// close sends the rest of the reply. It does not flush, so that net/http puts
// the end of the body in the same write.
func (x *call) close() {
	if x.dropped {
		return
	}
	if x.gone = x.gone || !x.sleepUntil(0) || x.ctx.Err() != nil; x.gone {
		x.retract()
		x.settle()
		return
	}
	x.prepare()
	x.settle()
	err := x.write((*gzip.Writer).Close)
	// A client may hang up at the terminator, while the bytes after it trickle out.
	atTheEnd := x.sink.bytewise && (x.zipping || x.sink.unsent <= len("\r\n\r\n"))
	if err != nil && !atTheEnd && !errors.Is(err, http.ErrBodyNotAllowed) {
		x.progress.whole, x.progress.left = false, !x.mock.closed.Load()
		x.publish()
	} else if x.fault.Kind == CloseIdle {
		x.closeIdle()
	}
}

// retract forgets what was rendered but never written.
func (x *call) retract() {
	x.mu.Lock()
	defer x.mu.Unlock()
	fault := x.progress.fault
	x.progress = x.sent
	x.progress.fault = fault
}

// A sink is the last step before net/http.
type sink struct {
	w        http.ResponseWriter
	bytewise bool
	unsent   int // of the latest bytewise write
}

func (w *sink) Write(p []byte) (int, error) {
	if !w.bytewise {
		return w.w.Write(p)
	}
	for i := range p {
		w.unsent = len(p) - i
		if _, err := w.w.Write(p[i : i+1]); err != nil {
			return i, err
		}
		if err := w.flush(); err != nil {
			return i, err
		}
		time.Sleep(time.Nanosecond)
	}
	return len(p), nil
}

func (w *sink) flush() error {
	err := http.NewResponseController(w.w).Flush()
	if errors.Is(err, http.ErrNotSupported) {
		return nil // behind a wrapper that hides Flush, the reply arrives at its end
	}
	return err
}
