package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"path/filepath"

	"github.com/goodput/goodput/internal/report"
	"github.com/goodput/goodput/internal/report/page"
	"github.com/goodput/goodput/internal/textfile"
)

func reportFlags(fs *flag.FlagSet) action {
	out := fs.String("out", "", "the page's `file`, or - for standard output (default report.html in the first DIR)")
	return func(_ context.Context, dirs []string, stdout, _ io.Writer) error {
		gates, err := loadReports(dirs)
		if err != nil {
			return err
		}
		html, err := page.Render(gates)
		if err != nil {
			return err
		}
		switch *out {
		case "-":
			_, err = stdout.Write(html)
			return err
		case "":
			*out = filepath.Join(dirs[0], "report.html")
		}
		if err := textfile.Save(*out, html); err != nil {
			return misuse{err}
		}
		_, err = fmt.Fprintln(stdout, *out)
		return err
	}
}

func loadReports(dirs []string) ([]report.Gate, error) {
	if len(dirs) == 0 {
		return nil, misuse{errors.New("name a folder that GOODPUT_OUT pointed to")}
	}
	gates, err := report.Load(dirs...)
	if err != nil {
		return nil, misuse{err}
	}
	return gates, nil
}
