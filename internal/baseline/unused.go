package baseline

import (
	"errors"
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
	root, err := ModuleRoot(dir)
	if err != nil {
		return nil, err
	}
	up, err := filepath.Rel(dir, root)
	if err != nil {
		return nil, err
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
