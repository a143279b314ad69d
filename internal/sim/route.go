package sim

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"sync/atomic"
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
