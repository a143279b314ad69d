package main

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// imports are the names under which a file probably knows other packages.
type imports []string

func importNames(f *ast.File) (names imports) {
	for _, spec := range f.Imports {
		if spec.Name != nil {
			names = append(names, spec.Name.Name)
		} else {
			elements := strings.Split(strings.Trim(spec.Path.Value, "\"`"), "/")
			names = append(names, elements[len(elements)-1])
		}
	}
	return names
}

var builtins = []string{"append", "clear", "close", "copy", "delete", "make", "max", "min", "new"}

// operations counts what simple statements and expressions compute. Naming a value,
// passing it on and calling a function of the same package are free, as they mostly are
// once compiled, so a new variable or helper function changes no figure.
func (names imports) operations(nodes ...ast.Node) (n int) {
	visit := func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncLit:
			return false
		case *ast.GenDecl:
			return node.Tok == token.VAR
		default:
			if names.computes(node) {
				n++
			}
			return true
		}
	}
	for _, node := range nodes {
		if node != nil {
			ast.Inspect(node, visit)
		}
	}
	return n
}

func (names imports) computes(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.IndexExpr, *ast.SliceExpr, *ast.CompositeLit, *ast.TypeAssertExpr, *ast.IncDecStmt, *ast.SendStmt, *ast.GoStmt, *ast.DeferStmt:
		return true
	case *ast.AssignStmt:
		return node.Tok != token.ASSIGN && node.Tok != token.DEFINE
	case *ast.UnaryExpr:
		return node.Op == token.ARROW
	case *ast.BinaryExpr:
		_, left := node.X.(*ast.BasicLit)
		_, right := node.Y.(*ast.BasicLit)
		return node.Op != token.LAND && node.Op != token.LOR && (!left || !right)
	case *ast.CallExpr:
		switch function := node.Fun.(type) {
		case *ast.Ident:
			return slices.Contains(builtins, function.Name)
		case *ast.SelectorExpr: // another package may do its work where it is not counted
			from, ok := function.X.(*ast.Ident)
			return ok && slices.Contains(names, from.Name)
		}
	}
	return false
}
