package load

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goodput/goodput/internal/wire"
)

// An Endpoint is a server and the way to reach it.
type Endpoint struct {
	URL    string       // in full, such as http://localhost:8000/v1/chat/completions
	Key    string       // sent as a bearer token
	Client *http.Client // nil for one that keeps every connection and is set by the fields below

	CAFile string // PEM certificates to trust in place of the system's
	HTTP2  bool   // speak only HTTP/2, also without TLS; otherwise only HTTP/1.1
	// Dial replaces the network, and with it any proxy that the environment names.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// HTTP is the [Sender] for a server. It never retries, follows no redirect and
// asks for no compression, and its messages hold no credentials.
type HTTP struct {
	url     *url.URL // without user information
	header  http.Header
	options wire.Options
	secrets *strings.Replacer

	do        func(*http.Request) (*http.Response, error)
	closeIdle func()

	drains  sync.WaitGroup
	lingers atomic.Bool // the last stream stayed open after its terminator
	reuse   reusePolicy
}

// NewHTTP checks the endpoint and the workload. The API is the workload's, or
// else follows from the URL's path.
func NewHTTP(e Endpoint, w Workload) (*HTTP, error) {
	u, err := parseURL(e.URL)
	if err != nil {
		return nil, err
	}
	e.Key = strings.TrimSpace(e.Key)
	h := &HTTP{url: u, secrets: secretsOf(u, e.Key, w)}
	if w.API == "" {
		var ok bool
		if w.API, ok = wire.APIOf(u.Path); !ok {
			return nil, fmt.Errorf("the URL's path %q names no API: give the full endpoint, such as %s, or name the API", h.Scrub(u.Path), wire.Path(wire.Chat))
		}
	}
	if err := w.Validate(); err != nil {
		return nil, err
	}
	h.options = wire.Options{API: w.API, MaxBytes: w.MaxBytes, AcceptMissingDone: w.AcceptMissingDone, Accept: w.Accept, Scrub: h.Scrub}
	h.reuse.unsure.Store(slices.ContainsFunc(w.Kinds(), func(k Kind) bool { return k.Stream }))

	own := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"goodput"}}
	if e.Key != "" {
		own.Set("Authorization", "Bearer "+e.Key)
	} else if u.User != nil {
		own.Set("Authorization", "Basic "+basicAuth(u.User))
	}
	u.User = nil
	if checkHeader(own) != nil {
		return nil, errors.New("the key has a control character")
	}
	if e.Client != nil {
		own.Set("Accept-Encoding", "identity") // or its transport would ask for gzip
	}
	h.header = mergeHeaders(own, w.Header)
	return h, h.connect(e)
}

// parseURL never quotes its input, in which a key may be anywhere.
func parseURL(raw string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	switch {
	case err != nil:
		return nil, errors.New("the URL is malformed; it should look like http://localhost:8000" + wire.Path(wire.Chat))
	case u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("the URL must start with http:// or https://")
	case u.Hostname() == "":
		return nil, errors.New("the URL has no host")
	}
	if _, err := strconv.ParseUint(cmp.Or(u.Port(), "80"), 10, 16); err != nil {
		return nil, errors.New("the URL's port is over 65535")
	}
	return u, nil
}

func basicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	return base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
}

func (h *HTTP) connect(e Endpoint) error {
	if e.Client != nil {
		if e.CAFile != "" || e.HTTP2 || e.Dial != nil {
			return errors.New("a CA file and HTTP/2 cannot be applied to your own http.Client: set them on its transport")
		}
		client := *e.Client
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		h.do, h.closeIdle = client.Do, client.CloseIdleConnections
		return nil
	}
	t := &http.Transport{DialContext: e.Dial, DisableCompression: true, MaxIdleConnsPerHost: math.MaxInt32, Protocols: new(http.Protocols)}
	if e.Dial == nil {
		t.Proxy = http.ProxyFromEnvironment
	} else {
		t.ReadBufferSize, t.WriteBufferSize = 1024, 512 // in one process, memory counts for more than calls
	}
	t.Protocols.SetHTTP1(!e.HTTP2)
	t.Protocols.SetHTTP2(e.HTTP2)
	t.Protocols.SetUnencryptedHTTP2(e.HTTP2)
	if e.CAFile != "" {
		pem, err := os.ReadFile(e.CAFile)
		if err != nil {
			return fmt.Errorf("CA file: %w", err)
		}
		t.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !t.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("the CA file %s has no PEM certificate", e.CAFile)
		}
	}
	h.do, h.closeIdle = t.RoundTrip, t.CloseIdleConnections
	return nil
}

// API returns the API that the endpoint speaks.
func (h *HTTP) API() wire.API { return h.options.API }

// Close waits for finished streams to close, which takes a second at most and
// no time once Run has returned, and drops the idle connections.
func (h *HTTP) Close() {
	h.drains.Wait()
	h.closeIdle()
}

// Send implements [Sender].
func (h *HTTP) Send(ctx context.Context, c *Call, onOutput func(at time.Time, total int) bool) wire.Reply {
	body := c.Body
	if h.API() != wire.Predict {
		// Not a shared buffer: the transport may still be writing it when an early reply has been read.
		body = wire.AppendBody(make([]byte, 0, bodySize(c)), h.API(), c.Request)
	}
	header := make(http.Header, len(h.header)+len(c.Header)+1)
	maps.Copy(header, h.header)
	maps.Copy(header, c.Header)
	header["X-Request-Id"] = []string{c.ID}
	// Without GetBody, net/http cannot replay the request behind our back.
	request := http.Request{
		Method: http.MethodPost, URL: h.url, Header: header, Host: header.Get("Host"),
		ContentLength: int64(len(body)),
	}
	hangUp := func() {}
	if c.Stream {
		ctx, hangUp = context.WithCancel(ctx)
	}
	resp, err := h.post(ctx, request, body, c.Stream)
	if err != nil {
		hangUp()
		return h.clean(wire.Failed(withoutURL(err)))
	}
	o := h.options
	o.Stream, o.Keep, o.OnOutput = c.Stream, c.Keep, onOutput
	reply := wire.Read(resp, o)
	if c.Stream && (reply.Outcome == wire.OK || reply.Outcome == wire.EmptyResponse) {
		h.finish(c, resp, hangUp, &reply)
	} else {
		resp.Body.Close()
		hangUp()
	}
	if reply.Outcome == wire.HTTPError && h.API() == wire.Chat && c.MaxTokensField != "max_completion_tokens" &&
		strings.Contains(reply.Message, "max_tokens") && strings.Contains(reply.Message, "max_completion_tokens") {
		reply.Message += ` (if the server wants the other name, set MaxTokensField or --max-tokens-field to max_completion_tokens)`
	}
	return h.clean(reply)
}

// bodySize is enough for most bodies, escapes included.
func bodySize(c *Call) int {
	n := len(c.Model) + len(c.Extra)
	for _, m := range c.Messages {
		n += len(m.Content) + 40
	}
	return 160 + n + n/32
}

func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
