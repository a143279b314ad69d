package rounds

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Base is the package under test as another commit has it.
type Base struct {
	Commit string // abbreviated
	Root   string // the module's root in that commit's checkout
	Binary Binary // with no Path if the commit has no tests in this package
}

var bases struct {
	sync.Mutex
	byRef map[string]Base
}

// BuildBase checks ref out into the user's cache folder and builds the
// package's tests there. It writes nothing to the repository. Checkouts are
// shared between packages and runs, and removed after a week without use.
func BuildBase(ctx context.Context, m Module, ref string) (Base, error) {
	bases.Lock()
	defer bases.Unlock()
	if b, ok := bases.byRef[ref]; ok {
		return b, nil
	}
	b, err := buildBase(ctx, m, ref)
	if err != nil {
		return Base{}, fmt.Errorf("GOODPUT_BASE=%s: %w", ref, err)
	}
	bases.byRef = map[string]Base{ref: b}
	return b, nil
}

func buildBase(ctx context.Context, m Module, ref string) (Base, error) {
	location, err := command(ctx, m.Root, nil, "git", "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return Base{}, fmt.Errorf("a paired run needs git and a repository: %w", err)
	}
	top, prefix, _ := strings.Cut(location, "\n")
	commit, err := resolve(ctx, top, ref)
	if err != nil {
		return Base{}, err
	}
	// A checkout lacks the submodules that had not been fetched when it was made.
	submodules, _ := command(ctx, top, nil, "git", "config", "--get-regexp", `^submodule\..*\.url$`)
	home, err := cacheFor(commit + "-" + digest(submodules))
	if err != nil {
		return Base{}, err
	}
	held, err := Lock(ctx, home)
	if err != nil {
		return Base{}, err
	}
	defer held.Close()
	tree := filepath.Join(home, "tree")
	if err := checkOut(ctx, top, commit, tree); err != nil {
		return Base{}, err
	}

	b := Base{Commit: commit[:10], Root: filepath.Join(tree, prefix)}
	b.Binary.Dir = filepath.Join(b.Root, m.Package)
	entries, _ := os.ReadDir(b.Binary.Dir) // a missing folder has no tests either
	if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.HasSuffix(e.Name(), "_test.go") }) {
		return b, nil
	}
	b.Binary.Path = filepath.Join(home, "bin", digest(buildFlags()...), prefix, m.Package, "base.test.exe")
	// The go command leaves its work folder behind when it is killed. Here the next build removes it.
	work := filepath.Join(home, "work")
	if err := os.MkdirAll(work, 0o700); err != nil {
		return Base{}, err
	}
	defer os.RemoveAll(work)
	move := relocation{from: top, to: tree}
	flags, env, err := move.modules(ctx, filepath.Join(top, prefix), filepath.Dir(b.Binary.Path))
	if err == nil {
		// The go command links again only if something changed, and sooner without debug information.
		args := slices.Concat([]string{"test", "-c", "-vet=off", "-ldflags=-w", "-o", b.Binary.Path}, buildFlags(), flags)
		_, err = command(ctx, b.Binary.Dir, append(env, "GOTMPDIR="+work), "go", args...)
	}
	if err != nil {
		return Base{}, fmt.Errorf("commit %s does not build, so there is nothing to pair with; name another, or unset the variable to compare with the baseline file: %w", b.Commit, err)
	}
	return b, nil
}

func digest(words ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(words, "\x00")))
	return hex.EncodeToString(sum[:4])
}

func command(ctx context.Context, dir string, env []string, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	var stderr bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	release, err := Tether(cmd)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	defer release()
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", name, err, excerpt(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}
