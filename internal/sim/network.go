// Package sim runs real net/http code on a simulated clock: an in-memory
// network, a testing/synctest bubble around it, and a watchdog that explains a
// clock that has stopped.
package sim

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
)

// A Network connects dialers with listeners in memory. Everything that waits
// on it is durably blocked, so a bubble's clock keeps running.
type Network struct {
	activity atomic.Bool // set by every dial and write, and cleared by the watchdog
	window   atomic.Int64
	wire     tripwire

	mu        sync.Mutex
	listeners map[string]*Listener
	conns     map[*conn]struct{}
	dials     int
	unknown   []string
	closed    bool
}

// NewNetwork returns a network without listeners.
func NewNetwork() *Network {
	return &Network{listeners: map[string]*Listener{}, conns: map[*conn]struct{}{}}
}

// SetWindow makes a writer wait while its peer has that many bytes unread.
// With zero, the default, writes never wait.
func (n *Network) SetWindow(bytes int) { n.window.Store(int64(bytes)) }

// Listen takes connections to address, a host and a port.
func (n *Network) Listen(address string) *Listener {
	l := &Listener{network: n, address: address}
	l.ready.L = &n.mu
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listeners[address] = l
	return l
}

// DialContext connects to a listener. Any other address refuses the connection.
func (n *Network) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	fail := func(err error) (net.Conn, error) {
		return nil, &net.OpError{Op: "dial", Net: network, Addr: namedAddr(address), Err: err}
	}
	if err := ctx.Err(); err != nil {
		return fail(err)
	}
	n.stir()
	n.mu.Lock()
	defer n.mu.Unlock()
	l := n.listeners[address]
	if l == nil {
		if len(n.unknown) < 8 && !slices.Contains(n.unknown, address) {
			n.unknown = append(n.unknown, address)
		}
		return fail(fmt.Errorf("not on the simulated network: %w", syscall.ECONNREFUSED))
	}
	if l.closed || n.closed {
		return fail(syscall.ECONNREFUSED)
	}
	n.dials++
	client, server := connect(n, n.dials)
	n.conns[client], n.conns[server] = struct{}{}, struct{}{}
	l.backlog = append(l.backlog, server)
	l.ready.Signal()
	return client, nil
}

func (n *Network) stir() {
	if !n.activity.Load() { // much cheaper than a store
		n.activity.Store(true)
	}
}

// Unknown lists the first few addresses that were dialled but never listened on.
func (n *Network) Unknown() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.unknown)
}

// Close closes every listener and connection.
func (n *Network) Close() {
	n.mu.Lock()
	n.closed = true
	conns := n.conns
	n.conns = map[*conn]struct{}{}
	for _, l := range n.listeners {
		l.ready.Broadcast()
	}
	n.mu.Unlock()
	for c := range conns {
		c.Close()
	}
}

func (n *Network) forget(c *conn) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.conns, c)
}

// A Listener is a [net.Listener] on a [Network].
type Listener struct {
	network *Network
	address string
	ready   sync.Cond // on network.mu, which guards the rest
	backlog []*conn
	closed  bool
}

// Accept waits for the next connection.
func (l *Listener) Accept() (net.Conn, error) {
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	for !l.closed && !l.network.closed {
		if len(l.backlog) > 0 {
			c := l.backlog[0]
			l.backlog[0], l.backlog = nil, l.backlog[1:]
			return c, nil
		}
		l.ready.Wait()
	}
	return nil, &net.OpError{Op: "accept", Net: "tcp", Addr: l.Addr(), Err: net.ErrClosed}
}

// Close refuses new connections, and resets those that were not accepted yet.
func (l *Listener) Close() error {
	l.network.mu.Lock()
	l.closed = true
	backlog := l.backlog
	l.backlog = nil
	l.ready.Broadcast()
	l.network.mu.Unlock()
	for _, c := range backlog {
		c.abortive.Store(true)
		c.Close()
	}
	return nil
}

// Addr returns the address that was passed to [Network.Listen].
func (l *Listener) Addr() net.Addr { return namedAddr(l.address) }

// DialContext dials on the listener's network.
func (l *Listener) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return l.network.DialContext(ctx, network, address)
}

type namedAddr string

func (namedAddr) Network() string  { return "tcp" }
func (a namedAddr) String() string { return string(a) }
