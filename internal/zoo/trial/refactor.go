package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/goodput/goodput/internal/usertest"
)

const refactorings = "harmless refactorings, foreign"

// A refactoring is a pull request that changes one file of testdata/refactored, and not what that costs.
type refactoring struct {
	Name, File string
	Edits      [][2]string
}

// refactor gates each refactoring against baselines of the original from the foreign architecture.
func (l *lab) refactor(m machine) (row string, err error) {
	root, err := usertest.Root()
	if err != nil {
		return "", err
	}
	source, dir := filepath.Join(root, "internal", "zoo", "trial", "testdata", "refactored"), filepath.Join(l.dir, "refactored")
	var all []refactoring
	data, err := os.ReadFile(filepath.Join(source, "refactorings.json"))
	err = errors.Join(err, json.Unmarshal(data, &all), os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(source)), usertest.NewModule(dir, "example.com/subject"))
	if err != nil {
		return "", err
	}
	out, err := l.run(dir, []string{"GOARCH=" + l.foreign, "GOODPUT_UPDATE=1"}, "go", "test", "-v")
	if err != nil || strings.Count(out, "Recorded ") != 2 {
		return "", errors.Join(err, errors.New(out))
	}
	noise, quiet := context.WithCancel(l.ctx)
	defer quiet()
	if m.neighbour {
		usertest.Neighbour(noise, m.burst)
	}
	failed := 0
	for _, r := range all {
		out, err := l.gateRefactoring(dir, r)
		if err != nil {
			return "", fmt.Errorf("%s: %w", r.Name, err)
		}
		if !strings.Contains(out, "--- PASS") {
			failed++
			log.Print(r.Name, "\n", out)
		}
	}
	return fmt.Sprintf("%d | %d | 0 | ", len(all), failed), nil
}

func (l *lab) gateRefactoring(dir string, r refactoring) (out string, err error) {
	path := filepath.Join(dir, r.File)
	original, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text := string(original)
	for _, edit := range r.Edits {
		if strings.Count(text, edit[0]) != 1 {
			return "", fmt.Errorf("%q does not stand once in %s", edit[0], r.File)
		}
		text = strings.Replace(text, edit[0], edit[1], 1)
	}
	if err = os.WriteFile(path, []byte(text), 0o600); err == nil {
		out, err = l.run(dir, nil, "go", "test", "-v", "-vet=off", "-run=(?i)Test"+strings.TrimSuffix(r.File, ".go"))
	}
	return out, errors.Join(err, os.WriteFile(path, original, 0o600))
}
