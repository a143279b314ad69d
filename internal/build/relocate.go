package build

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A relocation maps the repository onto its checkout in the cache. Relative
// paths in go.mod and go.work that leave the repository, such as a replace
// directive for a clone beside it, must still find their module from there.
type relocation struct{ from, to string }

// path returns where the base's build finds p, which is absolute or relative to dir in the repository.
func (r relocation) path(dir, p string) string {
	if !filepath.IsAbs(p) {
		p = filepath.Join(dir, p)
	}
	if rel, err := filepath.Rel(r.from, p); err == nil && filepath.IsLocal(rel) {
		return filepath.Join(r.to, rel)
	}
	return p
}

// moduleFile is the part of "go mod edit -json" and "go work edit -json" that holds paths.
type moduleFile struct {
	Use     []struct{ DiskPath string }
	Replace []struct {
		Old, New struct{ Path, Version string }
	}
}

// modules returns the flags and variables that make the go command resolve the
// base's modules. Edited copies of go.mod or go.work are written to scratch.
func (r relocation) modules(ctx context.Context, root, scratch string) (flags, env []string, err error) {
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return nil, nil, err
	}
	work, err := command(ctx, root, nil, "go", "env", "GOWORK")
	if err != nil {
		return nil, nil, err
	}
	kind, original := "mod", filepath.Join(root, "go.mod")
	if work != "" && work != "off" {
		kind, original = "work", work
	}
	dir := filepath.Dir(original)
	source := r.path(dir, original)
	if _, err := os.Stat(source); err != nil { // a go.work that is not committed
		source = original
	}
	edits, leaves, err := r.edits(ctx, kind, source, dir)
	if err != nil {
		return nil, nil, err
	}
	_, notVendored := os.Stat(filepath.Join(filepath.Dir(source), "vendor"))
	file := source
	if inCheckout := strings.HasPrefix(source, r.to); !inCheckout || leaves && notVendored != nil {
		file = filepath.Join(scratch, "go."+kind)
		sums := map[string]string{"mod": "go.sum", "work": "go.work.sum"}[kind]
		err = errors.Join(copyFile(source, file), copyFile(filepath.Join(filepath.Dir(source), sums), filepath.Join(scratch, sums)))
		if err == nil && len(edits) > 0 {
			_, err = command(ctx, root, nil, "go", append(append([]string{kind, "edit"}, edits...), file)...)
		}
	}
	if kind == "work" {
		return nil, []string{"GOWORK=" + file}, err
	}
	return []string{"-modfile=" + file}, []string{"GOWORK=off"}, err
}

// edits returns the flags of "go mod edit" or "go work edit" that make the
// file's paths absolute, and whether any of them leaves the repository.
func (r relocation) edits(ctx context.Context, kind, source, dir string) (edits []string, leaves bool, err error) {
	text, err := command(ctx, dir, nil, "go", kind, "edit", "-json", source)
	if err != nil {
		return nil, false, err
	}
	var file moduleFile
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		return nil, false, err
	}
	moved := func(p string) string {
		p = r.path(dir, p)
		leaves = leaves || !strings.HasPrefix(p, r.to)
		return p
	}
	for _, use := range file.Use {
		edits = append(edits, "-dropuse="+use.DiskPath)
		if _, err := os.Stat(filepath.Join(moved(use.DiskPath), "go.mod")); err == nil {
			edits = append(edits, "-use="+moved(use.DiskPath))
		}
	}
	for _, replace := range file.Replace {
		if replace.New.Version == "" { // a folder
			old := strings.TrimSuffix(replace.Old.Path+"@"+replace.Old.Version, "@")
			edits = append(edits, "-replace="+old+"="+moved(replace.New.Path))
		}
	}
	return edits, leaves, nil
}

// copyFile copies a file if it exists.
func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}
