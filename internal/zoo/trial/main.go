// Trial measures how often gates catch the zoo's regressions and how often they
// fail harmless changes, beside plain benchstat on the same code.
//
//	go run ./internal/zoo/trial [-machine quiet,noisy] [-cases regexp] [-scale 0.1]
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
	"time"

	"github.com/goodput/goodput/internal/usertest"
)

func main() {
	machines := flag.String("machine", "quiet,noisy", "quiet, or noisy: a neighbour loads every core in bursts, and two gates run at a time")
	pattern := flag.String("cases", "", "run only the cases whose names match")
	scale := flag.Float64("scale", 1, "multiplies the number of runs; a quiet machine gets a tenth of them")
	plain := flag.Bool("benchstat", true, "also judge with plain benchstat")
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, strings.Split(*machines, ","), *pattern, *scale, *plain)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, machines []string, pattern string, scale float64, plain bool) error {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "goodput-trial")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	l, err := newLab(ctx, dir)
	if err != nil {
		return err
	}
	fmt.Println("| Case | Machine | Gates | Failed | Inconclusive | Plain benchstat failed |\n|---|---|---|---|---|---|")
	for _, machine := range machines {
		noise, quiet := context.WithCancel(ctx)
		defer quiet()
		share := scale / 10
		if machine == "noisy" {
			usertest.Neighbour(noise, time.Second)
			share = scale
		} else if machine != "quiet" {
			return fmt.Errorf("no machine is called %q", machine)
		}
		cases, err := l.cases()
		if err != nil {
			return err
		}
		for _, c := range cases {
			if !wanted.MatchString(c.name) {
				continue
			}
			c.runs = int(math.Ceil(share * float64(c.runs)))
			if err := l.report(c, machine, plain); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
		quiet()
	}
	return nil
}

func (l *lab) report(c trialCase, machine string, plain bool) error {
	failed, inconclusive, err := l.gates(c, map[string]int{"quiet": 1, "noisy": 2}[machine])
	if err != nil {
		return err
	}
	flagged := ""
	if plain && !c.paired {
		runs := min(max(c.runs/10, 2), c.runs)
		n, err := l.benchstats(c.variant, runs)
		if err != nil {
			return err
		}
		flagged = fmt.Sprintf("%d of %d", n, runs)
	}
	fmt.Printf("| %s | %s | %d | %d | %d | %s |\n", c.name, machine, c.runs, failed, inconclusive, flagged)
	return nil
}
