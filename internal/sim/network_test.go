package sim_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/internal/sim"
)

// connected runs f in a bubble with the two ends of a connection.
func connected(t *testing.T, f func(t *testing.T, n *sim.Network, client, server net.Conn)) {
	synctest.Test(t, func(t *testing.T) {
		n := sim.NewNetwork()
		defer n.Close()
		l := n.Listen("a.invalid:80")
		client, err := n.DialContext(t.Context(), "tcp", "a.invalid:80")
		require.NoError(t, err)
		server, err := l.Accept()
		require.NoError(t, err)
		f(t, n, client, server)
	})
}

func TestResetDiffersFromClose(t *testing.T) {
	for linger, want := range map[int]error{-1: nil, 0: syscall.ECONNRESET} {
		connected(t, func(t *testing.T, _ *sim.Network, client, server net.Conn) {
			_, err := server.Write([]byte("last words"))
			require.NoError(t, err)
			require.NoError(t, server.(interface{ SetLinger(int) error }).SetLinger(linger))
			server.Close()
			got, err := io.ReadAll(client)
			assert.Equal(t, "last words", string(got))
			assert.ErrorIs(t, err, want)
			_, err = client.Write([]byte("x"))
			assert.ErrorIs(t, err, syscall.EPIPE)
		})
	}
}

func TestDeadlines(t *testing.T) {
	connected(t, func(t *testing.T, n *sim.Network, client, _ net.Conn) {
		start := time.Now()
		require.NoError(t, client.SetReadDeadline(start.Add(time.Hour)))
		time.AfterFunc(time.Second, func() { assert.NoError(t, client.SetReadDeadline(start.Add(2*time.Second))) })
		_, err := client.Read(make([]byte, 1))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		assert.Equal(t, 2*time.Second, time.Since(start))

		require.NoError(t, client.SetDeadline(start.Add(5*time.Second)))
		_, err = client.Write(make([]byte, 1<<20))
		require.NoError(t, err, "no back-pressure unless asked")
		n.SetWindow(1<<20 + 10)
		written, err := client.Write(make([]byte, 100))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		assert.Equal(t, 10, written)
		assert.Equal(t, 5*time.Second, time.Since(start))
	})
}

func TestBytesArriveInOrderUnderAnySplit(t *testing.T) {
	for _, window := range []int{0, 1, 700} {
		connected(t, func(t *testing.T, n *sim.Network, client, server net.Conn) {
			n.SetWindow(window)
			sent := make([]byte, 20_000)
			_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
			go func() {
				defer client.Close()
				sizes := rand.New(rand.NewPCG(1, 1))
				for rest := bytes.NewBuffer(sent); rest.Len() > 0; time.Sleep(time.Millisecond) {
					_, err := client.Write(rest.Next(sizes.IntN(900)))
					assert.NoError(t, err)
				}
			}()
			var got bytes.Buffer
			for sizes, err := rand.New(rand.NewPCG(2, 2)), error(nil); err == nil; time.Sleep(time.Millisecond) {
				_, err = io.CopyN(&got, server, sizes.Int64N(800))
			}
			assert.Equal(t, sent, got.Bytes())
		})
	}
}

func TestUnknownAddressIsRefusedAndRemembered(t *testing.T) {
	n := sim.NewNetwork()
	_, err := n.DialContext(t.Context(), "tcp", "b.invalid:80")
	require.ErrorIs(t, err, syscall.ECONNREFUSED)
	assert.Regexp(t, `dialled b.invalid:80 at \S+network_test.go:\d+`, n.Strays())
}
