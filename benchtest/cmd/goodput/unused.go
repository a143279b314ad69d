package main

import (
	"context"
	"flag"
	"fmt"
	"io"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/report"
)

func unusedFlags(*flag.FlagSet) action {
	return func(_ context.Context, dirs []string, stdout, _ io.Writer) error {
		gates, err := loadReports(dirs)
		if err != nil {
			return err
		}
		var used []string
		for _, g := range gates {
			used = append(used, g.Baseline)
		}
		unused, err := baseline.Unused(".", used)
		if err != nil {
			return misuse{err}
		}
		for _, file := range unused {
			if _, err := fmt.Fprintln(stdout, report.Printable(file)); err != nil {
				return err
			}
		}
		return nil
	}
}
