package baseline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// Unused lists, relative to dir, the baselines of the module around dir that
// belong to none of the gates whose baselines are given, as [Path] gives them.
func Unused(dir string, used []string) ([]string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	root, up := dir, ""
	for {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			break
		}
		if filepath.Dir(root) == root {
			return nil, fmt.Errorf("%s is not in a Go module", dir)
		}
		root, up = filepath.Dir(root), filepath.Join(up, "..")
	}
	gates := map[string]bool{}
	for _, file := range used {
		gates[GateOf(file)] = true
	}
	var unused []string
	err = fs.WalkDir(os.DirFS(root), Dir, func(file string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && path.Ext(file) == ext && !gates[GateOf(file)] {
			unused = append(unused, filepath.Join(up, file))
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return unused, nil
	}
	return unused, err
}
