package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/report"
	"github.com/goodput/goodput/mockserver"
)

// inTree makes the files in a new working directory.
func inTree(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func runWords(t *testing.T, line string) (status int, output string) {
	var b strings.Builder
	return run(t.Context(), strings.Fields(line), &b, &b), b.String()
}

func tenTimes(line string) string { return strings.Repeat("Benchmark"+line+"\n", 10) }

func recordedGate(t *testing.T, ttft float64, settings map[string]string, testbed string) string {
	t.Helper()
	f := &baseline.File{Test: "TestA", Settings: settings, Rows: []baseline.Row{{}}, Setup: baseline.Setup{Testbed: testbed, Wall: testbed != ""}}
	for range 10 {
		f.Rows[0].Rounds = append(f.Rows[0].Rounds, baseline.Round{Requests: 1, Values: metrics.Set{"p50-ttft-sec": ttft}})
	}
	data, err := baseline.Format(f)
	require.NoError(t, err)
	return string(data)
}

func TestCompareFiles(t *testing.T) {
	fast, slow := tenTimes("A-8 1 100 ns/op"), tenTimes("A-8 1 120 ns/op")
	gate := recordedGate(t, 1, nil, "")
	for name, c := range map[string]struct {
		old, now, flags string
		status          int
		want            string
	}{
		"same":             {fast, "goos: linux\n" + fast + "PASS\nok\n", "", 0, "new: pass"},
		"slower":           {fast, slow, "", 1, "+20.00%"},
		"faster":           {slow, fast, "", 0, "improved"},
		"saved on Windows": {"\uFEFF" + strings.ReplaceAll(fast, "\n", "\r\n"), slow, "", 1, "n=10)"},
		"other machine":    {"cpu: one\n" + fast, "cpu: two\n" + tenTimes("A-2 1 120 ns/op"), "", 1, "different machines"},
		"one core":         {tenTimes("A/size-10 1 100 ns/op"), tenTimes("A/size-10-8 1 120 ns/op"), "", 1, "A/size-10 sec/op"},
		"several -cpu":     {fast + tenTimes("A-2 1 500 ns/op"), slow + tenTimes("A-2 1 500 ns/op"), "", 1, "A-8 sec/op"},
		"two packages":     {"pkg: p\n" + fast + "pkg: q\n" + slow, "pkg: p\n" + slow + "pkg: q\n" + fast, "", 1, "p.A-8 sec/op"},
		"trailing spaces":  {"pkg: p \n" + fast + "pkg: q \n" + fast, "pkg: p\n" + fast + "pkg: q\n" + fast, "", 0, "new: pass"},
		"first allocation": {tenTimes("A 1 0 allocs/op"), tenTimes("A 1 1 allocs/op"), "", 1, "from 0"},
		"zero time":        {tenTimes("A 1 0 ns/op"), tenTimes("A 1 5 ns/op"), "", 1, "from 0"},
		"lower MB/s":       {tenTimes("A 1 100 MB/s"), tenTimes("A 1 50 MB/s"), "", 1, "-50.00%"},
		"declared unit":    {"Unit hits better=higher\n" + tenTimes("A 1 9 hits"), tenTimes("A 1 5 hits"), "", 1, "A hits"},
		"unknown unit":     {tenTimes("A 1 9 hits"), tenTimes("A 1 5 hits"), "", 2, "better=lower"},
		"missing":          {fast + tenTimes("B-8 1 1 ns/op"), fast, "", 1, "missing from this run: B-8"},
		"nothing shared":   {fast, tenTimes("B-8 1 100 ns/op"), "", 2, "in common"},
		"one round":        {"BenchmarkA 1 1 ns/op", "BenchmarkA 1 9 ns/op", "", 2, "5 on each side are needed"},
		"empty":            {fast, "PASS\n", "", 2, "new holds no results"},
		"log line":         {fast, "BenchmarkA-8 \t12:00:01 seeded\n 1 100 ns/op\n" + fast, "", 0, `no result, at new:1: "BenchmarkA-8 12:00:01 seeded"`},
		"log line, slower": {fast + "Unit tests passed\n", slow, "", 1, "no result, at old:11"},
		"many log lines":   {fast, fast + tenTimes("ing now"), "", 0, "and 7 more"},
		"long log line":    {fast, strings.Repeat("x", 1<<17) + "\n=======\n" + slow, "", 1, "+20.00%"},
		"only log lines":   {fast, tenTimes("A-8 seeded"), "", 2, "no result, at new:1"},
		"merge conflict":   {fast, "<<<<<<< a\n" + fast + "=======\n" + slow + ">>>>>>> b\n", "", 2, "new:1: holds merge-conflict"},
		"log line in gate": {gate, strings.Replace(gate, "BenchmarkA ", "BenchmarkA seeded ", 1), "", 2, "malformed line"},
		"NaN":              {fast, tenTimes("A-8 1 NaN ns/op"), "", 2, "not a finite number"},
		"tolerance":        {fast, slow, "-tolerance sec/op=0.3", 0, "30% on request"},
		"limit":            {fast, fast, "--limit sec/op=9e-8", 1, "past its limit"},
		"bad metric":       {fast, fast, "-ignore speed", 2, "no metric is called"},
		"bad flag":         {fast, fast, "-limit sec/op", 2, "then a number"},
		"three operands":   {fast, fast, "third", 2, "OLD and NEW"},
		"gate":             {gate, recordedGate(t, 1.02, nil, ""), "", 1, "worse in 10 of 10 rounds"},
		"other workload":   {gate, recordedGate(t, 1, map[string]string{"Stream": "true"}, ""), "", 1, "Stream was not set"},
		"other clock":      {gate, recordedGate(t, 1, nil, "ci"), "", 1, "wall clock"},
		"cut gate":         {gate, gate[:len(gate)-30], "", 2, "cut short"},
	} {
		t.Run(name, func(t *testing.T) {
			inTree(t, map[string]string{"old": c.old, "new": c.now})
			status, output := runWords(t, "compare old new "+c.flags)
			assert.Equal(t, c.status, status, output)
			assert.Contains(t, output, c.want)
		})
	}
}

func TestCompareRefusesAnotherWorkloadOrModel(t *testing.T) {
	t.Chdir(t.TempDir())
	// Only counts are compared, which do not depend on the machine.
	const compare = "compare old new --ignore *sec --ignore */s --ignore good-share"
	measure := func(file, line string, cfg mockserver.Config) {
		words := strings.Fields(line)
		url := mockserver.Start(t, cfg).URL
		status, output := runWords(t, fmt.Sprint(words[0], " --rounds 5 --benchfmt ", file, " --url ", url, strings.Join(words[1:], " ")))
		require.Zero(t, status, output)
		assert.NotRegexp(t, `hush|://|(?m)^[a-z][^ ]*: `, textOf(t, file), "no key, no URL, and no line by which benchstat splits")
	}
	const (
		chat      = "bench /v1/chat/completions?key=hush --requests 1 --concurrency 1"
		benchInfo = "bench /predict --requests 1 --concurrency 1"
		predict   = "predict / --n 1 --warmup 0 --body {}"
	)
	serving := func(model string) mockserver.Config { return mockserver.Config{Models: []string{model}} }
	for _, c := range []struct {
		old, now string
		was, is  mockserver.Config
		want     string // empty if they compare
	}{
		{old: chat, now: chat + " --model mock --header X-Key:hush"},
		{old: predict, now: predict},
		{old: chat, now: chat + " --max-tokens 8", want: "Workload.MaxTokens was 64 and is now 8"},
		{old: chat, now: chat + " --concurrency 2", want: "Workload.Sweep.Concurrency was [1] and is now [2]"},
		{old: chat, now: chat + ` --extra {"api_key":"hush"}`, want: "Workload.Extra was not set"},
		{chat, chat, serving("big"), serving("small"), "Workload.Model was big and is now small"},
		{chat, chat, serving("s3://models/a"), serving("b-hush"), "Workload.Model was sha256:"},
		{benchInfo, benchInfo, serving("big"), serving("small"), "Server.Model was big and is now small"},
		{predict, predict, serving("big"), serving("small"), "Server.Model was big and is now small"},
		{old: predict, now: predict, is: mockserver.Config{Version: "v2"}, want: "Server.Version was v1 and is now v2"},
		{old: predict, now: predict + " --body [1]", want: "Workload.Body was sha256:"},
	} {
		measure("old", c.old, c.was)
		measure("new", c.now, c.is)
		status, output := runWords(t, compare)
		if c.want == "" {
			assert.Zero(t, status, output)
			continue
		}
		assert.Equal(t, 1, status, output)
		assert.Contains(t, output, "the workloads differ: "+c.want)
		assert.NotContains(t, output, "improved")
	}

	// The first release wrote the same file without settings.
	older := regexp.MustCompile(`# setting: .*\n`).ReplaceAllString(textOf(t, "new"), "")
	require.NoError(t, os.WriteFile("old", []byte(older), 0o600))
	status, output := runWords(t, compare)
	assert.Zero(t, status, output)
	assert.Contains(t, output, "lists no settings")
}

func TestCompareFolders(t *testing.T) {
	inTree(t, map[string]string{
		"old/p/TestA.txt": recordedGate(t, 1, nil, ""), "old/p/TestA@ci.txt": recordedGate(t, 1, nil, "ci"), "old/p/TestA@mac.txt": recordedGate(t, 0.1, nil, "mac"),
		"same/p/TestA.txt": recordedGate(t, 1, nil, ""), "same/p/TestA@ci.txt": recordedGate(t, 1, nil, "ci"), "same/p/TestA.md": "Benchmark notes",
		"same/q/TestA@ci.txt": recordedGate(t, 1, nil, "ci"),
		"part/p/TestA.txt":    recordedGate(t, 1, nil, ""),
		"moved/p/TestA.txt":   recordedGate(t, 1, nil, ""), "moved/p/TestA@gpu.txt": recordedGate(t, 2, nil, "gpu"),
		"monday/1.txt": tenTimes("A 1 100 ns/op"), "friday/2.txt": tenTimes("A 1 200 ns/op"),
	})
	for _, c := range []struct {
		operands string
		status   int
		want     string
	}{
		{"old same", 0, "q/TestA@ci.txt: not judged"},
		{"old part", 1, "p/TestA@ci.txt: failed"},
		{"old moved", 1, "p/TestA@gpu.txt: regressed"},
		{"old part/p/TestA.txt", 0, "p/TestA.txt: pass"},
		{"monday friday", 1, "+100.00%"},
		{"monday/1.txt friday", 1, "+100.00%"},
		{"old friday", 2, "in common"},
		{"old nowhere", 2, "nowhere"},
	} {
		status, output := runWords(t, "compare "+c.operands)
		assert.Equal(t, c.status, status, "%s\n%s", c.operands, output)
		assert.Contains(t, output, c.want, c.operands)
	}
}

func TestReportAndUnused(t *testing.T) {
	files := map[string]string{"go.mod": "module m\n", "p/p.go": "", "empty/notes.txt": "", "baselines/README.md": ""}
	for _, name := range []string{"TestA", "TestB@ci", "TestB@mac", "TestB", "TestGone@ci"} {
		files["baselines/p/"+name+".txt"] = ""
	}
	inTree(t, files)
	require.NoError(t, report.Save("one", report.Gate{Test: "TestA", Baseline: "baselines/p/TestA.txt"}, nil))
	require.NoError(t, report.Save("two", report.Gate{Test: "TestB", Baseline: "baselines/p/TestB@gpu.txt"}, nil))

	status, output := runWords(t, "report one two")
	require.Zero(t, status, output)
	html, err := os.ReadFile(strings.TrimSpace(output))
	require.NoError(t, err)
	assert.Regexp(t, `(?s)TestA.*TestB`, string(html))
	_, output = runWords(t, "report one two -out -")
	assert.Equal(t, string(html), output)

	for _, line := range []string{"report", "unused", "report nowhere", "unused one empty", "report one -out go.mod/page.html"} {
		status, output = runWords(t, line)
		assert.Equal(t, 2, status, "%s\n%s", line, output)
	}

	t.Chdir("p")
	status, output = runWords(t, "unused ../one ../two")
	assert.Zero(t, status)
	assert.Equal(t, filepath.FromSlash("../baselines/p/TestB.txt\n../baselines/p/TestGone@ci.txt\n"), output)
}
