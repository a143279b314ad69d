package main

import (
	"embed"
	"fmt"
	"go/ast"
	"maps"
	"path"
	"slices"
	"strings"
)

// A patch is a file that joins a package of the standard library: _std/net_http.go
// joins net/http, and _std/runtime.clock.go joins runtime. It finds its places by name:
//
//   - A function or method takes the place of its namesake, which gets the suffix "Original".
//   - A type goodput_T becomes the field "goodput" of the struct T.
//   - Any other name that starts with "goodput" is the patch's own.
//
//go:embed _std/*.go
var patches embed.FS

func (p *pkg) patch() error {
	if !p.std {
		return nil
	}
	wanted := map[string]bool{}
	entries, _ := patches.ReadDir("_std") // embedded files are always readable
	for _, e := range entries {
		if of, _, _ := strings.Cut(e.Name(), "."); of != strings.ReplaceAll(p.path, "/", "_") {
			continue
		}
		text, _ := patches.ReadFile(path.Join("_std", e.Name()))
		syntax, err := parse(e.Name(), text)
		if err != nil {
			return err
		}
		for name := range declarations(syntax) {
			if extended, ok := strings.CutPrefix(name, "goodput_"); ok {
				wanted[extended] = true
			} else if !strings.Contains(name, "goodput") {
				wanted[name] = true
			}
		}
		if err := p.add(e.Name(), text); err != nil {
			return err
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	return p.makeRoom(wanted)
}

// makeRoom renames the wanted functions, and extends the wanted structs.
func (p *pkg) makeRoom(wanted map[string]bool) error {
	files, err := p.parse()
	if err != nil {
		return err
	}
	for _, f := range files {
		for name, node := range declarations(f.syntax) {
			if !wanted[name] {
				continue
			}
			switch node := node.(type) {
			case *ast.FuncDecl:
				f.insert(node.Name.End(), "Original")
			case *ast.StructType:
				f.insert(node.Fields.Closing, "goodput goodput_"+name+";")
			}
			delete(wanted, name)
		}
	}
	if len(wanted) > 0 {
		return fmt.Errorf("goodput does not know this version of Go: its package %s lacks %s", p.path, strings.Join(slices.Sorted(maps.Keys(wanted)), ", "))
	}
	return nil
}

// declarations returns a file's functions, methods and structs, by names such as "f", "T.m" and "T".
func declarations(f *ast.File) map[string]ast.Node {
	found := map[string]ast.Node{}
	for _, d := range f.Decls {
		switch d := d.(type) {
		case *ast.FuncDecl:
			found[receiver(d)+d.Name.Name] = d
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				if t, ok := spec.(*ast.TypeSpec); ok {
					if s, ok := t.Type.(*ast.StructType); ok {
						found[t.Name.Name] = s
					}
				}
			}
		}
	}
	return found
}

// receiver returns "T." for a method of T or *T.
func receiver(d *ast.FuncDecl) (prefix string) {
	if d.Recv != nil {
		ast.Inspect(d.Recv.List[0].Type, func(n ast.Node) bool {
			if name, ok := n.(*ast.Ident); ok && prefix == "" {
				prefix = name.Name + "."
			}
			return true
		})
	}
	return prefix
}
