package sim

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"sync/atomic"
	"time"
)

// The transport is taken early: instrumentation often wraps http.DefaultTransport.
var transport, _ = http.DefaultTransport.(*http.Transport)

// active is the network of the simulation that is running, if one is.
var active atomic.Pointer[Network]

// Route makes http.DefaultTransport, and clones made of it from now on, dial
// the simulated network without a proxy whenever a simulation is running. It
// changes the transport in place, and returns the function that undoes that.
func Route() (restore func()) {
	if transport == nil {
		return func() {}
	}
	dial, proxy := transport.DialContext, transport.Proxy
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if n := active.Load(); n != nil {
			return n.DialContext(ctx, network, address)
		}
		if dial == nil {
			return new(net.Dialer).DialContext(ctx, network, address)
		}
		return dial(ctx, network, address)
	}
	transport.Proxy = func(r *http.Request) (*url.URL, error) {
		if proxy == nil || active.Load() != nil {
			return nil, nil
		}
		return proxy(r)
	}
	// The first use sets HTTP/2 up, which must not happen in a bubble.
	transport.CloseIdleConnections()
	return func() { transport.DialContext, transport.Proxy = dial, proxy }
}

// abandonConnections empties the transport's pool without touching what is in
// it: a stuck bubble's channels crash the process when used from outside.
func abandonConnections() {
	if transport != nil {
		reflect.ValueOf(transport).Elem().Set(reflect.ValueOf(transport.Clone()).Elem())
	}
}

// A tripwire stands in for net.DefaultResolver. It sends nothing, and keeps
// the first name that is looked up: code that needs a name server has left the
// simulated network.
type tripwire struct {
	name atomic.Pointer[string]
}

var errTripped = errors.New("name lookups are off on the simulated clock")

func (w *tripwire) arm() (disarm func()) {
	original := net.DefaultResolver
	net.DefaultResolver = &net.Resolver{
		PreferGo: true,
		Dial:     func(context.Context, string, string) (net.Conn, error) { return query{wire: w}, nil },
	}
	// The resolver makes its semaphores on first use, which must not happen in a bubble.
	_, _ = net.DefaultResolver.LookupHost(context.Background(), "goodput.invalid.")
	w.name.Store(nil)
	return func() { net.DefaultResolver = original }
}

// Escaped returns an error, with the remedy, if code has looked up a host name
// while the network's simulation ran.
func (n *Network) Escaped() error {
	name := n.wire.name.Load()
	if name == nil {
		return nil
	}
	return errors.New("the code under test left the simulated network: it looked up " + *name + " with a dialer of its own.\n" +
		"Either pass e.DialContext to its transport, or use .WallClock() on the target")
}

// A query is the connection to which the resolver writes its question.
type query struct {
	net.Conn
	wire *tripwire
}

func (q query) Write(message []byte) (int, error) {
	const header = 2 + 12 // the length prefix of DNS over a stream, then the header
	var labels []string
	for rest := message[min(header, len(message)):]; len(rest) > 0 && rest[0] > 0 && int(rest[0]) < len(rest); rest = rest[1+rest[0]:] {
		labels = append(labels, string(rest[1:1+rest[0]]))
	}
	q.wire.name.CompareAndSwap(nil, new(strings.Join(labels, ".")))
	return 0, errTripped
}

func (query) SetDeadline(time.Time) error { return nil }
func (query) Close() error                { return nil }
