package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/goodput/goodput/internal/report"
	"github.com/goodput/goodput/internal/verdict"
)

func compareFlags(fs *flag.FlagSet) action {
	rules := verdict.Rules{Tolerances: map[string]float64{}, Limits: map[string]float64{}}
	fs.Func("tolerance", "`metric=fraction` by which a metric may be worse, such as sec/op=0.05 (repeatable)", metricFlag(rules.Tolerances))
	fs.Func("limit", "`metric=value`, the worst median allowed, such as p99-ttft-sec=0.2 (repeatable)", metricFlag(rules.Limits))
	fs.Func("ignore", "`metric` not to compare; * matches any text (repeatable)", func(pattern string) error {
		rules.Ignore = append(rules.Ignore, pattern)
		return nil
	})
	return func(_ context.Context, operands []string, stdout, _ io.Writer) error {
		if len(operands) != 2 {
			return misuse{errors.New("two files or folders are needed, OLD and NEW")}
		}
		matches, err := verdict.CompareFiles(operands[0], operands[1], rules)
		if err != nil {
			return misuse{err}
		}
		var texts []string
		count := map[verdict.Status]int{}
		for _, m := range matches {
			count[m.Verdict.Status]++
			texts = append(texts, report.Text(report.Gate{Test: m.Name, Verdict: m.Verdict, Explanations: verdict.Patterns(m.Verdict)}))
		}
		if _, err := io.WriteString(stdout, strings.Join(texts, "\n")); err != nil {
			return err
		}
		if n := count[verdict.Regressed]; n > 0 {
			return fmt.Errorf("%d of %d comparisons failed", n, len(matches))
		}
		if n := count[verdict.Inconclusive]; n > 0 {
			return misuse{fmt.Errorf("%d of %d comparisons had too little to judge by", n, len(matches))}
		}
		return nil
	}
}

func metricFlag(into map[string]float64) func(string) error {
	return func(arg string) error {
		name, number, _ := strings.Cut(arg, "=")
		v, err := strconv.ParseFloat(number, 64)
		if err != nil {
			return errors.New("it must be a metric, then =, then a number")
		}
		into[name] = v
		return nil
	}
}
