package shop

import (
	"context"
	"testing"
	"time"

	"github.com/goodput/goodput/benchtest"
)

func TestIdle(t *testing.T) {
	benchtest.Gate(t, benchtest.Client(func(*benchtest.Env) benchtest.CallFunc {
		return func(_ context.Context, c *benchtest.Call) error {
			for range 4 {
				c.Text("word")
			}
			return nil
		}
	}), workload())
}

func TestRetained(t *testing.T) {
	benchtest.Gate(t, simulated(), workload(), benchtest.Ignore("*"), benchtest.Tolerance("retained-B/req", 0.1))
}

func TestSizes(t *testing.T) {
	v := variant()
	benchtest.GateBenchmark(t, func(b *testing.B) {
		for _, size := range []struct {
			name string
			n    int
		}{{"small", 10}, {"large", 10_000}} {
			b.Run(size.name, func(b *testing.B) {
				switch v {
				case size.name + "-slower":
					size.n = 100
				case size.name + "-fails":
					b.Fatal("wrong result")
				case size.name + "-skips":
					b.Skip()
				}
				for b.Loop() {
					count(size.n)
				}
			})
		}
	})
}

var (
	numbers [100]uint64
	total   uint64
)

func add(n uint64) {
	sum := total + n
	total = sum
}

func byRange() {
	for _, n := range numbers {
		total += n
	}
}

func TestOperations(t *testing.T) {
	benchtest.GateBenchmark(t, func(b *testing.B) {
		run := func(name string, f func(*testing.B)) {
			b.Run(name, func(b *testing.B) {
				if name == "set-up" {
					count(100_000)
					b.ResetTimer()
				}
				for range b.N {
					f(b)
				}
			})
		}
		run("range", func(*testing.B) { byRange() })
		run("set-up", func(*testing.B) { byRange() })
		run("index", func(*testing.B) {
			for i := 0; i < len(numbers); i++ {
				total = total + numbers[i]
			}
		})
		run("helper", func(*testing.B) {
			for i := range numbers {
				n := numbers[i]
				add(n)
			}
		})
		run("goto", func(*testing.B) {
			i := 0
		again:
			total += numbers[i]
			if i++; i < len(numbers) {
				goto again
			}
		})
		run("paused", func(b *testing.B) {
			b.StopTimer()
			count(1000)
			b.StartTimer()
			byRange()
			time.Sleep(time.Millisecond) // so that few iterations are needed
		})
		run("ifs", func(*testing.B) {
			for _, n := range numbers {
				if n == 1 {
					total--
				} else if n == 2 {
					total--
				} else if n == 0 {
					total++
				}
			}
		})
		run("switch", func(*testing.B) {
			for _, n := range numbers {
				switch {
				case n == 1:
					total--
				case n == 2:
					total--
				case n == 0:
					total++
				}
			}
		})
		run("goroutine", func(*testing.B) {
			done := make(chan struct{})
			go func() {
				byRange()
				close(done)
			}()
			<-done
		})
	})
}
