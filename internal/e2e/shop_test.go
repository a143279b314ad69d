package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"gotest.tools/v3/icmd"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/metrics"
	"github.com/goodput/goodput/internal/usertest"
)

// home holds what the tests share: compiled projects, and the user's cache folder.
var home string

func TestMain(m *testing.M) {
	usertest.KeepTempWithBinary()
	var err error
	if home, err = os.MkdirTemp(os.Getenv("GOTMPDIR"), "e2e"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	m.Run()
}

// A project is a user's module in testdata.
type project struct {
	name   string
	binary func() (string, error) // its compiled tests
}

var shopProject = newProject("shop")

func newProject(name string) project {
	p := project{name: name}
	p.binary = sync.OnceValues(func() (string, error) {
		dir := filepath.Join(home, name)
		binary := filepath.Join(dir, name+".test.exe")
		err := p.write(dir)
		if err == nil {
			_, err = usertest.Command(dir, "go", "test", "-c", "-vet=off", "-ldflags=-w", "-o", binary)
		}
		return binary, err
	})
	return p
}

func (p project) write(dir string) error {
	if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata", p.name))); err != nil {
		return err
	}
	return usertest.NewModule(dir, "example.com/"+p.name)
}

// A shop is one checkout of a user's module.
type shop struct {
	t      *testing.T
	dir    string
	binary string
}

func (p project) checkOut(t *testing.T) shop {
	t.Parallel()
	return p.at(t, t.TempDir())
}

func (p project) at(t *testing.T, dir string) shop {
	binary, err := p.binary()
	require.NoError(t, err)
	require.NoError(t, p.write(dir))
	return shop{t, dir, binary}
}

func newShop(t *testing.T) shop { return shopProject.checkOut(t) }

// in returns the same checkout for a subtest.
func (s shop) in(t *testing.T) shop { return shop{t, s.dir, s.binary} }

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
	env := []string{"XDG_CACHE_HOME=" + home, "GOCACHE=" + goCache}
	for strings.Contains(words[0], "=") {
		env, words = append(env, words[0]), words[1:]
	}
	return icmd.Cmd{Command: words, Dir: s.dir, Env: usertest.Environ(env...), Timeout: usertest.TimeLeft(s.t)}
}

func (s shop) run(words ...string) *icmd.Result { return icmd.RunCmd(s.command(words...)) }

// test runs one of the shop's tests. Settings are flags or variables.
func (s shop) test(name string, settings ...string) *icmd.Result {
	words := []string{s.binary, "-test.v", "-test.run=^" + name + "$"}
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

// times returns the figures of a baseline file that are exact on the simulated clock.
func (s shop) times(path string) (all []float64) {
	f, err := baseline.Read(filepath.Join(s.dir, path))
	require.NoError(s.t, err)
	for _, name := range baseline.Metrics(f.Rows...) {
		if def, _ := metrics.Lookup(name); def.Family == metrics.Timed {
			all = append(all, f.Rows[0].Samples(name)...)
		}
	}
	require.NotEmpty(s.t, all)
	return all
}
