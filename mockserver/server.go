package mockserver

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/goodput/goodput/internal/sim"
)

// A Server is a [Mock] that is listening.
type Server struct {
	*Mock
	// URL is the origin, such as http://127.0.0.1:41234.
	URL string
	// CertPEM is the certificate to trust under [Config.TLS].
	CertPEM []byte

	dialer  dialer
	client  *http.Client
	server  *http.Server
	cancel  context.CancelFunc
	serving sync.WaitGroup // the accept loop and each connection
}

type dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// Start serves a mock on a free loopback port until the test ends. An
// impossible Config fails the test.
func Start(t testing.TB, cfg Config) *Server {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("mockserver: %v", err)
	}
	return serveForTest(t, l, cfg)
}

// StartInMemory is [Start] without sockets, so that the clock of a
// testing/synctest bubble keeps running. Call it inside the bubble, and reach
// the server through [Server.Client] or [Server.DialContext].
func StartInMemory(t testing.TB, cfg Config) *Server {
	t.Helper()
	network, address := sim.NewNetwork(), "mock.invalid:80"
	if cfg.TLS {
		address = "mock.invalid:443"
	}
	t.Cleanup(network.Close)
	return serveForTest(t, network.Listen(address), cfg)
}

func serveForTest(t testing.TB, l net.Listener, cfg Config) *Server {
	t.Helper()
	s, err := Serve(l, cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// Serve serves a mock on l in the background. It closes l on an error, as
// [Server.Close] does otherwise. If l has a DialContext method, the server's
// client dials through it.
func Serve(l net.Listener, cfg Config) (s *Server, err error) {
	defer func() {
		if err != nil {
			l.Close()
		}
	}()
	m, err := newMock(cfg)
	if err != nil {
		return nil, err
	}
	address := l.Addr().String()
	s = &Server{Mock: m, URL: "http://" + strings.TrimSuffix(address, ":80"), dialer: new(net.Dialer)}
	if d, ok := l.(dialer); ok {
		s.dialer = d
	}
	s.server = &http.Server{Handler: m, ConnState: s.track, IdleTimeout: cfg.IdleTimeout, Protocols: new(http.Protocols)}
	s.server.Protocols.SetHTTP1(true)
	s.server.Protocols.SetHTTP2(cfg.HTTP2)
	s.server.Protocols.SetUnencryptedHTTP2(cfg.HTTP2)
	transport := &http.Transport{DialContext: s.DialContext, MaxIdleConnsPerHost: 1 << 16, Protocols: new(http.Protocols)}
	transport.Protocols.SetHTTP1(!cfg.HTTP2)
	transport.Protocols.SetHTTP2(cfg.HTTP2)
	transport.Protocols.SetUnencryptedHTTP2(cfg.HTTP2)
	s.client = &http.Client{Transport: transport}
	serve := s.server.Serve
	if cfg.TLS {
		cert, err := selfSigned(address)
		if err != nil {
			return nil, fmt.Errorf("mockserver: making a certificate: %w", err)
		}
		s.URL = "https://" + strings.TrimSuffix(address, ":443")
		s.CertPEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]})
		s.server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{cert}}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(s.CertPEM)
		serve = func(l net.Listener) error { return s.server.ServeTLS(l, "", "") }
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel, s.server.BaseContext = cancel, func(net.Listener) context.Context { return ctx }
	s.serving.Go(func() { _ = serve(l) }) // ends when l is closed
	return s, nil
}

func (s *Server) track(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.serving.Add(1)
		s.connections.Add(1)
		s.open.Add(1)
	case http.StateClosed, http.StateHijacked:
		s.open.Add(-1)
		s.serving.Done()
	}
}

// BaseURL is the URL with /v1, as OpenAI's SDKs want it.
func (s *Server) BaseURL() string { return s.URL + "/v1" }

// Client returns a client that reaches the server, trusts its certificate and
// speaks HTTP/2 if the server does.
func (s *Server) Client() *http.Client { return s.client }

// DialContext connects as [Server.Client] does, for code with a transport of its own.
func (s *Server) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return s.dialer.DialContext(ctx, network, address)
}

// Close cuts off every request, stalled ones too, and waits for the connections
// to end. The journal stays readable. The error is that of writing a recording.
func (s *Server) Close() error {
	s.closed.Store(true)
	s.server.Close()
	s.cancel()
	s.serving.Wait()
	s.client.CloseIdleConnections()
	if s.recorder != nil {
		return s.recorder.Err()
	}
	return nil
}

func selfSigned(address string) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "goodput mock"},
		// A bubble's clock starts in 2000.
		NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(100, 0, 0),
		IsCA: true, BasicConstraintsValid: true,
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	}
	if host, _, err := net.SplitHostPort(address); err == nil {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
