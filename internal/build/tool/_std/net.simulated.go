// The simulated network. It takes the place of sockets below the exported
// types, so that code still gets a *TCPConn and a *TCPListener.

package net

import (
	"context"
	"errors"
	"internal/poll"
	"io"
	"net/netip"
	"os"
	"sync"
	"syscall"
	"time"
	_ "unsafe"
)

//go:linkname goodputSimulated runtime.goodputSimulated
func goodputSimulated() bool

// These are the methods of special.Network.
var (
	//go:linkname goodputListen
	goodputListen func(netip.AddrPort) (Listener, error)
	//go:linkname goodputDial
	goodputDial func(to netip.AddrPort, stream bool, real func() error) (Conn, error)
	//go:linkname goodputLookup
	goodputLookup func(host string, hostsFile func() []string) (netip.Addr, bool)
)

type goodput_netFD struct {
	conn     Conn
	listener Listener
	server   *goodputServer // of a real socket that was dialled
	place    string         // of a real listener, in goodputOwn
}

// goodputQuiet is the descriptor of every simulated socket. Code that probes it finds a healthy connection without data.
var goodputQuiet = sync.OnceValue(func() int {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		panic(err)
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	syscall.SetNonblock(pair[0], true)
	poll.GoodputQuiet = pair[0]
	return pair[0]
})

func goodputFD(net string, c Conn, l Listener) *netFD {
	fd := &netFD{pfd: poll.FD{Sysfd: goodputQuiet()}, family: syscall.AF_INET, sotype: syscall.SOCK_STREAM, net: net}
	if fd.goodput.conn, fd.goodput.listener = c, l; c != nil {
		fd.laddr, fd.raddr = c.LocalAddr(), c.RemoteAddr()
	} else {
		fd.laddr = l.Addr()
	}
	return fd
}

// goodputCause takes the OpError off, since the exported types add their own.
func goodputCause(err error) error {
	if op, ok := err.(*OpError); ok {
		return op.Err
	}
	return err
}

func goodputAddrPort(a sockaddr) netip.AddrPort {
	switch a := a.(type) {
	case *TCPAddr:
		return a.AddrPort()
	case *UDPAddr:
		return a.AddrPort()
	case *IPAddr:
		return (&UDPAddr{IP: a.IP}).AddrPort()
	}
	return netip.AddrPort{}
}

func socket(ctx context.Context, net string, family, sotype, proto int, ipv6only bool, laddr, raddr sockaddr, control func(context.Context, string, string, syscall.RawConn) error) (fd *netFD, err error) {
	stream := sotype == syscall.SOCK_STREAM
	real := func() error {
		defer goodputWait()()
		if fd, err = socketOriginal(ctx, net, family, sotype, proto, ipv6only, laddr, raddr, control); err == nil && stream {
			goodputOpened(fd)
		}
		return err
	}
	switch {
	case !goodputSimulated() || family == syscall.AF_UNIX:
		real()
	case raddr != nil:
		if c, err := goodputDial(goodputAddrPort(raddr), stream, real); err != nil {
			return nil, goodputCause(err)
		} else if c != nil {
			return goodputFD(net, c, nil), nil
		}
	case stream:
		l, err := goodputListen(goodputAddrPort(laddr))
		if err != nil {
			return nil, err
		}
		return goodputFD(net, nil, l), nil
	case sotype == syscall.SOCK_DGRAM:
		// A socket that is bound to loopback cannot send beyond it.
		family, laddr = syscall.AF_INET, &UDPAddr{IP: IPv4(127, 0, 0, 1), Port: int(goodputAddrPort(laddr).Port())}
		real()
	default:
		err = os.NewSyscallError("socket", syscall.EPERM)
	}
	return fd, err
}

func (fd *netFD) accept() (*netFD, error) {
	if fd.goodput.listener == nil {
		return fd.acceptOriginal()
	}
	c, err := fd.goodput.listener.Accept()
	if err != nil {
		return nil, goodputCause(err)
	}
	return goodputFD(fd.net, c, nil), nil
}

func (fd *netFD) Read(p []byte) (n int, err error) {
	if c := fd.goodput.conn; c != nil {
		n, err = c.Read(p)
		return n, goodputCause(err)
	}
	if s := fd.goodput.server; s != nil {
		s.startRead()
		defer func() { s.endRead(n) }()
	}
	return fd.ReadOriginal(p)
}

