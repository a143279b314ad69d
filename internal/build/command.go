package build

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/goodput/goodput/internal/process"
)

// command runs a program in the environment that this process started with, and returns its standard output.
func command(ctx context.Context, dir string, env []string, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env = dir, slices.Concat(withoutRepository(environment), []string{"PWD=" + dir}, env)
	var stderr bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	release, err := process.Tether(cmd)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	defer release()
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(name), err, process.Tail(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}

// withoutRepository drops the variables by which git, in a hook or an alias, names a repository.
// They hold for the folder that git ran in; from any other, git would take that folder for the top.
func withoutRepository(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_IMPLICIT_WORK_TREE"}, name)
	})
}
