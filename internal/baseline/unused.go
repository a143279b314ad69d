package baseline

import (
	"io/fs"
	"os"
	"path"
)

// Unused lists the baselines of the module at root that belong to none of the
// gates whose baselines are given. All paths are as [Path] makes them.
func Unused(root string, used []string) ([]string, error) {
	gates := map[string]bool{}
	for _, file := range used {
		gates[GateOf(file)] = true
	}
	var unused []string
	err := fs.WalkDir(os.DirFS(root), Dir, func(file string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && path.Ext(file) == ext && !gates[GateOf(file)] {
			unused = append(unused, file)
		}
		return err
	})
	return unused, err
}
