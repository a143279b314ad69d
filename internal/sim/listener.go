package sim

import (
	"context"
	"net"
	"os"
	"sync"
	"time"

	"github.com/goodput/goodput/internal/special"
)

// A Listener is a [net.Listener] on a [Network].
type Listener struct {
	network *Network
	addr    net.Addr
	ready   sync.Cond // on network.mu, which guards the rest
	backlog []*conn
	closed  bool
	by      deadline
}

// Accept waits for the next connection.
func (l *Listener) Accept() (net.Conn, error) {
	defer special.SetHarness(special.SetHarness(true))
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	for !l.closed && !l.network.closed {
		if len(l.backlog) > 0 {
			c := l.backlog[0]
			l.backlog[0], l.backlog = nil, l.backlog[1:]
			return c, nil
		}
		if l.by.passed() {
			return nil, &net.OpError{Op: "accept", Net: "tcp", Addr: l.addr, Err: os.ErrDeadlineExceeded}
		}
		l.by.wait(&l.ready)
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

// SetDeadline limits the wait in Accept.
func (l *Listener) SetDeadline(t time.Time) error {
	l.by.set(&l.ready, t)
	return nil
}

// Addr returns the address that it listens on.
func (l *Listener) Addr() net.Addr { return l.addr }

// DialContext dials on the listener's network.
func (l *Listener) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return l.network.DialContext(ctx, network, address)
}

type namedAddr string

func (namedAddr) Network() string  { return "tcp" }
func (a namedAddr) String() string { return string(a) }
