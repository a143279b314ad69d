// Trial measures how often gates catch the zoo's regressions and how often they
// fail harmless changes, beside plain benchstat on the same code.
//
//	go run ./internal/zoo/trial [-machine quiet,noisy,crowded] [-cases regexp] [-scale 0.1] [-foreign 386]
//
// It prints a Markdown table, and to standard error each gate that ended otherwise than it should.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/goodput/goodput/internal/usertest"
	"github.com/goodput/goodput/internal/zoo"
)

func main() {
	names := flag.String("machine", "quiet,noisy,crowded", "quiet; noisy: a neighbour loads every core in bursts, and two gates run at a time; crowded: steadily, and ten")
	pattern := flag.String("cases", "", "run only the cases whose names match")
	scale := flag.Float64("scale", 1, "multiplies the number of runs")
	plain := flag.Bool("benchstat", true, "also judge with plain benchstat")
	foreign := flag.String("foreign", "386", "the architecture that records foreign baselines; this machine must run it")
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, strings.Split(*names, ","), *pattern, *foreign, *scale, *plain)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, names []string, pattern, foreign string, scale float64, plain bool) error {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "goodput-trial")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	l, err := newLab(ctx, dir, foreign)
	if err != nil {
		return err
	}
	cases, err := l.cases()
	if err != nil {
		return err
	}
	fmt.Println("| Case | Machine | Gates | Failed | Inconclusive | Plain benchstat failed |\n|---|---|---|---|---|---|")
	for _, name := range names {
		m, known := machines[name]
		if !known {
			return fmt.Errorf("no machine is called %q", name)
		}
		for _, c := range cases {
			if !wanted.MatchString(c.name) || !m.suits(c) {
				continue
			}
			c.runs = int(math.Ceil(scale * float64(c.runs)))
			row, err := l.row(c, m, plain)
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			fmt.Printf("| %s | %s | %s |\n", c.name, name, row)
		}
		if wanted.MatchString(refactorings) {
			row, err := l.refactor(m)
			if err != nil {
				return fmt.Errorf("%s: %w", refactorings, err)
			}
			fmt.Printf("| %s | %s | %s |\n", refactorings, name, row)
		}
	}
	return nil
}

// A machine is the state in which a case meets the host.
type machine struct {
	gates     int // at a time
	neighbour bool
	burst     time.Duration // the neighbour's; 0 for steady load
}

var machines = map[string]machine{
	"quiet":   {gates: 1},
	"noisy":   {gates: 2, neighbour: true, burst: time.Second},
	"crowded": {gates: 10, neighbour: true},
}

// overloaded machines take their baselines from a quiet one, which is the worst case for false alarms.
func (m machine) overloaded() bool { return m.neighbour && m.burst == 0 }

func (m machine) suits(c trialCase) bool {
	return !m.overloaded() || (!c.worse || c.foreign) && !c.paired && c.gate != zoo.WallClock
}

func (l *lab) row(c trialCase, m machine, plain bool) (string, error) {
	noise, quiet := context.WithCancel(l.ctx)
	defer quiet()
	disturb := sync.OnceFunc(func() {
		if m.neighbour {
			usertest.Neighbour(noise, m.burst)
		}
	})
	if !m.overloaded() {
		disturb()
	}
	batches, err := l.batches(c)
	if err != nil {
		return "", err
	}
	disturb()
	failed, inconclusive, err := l.gates(c, batches, m.gates)
	flagged := ""
	if err == nil && plain && !c.paired && !m.overloaded() {
		var n int
		runs := min(max(c.runs/10, 2), c.runs)
		n, err = l.benchstats(c.variant, runs)
		flagged = fmt.Sprintf("%d of %d", n, runs)
	}
	return fmt.Sprintf("%d | %d | %d | %s", c.runs, failed, inconclusive, flagged), err
}
