package build

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// A toolchain is a go command, by what "go env" says of it.
type toolchain struct{ GOROOT, GOVERSION, GOFLAGS, GOHOSTOS, GOHOSTARCH string }

// findGo returns the toolchain that the go command chooses in dir, if that is the one of the running binary.
func findGo(ctx context.Context, dir string) (t toolchain, err error) {
	if _, err := exec.LookPath("go"); err != nil {
		return t, errors.New("there is no go command on PATH")
	}
	text, err := command(ctx, dir, nil, "go", "env", "-json", "GOROOT", "GOVERSION", "GOFLAGS", "GOHOSTOS", "GOHOSTARCH")
	if err == nil {
		err = json.Unmarshal([]byte(text), &t)
	}
	release := regexp.MustCompile(`go[\d.]+\w*`).FindString // experiments follow it
	if err == nil && release(t.GOVERSION) != release(runtime.Version()) {
		err = fmt.Errorf("the go command is %s, and this test was built with %s", t.GOVERSION, runtime.Version())
	}
	return t, err
}

func (t toolchain) path() string { return filepath.Join(t.GOROOT, "bin", "go") }

var goFlag = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)

func (t toolchain) flagsWithoutCoverage() string {
	flags := slices.DeleteFunc(goFlag.FindAllString(t.GOFLAGS, -1), func(f string) bool { return strings.HasPrefix(strings.TrimLeft(f, `-'"`), "cover") })
	return strings.Join(append(flags, "-cover=false"), " ") // an empty variable would not hide "go env -w"
}

// usersTool returns the user's own -toolexec.
func (t toolchain) usersTool() (tool string) {
	for _, f := range goFlag.FindAllString(t.GOFLAGS, -1) {
		if value, ok := strings.CutPrefix(strings.Trim(f, `'"`), "-toolexec="); ok {
			tool = value
		}
	}
	return cmp.Or(unrecordedFlags()["-toolexec"], tool)
}

// toolSources are embedded because a vendor folder holds only packages that are imported.
//
//go:embed tool/*.go tool/_std/*.go
var toolSources embed.FS

var toolVersion = sync.OnceValue(func() string {
	var texts []string
	_ = fs.WalkDir(toolSources, ".", func(path string, _ fs.DirEntry, _ error) error {
		if text, err := toolSources.ReadFile(path); err == nil && !strings.HasSuffix(path, "_test.go") {
			texts = append(texts, string(text))
		}
		return nil
	})
	return digest(texts...)
})

// useTool returns the flag and the variables that make a build special. If need be it compiles the tool, in work.
func (t toolchain) useTool(ctx context.Context, work string, count bool) (flag string, env []string, err error) {
	home, err := cacheFor("tools", digest(toolVersion(), t.GOVERSION, t.GOHOSTARCH))
	if err != nil {
		return "", nil, err
	}
	path := filepath.Join(home, "tool")
	if _, missing := os.Stat(path); missing != nil {
		if err := t.compileTool(ctx, work, path); err != nil {
			return "", nil, err
		}
	}
	env = []string{"GOODPUT_TOOL_VERSION=" + toolVersion(), "GOODPUT_TOOL_NEXT=" + t.usersTool()}
	if count {
		env = append(env, "GOODPUT_TOOL_COUNT=1")
	}
	quote := `"`
	if strings.Contains(path, quote) {
		quote = "'"
	}
	return "-toolexec=" + quote + path + quote, env, nil
}

func (t toolchain) compileTool(ctx context.Context, work, path string) error {
	dir := filepath.Join(work, "tool")
	err := os.RemoveAll(dir)
	if err == nil {
		err = errors.Join(os.CopyFS(work, toolSources), os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module goodput/tool\n\ngo 1.26\n"), 0o600))
	}
	if err != nil {
		return err
	}
	env := []string{"GOTMPDIR=" + work, "GOTOOLCHAIN=local", "GOWORK=off", "GOFLAGS=-buildvcs=false", "GOOS=" + t.GOHOSTOS, "GOARCH=" + t.GOHOSTARCH}
	if _, err := command(ctx, dir, env, t.path(), "build", "-ldflags=-s -w", "-o", "tool", "."); err != nil {
		return err
	}
	return os.Rename(filepath.Join(dir, "tool"), path) // so that it appears whole
}
