package baseline

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/textfile"
)

// ErrNewer is wrapped by the error for a baseline that a later version wrote.
var ErrNewer = errors.New("upgrade goodput")

// Read reads a baseline. If there is none, the error matches [io/fs.ErrNotExist].
// Unlike benchstat it skips nothing: any damage is an error.
func Read(path string) (*File, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

var conflictMarker = regexp.MustCompile(`(?m)^(<{7}|>{7}|\|{7}|={7})( |\r?$)`)

func readText(path string) (string, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return "", err
	}
	text := string(data)
	if at := conflictMarker.FindStringIndex(text); at != nil {
		return "", fmt.Errorf("%s:%d: holds merge-conflict markers; take one side whole, or record it again",
			path, 1+strings.Count(text[:at[0]], "\n"))
	}
	return text, nil
}

func parse(path, text string) (*File, error) {
	promised, err := checkFrame(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f := new(File)
	seen := map[string]bool{}
	for i, line := range strings.Split(text, "\n") {
		if err := f.readLine(strings.TrimRight(line, " \t\r"), seen); err != nil {
			return nil, fmt.Errorf("%s:%d: malformed line: %w", path, i+1, err)
		}
	}
	for _, key := range []string{"test", "clock", "method", "toolchain", "machine"} {
		if !seen[key] {
			return nil, fmt.Errorf("%s: the line \"# %s:\" is missing", path, key)
		}
	}

	var table Table
	results := 0
	_, err = scan(path, text, func(r *benchfmt.Result) error {
		name, err := url.PathUnescape(r.Name.String())
		row, ours := strings.CutPrefix(name, benchName(f.Test))
		if err != nil || !ours {
			return fmt.Errorf("%q is no result of %q", r.Name, f.Test)
		}
		values := metrics.Set{}
		for _, v := range r.Values {
			if v.OrigUnit != "" { // a server's timing key can look like a unit to benchfmt
				v.Value, v.Unit = v.OrigValue, v.OrigUnit
			}
			unit, err := url.PathUnescape(v.Unit)
			if _, twice := values[unit]; twice || err != nil {
				return fmt.Errorf("the unit %q is malformed or repeated", v.Unit)
			}
			values[unit] = v.Value
		}
		table.Add(row, Round{r.Iters, values})
		results++
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case results != promised:
		return nil, fmt.Errorf("%s: holds %d results, but its last line counts %d", path, results, promised)
	case results == 0:
		return nil, fmt.Errorf("%s: holds no results", path)
	}
	f.Rows = table.Rows
	return f, nil
}

// checkFrame checks the first and last lines, and returns the count of results in the last.
func checkFrame(text string) (results int, err error) {
	text = strings.TrimSpace(text)
	first, _, _ := strings.Cut(text, "\n")
	number, ours := strings.CutPrefix(strings.TrimSpace(first), header)
	switch v, err := strconv.Atoi(number); {
	case strings.HasPrefix(header, text):
		return 0, errors.New("is empty or cut short")
	case !ours || err != nil || v < 1:
		return 0, fmt.Errorf("is not a baseline: it does not start with \"%s%d\"", header, version)
	case v > version:
		return 0, fmt.Errorf("is in format %d, and this goodput reads up to format %d; %w", v, version, ErrNewer)
	}
	if _, err := fmt.Sscanf(text[strings.LastIndexByte(text, '\n')+1:], trailer, &results); err != nil {
		return 0, errors.New(`is cut short: its last line is not "# end of N results"`)
	}
	return results, nil
}

// readLine reads a comment line, and refuses a line that benchfmt would skip.
func (f *File) readLine(line string, seen map[string]bool) error {
	if !strings.HasPrefix(line, "#") {
		if line == "" || strings.HasPrefix(line, "Unit ") || strings.HasPrefix(line, "Benchmark") && strings.ContainsAny(line, " \t") {
			return nil
		}
		return fmt.Errorf("%.40q is no result, unit or comment", line)
	}
	key, rest, _ := strings.Cut(strings.TrimPrefix(line, "# "), ":")
	var (
		s           = &f.Setup
		name, value string
		site        Site
		err         error
	)
	switch key {
	case "test":
		err = fields(rest, text(&f.Test))
	case "clock":
		err = fields(rest, text(&value))
		if s.Wall = value == clocks[true]; err == nil && value != clocks[s.Wall] {
			err = fmt.Errorf("no clock is called %q", value)
		}
	case "testbed":
		err = fields(rest, text(&s.Testbed))
	case "build":
		err = fields(rest, text(&value))
		s.Special = value == "special"
	case "method":
		err = fields(rest, integer(&s.Method))
	case "toolchain":
		err = fields(rest, text(&s.Go), text(&s.OS), text(&s.Arch))
	case "machine":
		err = fields(rest, text(&s.CPU), integer(&s.Cores))
	case "setting":
		err = fields(rest, text(&name), text(&value))
		if f.Settings == nil {
			f.Settings = map[string]string{}
		}
		f.Settings[name] = value
		key += " " + word(name)
	case "site":
		err = fields(rest, text(&site.Func), number(&site.Allocs), number(&site.Bytes))
		f.Sites = append(f.Sites, site)
		return err
	case "work":
		var w WorkSite
		err = fields(rest, text(&w.Row), text(&w.Func), text(&w.Callee), number(&w.Work))
		f.Work = append(f.Work, w)
		return err
	default:
		return nil
	}
	if seen[key] {
		return fmt.Errorf("%s is given twice", key)
	}
	seen[key] = true
	return err
}

// A field stores one word of a comment line.
type field func(string) error

func text(p *string) field { return func(s string) error { *p = s; return nil } }

func integer(p *int) field {
	return func(s string) (err error) { *p, err = strconv.Atoi(s); return err }
}

func number(p *float64) field {
	return func(s string) (err error) {
		if *p, err = strconv.ParseFloat(s, 64); err != nil || !Finite(*p) {
			return fmt.Errorf("%q is not a finite number", s)
		}
		return nil
	}
}

var wordPattern = regexp.MustCompile(`"(\\.|[^"\\])*"|\S+`)

func fields(line string, into ...field) error {
	words := wordPattern.FindAllString(line, -1)
	if len(words) != len(into) {
		return fmt.Errorf("%d fields where %d belong", len(words), len(into))
	}
	for i, w := range words {
		if w[0] == '"' {
			var err error
			if w, err = strconv.Unquote(w); err != nil {
				return fmt.Errorf("bad quoting in %.40q", words[i])
			}
		}
		if err := into[i](w); err != nil {
			return err
		}
	}
	return nil
}

// scan visits each result. What benchstat would warn about and skip, or hang on, is an error.
func scan(path, text string, visit func(*benchfmt.Result) error) (benchfmt.UnitMetadataMap, error) {
	r := benchfmt.NewReader(strings.NewReader(text), path)
	for r.Scan() {
		var err error
		switch record := r.Result().(type) {
		case *benchfmt.SyntaxError:
			err = errors.New("malformed line: " + record.Msg)
		case *benchfmt.Result:
			if i := slices.IndexFunc(record.Values, func(v benchfmt.Value) bool { return !Finite(v.Value) }); i >= 0 {
				err = fmt.Errorf("%s is %v, not a finite number", word(record.Values[i].Unit), record.Values[i].Value)
			} else {
				err = visit(record)
			}
		}
		if err != nil {
			_, line := r.Result().Pos()
			return nil, fmt.Errorf("%s:%d: %w", path, line, err)
		}
	}
	return r.Units(), r.Err()
}
