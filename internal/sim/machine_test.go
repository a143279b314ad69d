package sim

import (
	"net"
	"net/netip"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// No socket is opened: the real dial is a function of the test's.
func TestOnlyLoopbackIsDialledForReal(t *testing.T) {
	m := machine{NewNetwork()}
	for address, want := range map[string]bool{
		"127.0.0.1:6379": true, "[::1]:6379": true, "0.0.0.0:6379": true,
		"192.0.2.1:80": false, "[2001:db8::1]:80": false, "[::ffff:192.0.2.1]:80": false,
	} {
		for _, stream := range []bool{true, false} {
			dialled := false
			_, err := m.DialAt(netip.MustParseAddrPort(address), stream, func() error { dialled = true; return nil })
			assert.Equal(t, want, dialled, address)
			assert.Equal(t, want, err == nil, address)
		}
	}
	assert.Contains(t, m.Strays(), "192.0.2.1:80")
}

func TestPortsBelongToTheRound(t *testing.T) {
	m := machine{NewNetwork()}
	l, err := m.ListenAt(netip.MustParseAddrPort("0.0.0.0:0"))
	require.NoError(t, err)
	at := netip.AddrPortFrom(netip.IPv6Loopback(), uint16(l.Addr().(*net.TCPAddr).Port))
	_, err = m.ListenAt(at)
	require.ErrorIs(t, err, syscall.EADDRINUSE)
	c, err := m.DialAt(at, true, nil)
	require.NoError(t, err)
	assert.Equal(t, int(at.Port()), c.RemoteAddr().(*net.TCPAddr).Port)

	require.NoError(t, l.Close())
	_, err = m.DialAt(at, true, nil)
	require.ErrorIs(t, err, syscall.ECONNREFUSED)
}
