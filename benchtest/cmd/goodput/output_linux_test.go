package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/internal/report"
	"github.com/goodput/goodput/mockserver"
)

// TestLimitedProcess is the process that limited starts.
func TestLimitedProcess(t *testing.T) {
	size, line, ok := strings.Cut(os.Getenv("GOODPUT_TEST_LIMITED"), " ")
	if !ok {
		return
	}
	var limit syscall.Rlimit
	_, err := fmt.Sscan(size, &limit.Cur)
	require.NoError(t, err)
	limit.Max = limit.Cur
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	syscall.Exit(run(t.Context(), strings.Fields(line), os.Stdout, os.Stderr))
}

// limited prepares the command in a process whose files cannot grow past size bytes, as on a full disk.
func limited(t *testing.T, size int, line string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, self, "-test.run=^TestLimitedProcess$")
	cmd.Env = append(os.Environ(), fmt.Sprint("GOODPUT_TEST_LIMITED=", size, " ", line))
	return cmd
}

// outputFlags returns a command line for each flag that names a file, to which the file is appended.
func outputFlags(t *testing.T) []string {
	t.Chdir(t.TempDir())
	require.NoError(t, report.Save("reports", report.Gate{Test: "TestA", Baseline: "baselines/p/TestA.txt"}, nil))
	url := mockserver.Start(t, mockserver.Config{}).URL
	bench, predict := "bench --requests 1 --url "+url+"/v1/completions", "predict --n 1 --body {} --url "+url
	return []string{"report reports --out ", predict + " --out ", predict + " --rows ", predict + " --benchfmt ", bench + " --rows ", bench + " --benchfmt "}
}

func TestFailedWriteKeepsThePreviousFile(t *testing.T) {
	for _, line := range append(outputFlags(t), "mock --addr 127.0.0.1:0 --tls --cert-out ") {
		dir := t.TempDir()
		file := filepath.Join(dir, "kept")
		require.NoError(t, os.WriteFile(file, []byte("previous"), 0o600))
		output, err := limited(t, 20, line+file).CombinedOutput()
		assert.Error(t, err, line)
		assert.Contains(t, string(output), "writing "+file+": file too large")
		assert.Equal(t, "previous", textOf(t, file), line)
		left, _ := os.ReadDir(dir)
		assert.Len(t, left, 1, line)

		status, text := runWords(t, line+"/dev/full")
		assert.NotZero(t, status, line)
		assert.Contains(t, text, "no space left")
	}
}

func TestRunWithoutRequestsKeepsThePreviousRows(t *testing.T) {
	inTree(t, map[string]string{"rows": "previous"})
	status, _ := runWords(t, "predict --body {} --wait 0 --rows rows --url "+mockserver.Start(t, mockserver.Config{StartUp: time.Hour}).URL)
	assert.Equal(t, []any{1, "previous"}, []any{status, textOf(t, "rows")})
}

func TestOutputsFollowLinksAndPipes(t *testing.T) {
	const results = `</html>|"origin"|"samples"|# end of`
	for _, line := range outputFlags(t) {
		dir := t.TempDir()
		file, link, pipe := filepath.Join(dir, "file"), filepath.Join(dir, "link"), filepath.Join(dir, "pipe")
		require.NoError(t, os.Symlink("file", link))
		for range 2 { // first the link leads nowhere
			status, output := runWords(t, line+link)
			require.Zero(t, status, output)
			assert.Regexp(t, results, textOf(t, file))
			require.NoError(t, os.Truncate(file, 0))
			require.NoError(t, os.Chmod(file, 0o640))
		}
		runWords(t, line+file)
		info, err := os.Stat(file)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o640), info.Mode())

		require.NoError(t, syscall.Mkfifo(pipe, 0o600))
		piped := make(chan []byte)
		go func() {
			data, _ := os.ReadFile(pipe)
			piped <- data
		}()
		status, output := runWords(t, line+pipe)
		require.Zero(t, status, output)
		assert.Regexp(t, results, string(<-piped))

		for _, path := range []string{"/dev/stdout", "/dev/fd/3"} {
			redirected, err := os.Create(file)
			require.NoError(t, err)
			cmd := limited(t, 1<<30, line+path)
			if cmd.ExtraFiles = []*os.File{redirected}; path == "/dev/stdout" {
				cmd.Stdout = redirected
			}
			require.NoError(t, cmd.Run(), line)
			written, _ := io.ReadAll(io.NewSectionReader(redirected, 0, 1<<30))
			assert.Regexp(t, results, string(written), line+path)
			redirected.Close()
		}
	}
}

func TestRecorderOnAFullDiskThenKilled(t *testing.T) {
	t.Chdir(t.TempDir())
	up := mockserver.Start(t, mockserver.Config{Script: []mockserver.Reply{{Text: "first"}, {Text: strings.Repeat("long", 2000)}}})
	line := "mock --addr 127.0.0.1:0 --record take --upstream " + up.URL
	require.Error(t, limited(t, 5, line).Run())
	require.NoFileExists(t, "take")

	cmd := limited(t, 4000, line)
	pipe, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Start())
	printed := bufio.NewScanner(pipe)
	require.True(t, printed.Scan())
	_, first := askMockCommand(t, http.DefaultClient, printed.Text())
	askMockCommand(t, http.DefaultClient, printed.Text())
	require.True(t, printed.Scan())
	assert.Contains(t, printed.Text(), "file too large")
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())

	player, _ := startMockCommand(t, "--replay", "take")
	_, replayed := askMockCommand(t, http.DefaultClient, player)
	assert.Equal(t, first, replayed)
}
