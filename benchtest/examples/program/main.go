// Program is a gateway as it ships: flags, a configuration file, a transport and a
// server of its own, and a clean stop on a signal. Its tests gate and conform its main.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/signal"
	"time"
)

type config struct{ Listen, Upstream string }

func main() {
	path := flag.String("config", "gateway.json", "the configuration file")
	flag.Parse()
	if err := run(*path); err != nil {
		log.Fatal(err)
	}
}

func run(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var c config
	if err := json.Unmarshal(text, &c); err != nil {
		return err
	}
	upstream, err := url.Parse(c.Upstream)
	if err != nil {
		return err
	}
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 256, ResponseHeaderTimeout: time.Minute}
	// A WriteTimeout here would cut long streams, and fail the check "long-stream".
	server := &http.Server{Addr: c.Listen, Handler: proxy, ReadHeaderTimeout: 10 * time.Second}

	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err := <-failed:
		return err
	case <-interrupted.Done():
		return server.Shutdown(context.Background())
	}
}
