package rounds

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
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
	home, err := cacheFor(commit)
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
	b.Binary.Path = filepath.Join(home, "bin", prefix, m.Package, "base.test.exe")
	move := relocation{from: top, to: tree}
	flags, env, err := move.modules(ctx, filepath.Join(top, prefix), filepath.Dir(b.Binary.Path))
	if err == nil {
		// The go command links again only if something changed.
		args := slices.Concat([]string{"test", "-c", "-vet=off", "-o", b.Binary.Path}, buildFlags(), flags)
		_, err = command(ctx, b.Binary.Dir, env, "go", args...)
	}
	if err != nil {
		return Base{}, fmt.Errorf("commit %s does not build, so there is nothing to pair with; name another, or unset the variable to compare with the baseline file: %w", b.Commit, err)
	}
	return b, nil
}

func resolve(ctx context.Context, top, ref string) (string, error) {
	commit, err := command(ctx, top, nil, "git", "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if err == nil {
		return commit, nil
	}
	if shallow, _ := command(ctx, top, nil, "git", "rev-parse", "--is-shallow-repository"); shallow == "true" {
		return "", errors.New("this is a shallow clone, and it lacks that commit; fetch it (git fetch --unshallow, or fetch-depth: 0 in actions/checkout)")
	}
	return "", errors.New("git knows no such commit; check the name, or fetch it")
}

// CacheDir returns a folder for what is worth keeping between runs and safe to lose.
func CacheDir(name string) (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "goodput", name), err
}

func cacheFor(commit string) (string, error) {
	all, err := CacheDir("base")
	if err != nil {
		return "", err
	}
	home := filepath.Join(all, commit)
	if err := os.MkdirAll(home, 0o700); err != nil {
		return "", err
	}
	if err := os.Chtimes(home, time.Time{}, time.Now()); err != nil {
		return "", err
	}
	entries, err := os.ReadDir(all)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > 7*24*time.Hour {
			_ = os.RemoveAll(filepath.Join(all, e.Name())) // the next run tries again
		}
	}
	return home, err
}

// checkOut writes the commit's files through an index of its own. The tree
// appears whole or not at all.
func checkOut(ctx context.Context, repository, commit, tree string) error {
	if _, err := os.Stat(tree); err == nil {
		return nil
	}
	partial := tree + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := writeTree(ctx, repository, commit, partial); err != nil {
		return err
	}
	return os.Rename(partial, tree)
}

func writeTree(ctx context.Context, repository, commit, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	index := filepath.Join(dir, ".goodput-index")
	defer os.Remove(index)
	git := func(args ...string) (string, error) {
		settings := []string{"-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"}
		return command(ctx, repository, []string{"GIT_INDEX_FILE=" + index}, "git", append(settings, args...)...)
	}
	if _, err := git("read-tree", commit); err != nil {
		return err
	}
	if _, err := git("checkout-index", "--all", "--prefix="+dir+"/"); err != nil {
		return err
	}
	entries, err := git("ls-files", "--stage", "-z")
	for entry := range strings.SplitSeq(entries, "\x00") {
		// A submodule's files come from its own repository, if it has been fetched.
		if rest, isSubmodule := strings.CutPrefix(entry, "160000 "); isSubmodule && err == nil {
			pinned, path, _ := strings.Cut(rest, " 0\t")
			if _, missing := os.Stat(filepath.Join(repository, path, ".git")); missing == nil {
				err = writeTree(ctx, filepath.Join(repository, path), pinned, filepath.Join(dir, path))
			}
		}
	}
	return err
}

// buildFlags returns the flags of the running binary that change its code.
func buildFlags() []string {
	var flags []string
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if slices.Contains([]string{"-tags", "-gcflags", "-ldflags", "-trimpath", "-race", "-msan", "-asan"}, s.Key) {
				flags = append(flags, s.Key+"="+s.Value)
			}
		}
	}
	return flags
}

// Tags returns the build tags of the running binary.
func Tags() string {
	for _, f := range buildFlags() {
		if tags, ok := strings.CutPrefix(f, "-tags="); ok {
			return tags
		}
	}
	return ""
}

// Instrumentation names the flag, if any, under which costs and wall-clock times mean nothing.
func Instrumentation(coverMode string) string {
	for _, f := range buildFlags() {
		name, value, _ := strings.Cut(f, "=")
		if name == "-race" || name == "-msan" || name == "-asan" {
			return name
		}
		if name == "-gcflags" && strings.Contains(value, "-N") { // as debuggers build
			return "-gcflags=-N"
		}
	}
	if coverMode != "" {
		return "-cover"
	}
	return ""
}

func command(ctx context.Context, dir string, env []string, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	var stderr bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", name, err, excerpt(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}
