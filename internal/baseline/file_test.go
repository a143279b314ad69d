package baseline_test

import (
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/textfile"
	"github.com/goodput/goodput/internal/usertest"
)

func init() { usertest.KeepTempWithBinary() }

// format1 is never regenerated: users have committed files like it.
const format1 = "testdata/format1.txt"

func example() *baseline.File {
	return &baseline.File{
		Test: "TestStreaming",
		Setup: baseline.Setup{
			Go: "go1.26.8", OS: "linux", Arch: "amd64", CPU: "Example CPU @ 2.00GHz",
			Cores: 2, Testbed: "CI runner", Method: 1, Wall: true,
		},
		Settings: map[string]string{"Stream": "true", "Model": "a \"b\"\nc"},
		Sites:    []baseline.Site{{Func: "example.com/gateway.(*Proxy).relay", Allocs: 64.5, Bytes: 2048}},
		Rows: []baseline.Row{
			{Name: "/concurrency=8", Rounds: []baseline.Round{
				{Requests: 200, Values: metrics.Set{"p50-ttft-sec": 0.08000000100000002, "req/s": 19.25}},
				{Requests: 199, Values: metrics.Set{"p50-ttft-sec": 0.081, "req/s": 19}},
			}},
			{Name: "/kind=long one", Rounds: []baseline.Round{{Requests: 20, Values: metrics.Set{"p50-server-queue time-sec": 1e-9}}}},
		},
	}
}

func exampleText(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile(format1)
	require.NoError(t, err)
	return strings.ReplaceAll(string(data), "\r", "")
}

func readText(t testing.TB, dir, text string) (*baseline.File, error) {
	t.Helper()
	path := filepath.Join(dir, "TestStreaming.txt")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return baseline.Read(path)
}

func TestFormat1(t *testing.T) {
	got, err := baseline.Read(format1)
	require.NoError(t, err)
	assert.Equal(t, example(), got)

	written, err := baseline.Format(example())
	require.NoError(t, err)
	assert.Equal(t, exampleText(t), string(written))
}

func TestReadsAsPeopleSaveIt(t *testing.T) {
	text := exampleText(t)
	for name, variant := range map[string]string{
		"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
		"BOM":              "\uFEFF" + text,
		"blank lines":      "\n" + strings.ReplaceAll(text, "\n", "\n\n"),
		"trailing blanks":  strings.ReplaceAll(text, "\n", " \t\n"),
		"no final newline": strings.TrimSpace(text),
		"a comment":        strings.Replace(text, "Unit", "# slower since the audit log\nUnit", 1),
	} {
		got, err := readText(t, t.TempDir(), variant)
		require.NoError(t, err, name)
		assert.Equal(t, example(), got, name)
	}
}

func TestDamageIsNamed(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"format 1", "format 2", "is in format 2"},
		{"# goodput baseline, format 1\n", "", "is not a baseline"},
		{"Unit req/s", "<<<<<<< HEAD\nUnit req/s", ":13: holds merge-conflict markers"},
		{"Unit req/s", "=======\r\nUnit req/s", "merge-conflict"},
		{"19.25", "NaN", ":15: req/s is NaN"},
		{"19.25", "+Inf", "not a finite number"},
		{"19.25", "19,25", ":15: malformed line"},
		{"19 req/s", "19", "missing units"},
		{"19 req/s", "19 req/s 20 req/s", "repeated"},
		{"BenchmarkStreaming/kind", "enchmarkStreaming/kind", ":17: malformed line"},
		{"BenchmarkStreaming/kind", "BenchmarkOther/kind", "is no result of"},
		{"BenchmarkStreaming/kind", "#BenchmarkStreaming/kind", "holds 2 results"},
		{"Unit req/s", "cpu: other\nUnit req/s", "malformed line"},
		{"# clock: wall\n", "", `"# clock:" is missing`},
		{"clock: wall", "clock: sundial", "no clock"},
		{"Stream true", "Stream true\n# setting: Stream false", "given twice"},
		{"Stream true", "Stream", "1 fields where 2"},
		{"64.5", "NaN", "not a finite number"},
		{`"CI runner"`, `"CI`, "bad quoting"},
	} {
		_, err := readText(t, t.TempDir(), strings.Replace(exampleText(t), c.from, c.to, 1))
		assert.ErrorContains(t, err, c.want)
		assert.ErrorContains(t, err, "TestStreaming.txt")
	}
	_, err := baseline.Read(filepath.Join(t.TempDir(), "none.txt"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestCutAtAnyByte(t *testing.T) {
	text, dir := strings.TrimSpace(exampleText(t)), t.TempDir()
	for n := range len(text) {
		_, err := readText(t, dir, text[:n])
		require.ErrorContains(t, err, "cut short", "after %d bytes", n)
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add("TestA/b c", "x\n# clock: wall", math.Pi)
	f.Add("Test", "queue-ns", 1/3e9)
	f.Add("100%\u00a0\u2028", "\xff\"\\ MB ", 0.0)
	f.Add("<<<<<<< ", "", 1e300)
	f.Fuzz(func(t *testing.T, test, text string, v float64) {
		if !baseline.Finite(v) || len(test)+len(text) > 4000 {
			t.Skip()
		}
		want := &baseline.File{
			Test: test, Setup: baseline.Setup{CPU: text}, Settings: map[string]string{text: test},
			Sites: []baseline.Site{{Func: text, Allocs: v}},
			Rows:  []baseline.Row{{Name: "/kind=" + text, Rounds: []baseline.Round{{Values: metrics.Set{"p50-server-" + text + "-sec": v}}}}},
		}
		data, err := baseline.Format(want)
		require.NoError(t, err)
		got, err := readText(t, t.TempDir(), string(data))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	})
}

func TestRefusedWriteKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "folder", "TestStreaming.txt")
	require.NoError(t, baseline.Write(path, example()))
	bad := example()
	bad.Rows[0].Rounds[0].Values["req/s"] = math.NaN()
	require.ErrorContains(t, baseline.Write(path, bad), "req/s is NaN")
	require.ErrorContains(t, baseline.Write(path, &baseline.File{}), "no results")
	got, err := baseline.Read(path)
	require.NoError(t, err)
	assert.Equal(t, example(), got)
}

// What a reader can see at some instant is also what a kill at that instant leaves.
func TestWholeAtEveryInstant(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "TestStreaming.txt")
	require.NoError(t, baseline.Write(path, example()))
	var writers sync.WaitGroup
	for i := range 4 {
		data := []byte(strings.Replace(exampleText(t), "Unit", strings.Repeat("# padding\n", 1000*i)+"Unit", 1))
		writers.Go(func() {
			for range 10 {
				assert.NoError(t, textfile.Replace(path, data))
				_, err := baseline.Read(path)
				assert.NoError(t, err)
			}
		})
	}
	writers.Wait()

	leftover, hourAgo := filepath.Join(dir, ".goodput-1.tmp"), time.Now().Add(-time.Hour)
	require.NoError(t, os.WriteFile(leftover, []byte("# goodput base"), 0o600))
	require.NoError(t, os.Chtimes(leftover, hourAgo, hourAgo))
	require.NoError(t, baseline.Write(path, example()))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestDiffSettings(t *testing.T) {
	assert.Equal(t,
		[]string{"A was 1 and is now 2", "B was true and is now not set", `D was not set and is now "x\ny"`},
		baseline.DiffSettings(map[string]string{"A": "1", "B": "true", "C": "3"}, map[string]string{"A": "2", "C": "3", "D": "x\ny"}))
}
