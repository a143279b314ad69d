package sim_test

import (
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/internal/sim"
)

func get(n *sim.Network, client *http.Client) error {
	server := &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(time.Hour) })}
	go func() { _ = server.Serve(n.Listen("a.invalid:80")) }()
	time.Sleep(time.Nanosecond)
	resp, err := client.Get("http://a.invalid/")
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, err = io.ReadAll(resp.Body)
	return err
}

func TestDefaultTransportIsRoutedInEachBubbleAndRestored(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://proxy.invalid:1")
	resolver := net.DefaultResolver
	for range 2 {
		require.NoError(t, sim.Run(t, func(n *sim.Network) error { return get(n, http.DefaultClient) }))
	}
	assert.Same(t, resolver, net.DefaultResolver)
}

func TestPrivateTransportTripsTheWire(t *testing.T) {
	for range 2 {
		err := sim.Run(t, func(n *sim.Network) error { return get(n, &http.Client{Transport: new(http.Transport)}) })
		require.ErrorContains(t, err, "looked up a.invalid")
		assert.ErrorContains(t, err, "pass e.DialContext")
	}
}

func TestLeftoverGoroutineIsNamed(t *testing.T) {
	err := sim.Run(t, func(*sim.Network) error {
		go func() { <-make(chan int) }()
		return nil
	})
	require.ErrorIs(t, err, sim.ErrLeftover)
	assert.ErrorContains(t, err, "bubble_test.go:")
}

func TestDeadlockIsNamedAndSparesTheNextBubble(t *testing.T) {
	err := sim.Run(t, func(n *sim.Network) error {
		assert.NoError(t, get(n, http.DefaultClient)) // leaves a connection in the pool
		return <-make(chan error)
	})
	require.ErrorContains(t, err, "deadlock")
	assert.NoError(t, sim.Run(t, func(n *sim.Network) error { return get(n, http.DefaultClient) }))
}

func TestStallOnOutsideChannelIsNamed(t *testing.T) {
	outside := make(chan error)
	err := sim.Run(t, func(*sim.Network) error { return <-outside })
	require.ErrorContains(t, err, "made outside the round")
	assert.ErrorContains(t, err, "bubble_test.go:")
}
