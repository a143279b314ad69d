// Depot is a user's program. Each word in variant.txt adds something that real gateways do.
package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

var (
	listen   = flag.String("listen", "", "")
	upstream = flag.String("upstream", "", "")
	data     = flag.String("data", "", "")

	ticks   = make(chan time.Time)
	stopped = make(chan struct{})
	mu      sync.Mutex
	racy    int
	// Another file may set this.
	sleepInC = func() {}
)

var variant = sync.OnceValue(func() []string {
	text, _ := os.ReadFile("variant.txt")
	return strings.Fields(string(text))
})

func has(word string) bool { return slices.Contains(variant(), word) }

func init() {
	if has("ticker") {
		ticker := time.NewTicker(7 * time.Millisecond)
		go func() {
			for tick := range ticker.C {
				select {
				case ticks <- tick:
				default:
				}
			}
		}()
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func main() {
	flag.Parse()
	switch {
	case has("fatal"):
		log.Fatal("no stock list")
	case has("exit"):
		fmt.Println("usage: depot")
		os.Exit(0)
	case has("return"):
		fmt.Println("nothing to do")
		return
	case has("wrong-port"):
		*listen = ":9"
	case has("worker"):
		go exec.Command("sleep", "100").Run()
	}
	runtime.GOMAXPROCS(4)
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(*upstream)))
	proxy.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 100}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := admit(); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		proxy.ServeHTTP(w, r)
	})}
	if has("write-timeout") {
		server.WriteTimeout = 30 * time.Second
	}
	interrupted, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	go server.Serve(keepAlive{must(net.Listen("tcp", *listen)).(*net.TCPListener)})
	<-interrupted.Done()
	server.Shutdown(context.Background())
	close(stopped)
}

// keepAlive needs the real types, as some frameworks' listeners do.
type keepAlive struct{ *net.TCPListener }

func (l keepAlive) Accept() (net.Conn, error) {
	c, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return c, c.SetKeepAlivePeriod(time.Minute)
}

func admit() error {
	if has("mutex") {
		mu.Lock()
		time.Sleep(time.Millisecond)
		mu.Unlock()
	}
	if has("ticker") {
		<-ticks
	}
	if has("year") && time.Now().UTC().Format(time.DateOnly) != "2000-01-01" {
		return fmt.Errorf("it is %v", time.Now())
	}
	if has("file") {
		f := must(os.CreateTemp(filepath.Clean(*data), ""))
		defer f.Close()
		must(f.WriteString("request"))
		must(0, f.Sync())
	}
	if has("cgo") {
		sleepInC()
	}
	if has("command") {
		must(exec.Command("sleep", "0.06").Output())
	}
	if has("race") {
		go func() { racy++ }()
		racy++
	}
	for start := time.Now(); has("spin") && time.Since(start) < time.Second; {
	}
	if has("redis") {
		if err := askRedis(); err != nil {
			return err
		}
	}
	for _, name := range []string{"DEPOT_STOCK", "DEPOT_PRICES"} {
		if origin := os.Getenv(name); origin != "" {
			resp, err := lookups.Get(origin)
			if err != nil {
				return err
			}
			defer resp.Body.Close()
			must(io.ReadAll(resp.Body))
		}
	}
	return nil
}

var lookups = &http.Client{Transport: new(http.Transport), Timeout: time.Second}

// askRedis has a reply that comes in two parts, the second a large one after a pause.
func askRedis() error {
	c, err := net.Dial("tcp", os.Getenv("DEPOT_REDIS"))
	if err != nil {
		return err
	}
	defer c.Close()
	c.SetDeadline(time.Now().Add(time.Second))
	fmt.Fprint(c, "INCR requests\r\nBLPOP nothing 0.001\r\nEVAL \"return string.rep('x', 300000)\" 0\r\n")
	replies := bufio.NewReader(c)
	for range 4 {
		if _, err := replies.ReadString('\n'); err != nil {
			return err
		}
	}
	return nil
}