func (fd *netFD) Write(p []byte) (int, error) {
	if c := fd.goodput.conn; c != nil {
		n, err := c.Write(p)
		return n, goodputCause(err)
	}
	if s := fd.goodput.server; s != nil {
		s.ask()
		defer goodputWait()()
	}
	return fd.WriteOriginal(p)
}

func (fd *netFD) writeBuffers(v *Buffers) (int64, error) {
	if fd.goodput.conn == nil && fd.goodput.server == nil {
		return fd.writeBuffersOriginal(v)
	}
	return v.WriteTo(struct{ io.Writer }{fd})
}

// Copying in the kernel would go past Read and Write.
func (c *TCPConn) readFrom(r io.Reader) (int64, error) {
	if !goodputSimulated() {
		return c.readFromOriginal(r)
	}
	return genericReadFrom(c, r)
}

func (c *TCPConn) writeTo(w io.Writer) (int64, error) {
	if !goodputSimulated() {
		return c.writeToOriginal(w)
	}
	return genericWriteTo(c, w)
}

func (fd *netFD) Close() error {
	switch {
	case fd.goodput.conn != nil:
		return fd.goodput.conn.Close()
	case fd.goodput.listener != nil:
		return fd.goodput.listener.Close()
	case fd.goodput.place != "":
		goodputOwn.Delete(fd.goodput.place)
	}
	return fd.CloseOriginal()
}

func (fd *netFD) shutdown(how int) error {
	switch c := fd.goodput.conn; {
	case c == nil:
		return fd.shutdownOriginal(how)
	case how == syscall.SHUT_WR:
		return c.(interface{ CloseWrite() error }).CloseWrite()
	}
	return nil
}

func setLinger(fd *netFD, sec int) error {
	if c := fd.goodput.conn; c != nil {
		return c.(interface{ SetLinger(int) error }).SetLinger(sec)
	}
	return setLingerOriginal(fd, sec)
}

func (fd *netFD) SetDeadline(t time.Time) error {
	switch {
	case fd.goodput.conn != nil:
		return fd.goodput.conn.SetDeadline(t)
	case fd.goodput.listener != nil:
		return fd.goodput.listener.(interface{ SetDeadline(time.Time) error }).SetDeadline(t)
	}
	return fd.SetDeadlineOriginal(t)
}

func (fd *netFD) SetReadDeadline(t time.Time) error {
	if c := fd.goodput.conn; c != nil {
		return c.SetReadDeadline(t)
	}
	return fd.SetReadDeadlineOriginal(t)
}

func (fd *netFD) SetWriteDeadline(t time.Time) error {
	if c := fd.goodput.conn; c != nil {
		return c.SetWriteDeadline(t)
	}
	return fd.SetWriteDeadlineOriginal(t)
}

func (r *Resolver) lookupIPAddr(ctx context.Context, network, host string) ([]IPAddr, error) {
	if _, err := netip.ParseAddr(host); err == nil || host == "" || !goodputSimulated() {
		return r.lookupIPAddrOriginal(ctx, network, host)
	}
	ip, found := goodputLookup(host, func() []string {
		listed, _ := lookupStaticHost(host)
		return listed
	})
	if !found {
		return nil, newDNSError(errNoSuchHost, host, "")
	}
	return []IPAddr{{IP: ip.AsSlice()}}, nil
}

func (r *Resolver) lookupHost(ctx context.Context, host string) ([]string, error) {
	if !goodputSimulated() {
		return r.lookupHostOriginal(ctx, host)
	}
	found, err := r.lookupIPAddr(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	return []string{found[0].String()}, nil
}

// Other kinds of look-up go to Go's own resolver, which reaches no name server.
func (c *conf) mustUseGoResolver(r *Resolver) bool {
	return goodputSimulated() || c.mustUseGoResolverOriginal(r)
}

func (r *Resolver) dial(ctx context.Context, network, server string) (Conn, error) {
	if goodputSimulated() {
		return nil, errors.New("the simulated network has no name server")
	}
	return r.dialOriginal(ctx, network, server)
}
