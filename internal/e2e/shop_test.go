package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gotest.tools/v3/icmd"

	"github.com/goodput/goodput/internal/usertest"
)

// binary is the shop's compiled tests.
var binary string

func TestMain(m *testing.M) {
	usertest.KeepTempWithBinary()
	dir, err := os.MkdirTemp(os.Getenv("GOTMPDIR"), "shop")
	if err == nil {
		defer os.RemoveAll(dir)
		err = writeShop(dir)
	}
	if err == nil {
		binary = filepath.Join(dir, "shop.test.exe")
		_, err = usertest.Command(dir, "go", "test", "-c", "-vet=off", "-ldflags=-w", "-o", binary)
	}
	if err != nil {
		panic(fmt.Sprint("building the shop: ", err))
	}
	m.Run()
}

func writeShop(dir string) error {
	if err := os.CopyFS(dir, os.DirFS("testdata/shop")); err != nil {
		return err
	}
	return usertest.NewModule(dir, "example.com/shop")
}

// A shop is one checkout of the user's module.
type shop struct {
	t     *testing.T
	dir   string
	cache string
}

func newShop(t *testing.T) shop {
	t.Parallel()
	s := shop{t, t.TempDir(), t.TempDir()}
	require.NoError(t, writeShop(s.dir))
	return s
}

// in returns the same checkout for a subtest.
func (s shop) in(t *testing.T) shop { return shop{t, s.dir, s.cache} }

func (s shop) write(name, text string) {
	require.NoError(s.t, os.MkdirAll(filepath.Dir(filepath.Join(s.dir, name)), 0o700))
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s shop) read(name string) string {
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	require.NoError(s.t, err)
	return string(data)
}

func (s shop) change(variant string) { s.write("variant.txt", variant) }

// command takes leading NAME=value words as variables, as a shell does.
func (s shop) command(words ...string) icmd.Cmd {
	goCache, err := usertest.GoCache()
	require.NoError(s.t, err)
	env := []string{"XDG_CACHE_HOME=" + s.cache, "GOCACHE=" + goCache}
	for strings.Contains(words[0], "=") {
		env, words = append(env, words[0]), words[1:]
	}
	return icmd.Cmd{Command: words, Dir: s.dir, Env: usertest.Environ(env...), Timeout: usertest.TimeLeft(s.t)}
}

func (s shop) run(words ...string) *icmd.Result { return icmd.RunCmd(s.command(words...)) }

// test runs one of the shop's tests. Settings are flags or variables.
func (s shop) test(name string, settings ...string) *icmd.Result {
	words := []string{binary, "-test.v", "-test.run=^" + name + "$"}
	for _, setting := range settings {
		if strings.HasPrefix(setting, "-") {
			words = append(words, setting)
		} else {
			words = append([]string{setting}, words...)
		}
	}
	return s.run(words...)
}

func (s shop) record(name string, settings ...string) {
	s.t.Helper()
	s.test(name, append(settings, "GOODPUT_UPDATE=1")...).Assert(s.t, icmd.Expected{Out: "Recorded baselines/"})
}

// ends checks the exit status, and that the output matches each pattern.
func (s shop) ends(r *icmd.Result, status int, patterns ...string) {
	s.t.Helper()
	require.Equal(s.t, status, r.ExitCode, r.Combined())
	for _, pattern := range patterns {
		require.Regexp(s.t, pattern, r.Combined())
	}
}

func (s shop) passes(r *icmd.Result, patterns ...string) {
	s.t.Helper()
	s.ends(r, 0, patterns...)
}

func (s shop) fails(r *icmd.Result, patterns ...string) {
	s.t.Helper()
	s.ends(r, 1, patterns...)
}
