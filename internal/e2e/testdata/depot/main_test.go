package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/mockserver"
)

var requests = func() int {
	if has("few") {
		return 1
	}
	return 8
}()

func freeAddress() string {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	return l.Addr().String()
}

func TestMain(m *testing.M) {
	if has("redis") {
		address := freeAddress()
		_, port, _ := net.SplitHostPort(address)
		redis := exec.Command("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--hz", "500")
		must(0, redis.Start())
		defer redis.Wait()
		defer redis.Process.Kill()
		os.Setenv("DEPOT_REDIS", address)
		// On a simulated clock, these seconds would pass before Redis is up.
		for end := time.Now().Add(20 * time.Second); askRedis() != nil; time.Sleep(5 * time.Millisecond) {
			if time.Now().After(end) {
				panic("Redis did not start")
			}
		}
	}
	if has("own-server") {
		prices := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(20 * time.Millisecond) }))
		defer prices.Close()
		os.Setenv("DEPOT_PRICES", prices.URL)
	}
	m.Run()
}

func depot(address string) benchtest.Target {
	return benchtest.Server(func(e *benchtest.Env) string {
		up := e.Mock(mockserver.Config{TTFT: 80 * time.Millisecond, TokenGap: 12 * time.Millisecond})
		dir := e.TempDir()
		fmt.Println("data in", dir)
		os.Args = []string{"depot", "-listen", address, "-upstream", up.URL, "-data", dir}
		go main()
		e.Cleanup(func() {
			switch {
			case has("stop"):
				must(0, must(os.FindProcess(os.Getpid())).Signal(syscall.SIGTERM))
				<-stopped
			case has("stuck-cleanup"):
				<-stopped
			case has("cleanup-panics"):
				panic("closed twice")
			}
		})
		return "http://" + address
	})
}

var (
	simulated = depot("localhost:8080")
	workload  = benchtest.Workload{Stream: true, Concurrency: 4, Requests: requests, MaxTokens: 4}
)

func TestGate(t *testing.T) { benchtest.Gate(t, simulated, workload, benchtest.Ignore("cpu-*")) }

func TestConform(t *testing.T) { benchtest.Conform(t, simulated, benchtest.LongestStream(time.Minute)) }

func TestWallClock(t *testing.T) { benchtest.Gate(t, depot(freeAddress()).WallClock(), workload) }

func TestRun(t *testing.T) { benchtest.Run(t, simulated, workload) }

func TestRunOnWallClock(t *testing.T) {
	target, w := depot(freeAddress()).WallClock(), workload
	if has("twice") {
		w.Concurrency, w.Sweep.Concurrency = 0, []int{1, 2}
	}
	if err := benchtest.Run(t, target, w).Err(); err != nil {
		t.Fatal(err)
	}
}

func BenchmarkDepot(b *testing.B) { benchtest.Bench(b, depot(freeAddress()), workload) }

func TestStuckCall(t *testing.T) {
	target := benchtest.Client(func(*benchtest.Env) benchtest.CallFunc {
		return func(context.Context, *benchtest.Call) error {
			r, _ := io.Pipe()
			_, err := r.Read(make([]byte, 1))
			return err
		}
	})
	if has("wall") {
		target = target.WallClock()
	}
	benchtest.Gate(t, target, benchtest.Workload{Requests: 100, Timeout: 100 * time.Millisecond})
}
