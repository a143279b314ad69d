// Tool makes the special build. The go command runs it, as -toolexec, in place
// of each of its own tools, and it hands the compiler changed copies of a
// package's files: the standard library's with the patches in _std, and nearly
// all with code that counts work.
//
// Package build embeds these sources and compiles them on the user's machine,
// so they import only the standard library.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// What package build tells the tool.
var (
	version  = os.Getenv("GOODPUT_TOOL_VERSION")
	counting = os.Getenv("GOODPUT_TOOL_COUNT") != ""
	theirs   = strings.Fields(os.Getenv("GOODPUT_TOOL_NEXT")) // the user's own -toolexec
)

func main() {
	err := run(os.Args[1], os.Args[2:])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(max(exit.ExitCode(), 1))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(tool string, args []string) (err error) {
	switch name := filepath.Base(tool); {
	case name == "compile" && slices.Contains(args, "-V=full"):
		// This line is part of each key in the build cache, which keeps our packages apart from ordinary ones.
		line, err := command(tool, args).Output()
		fmt.Printf("%s goodput=%s,%t\n", strings.TrimSpace(string(line)), version, counting)
		return err
	case name == "compile":
		if args, err = rewrite(args); err != nil {
			return err
		}
	case name == "link" && len(args) > 1:
		args = slices.Insert(args, len(args)-1, "-s", "-w")
	}
	cmd := command(tool, args)
	cmd.Stdin, cmd.Stdout = os.Stdin, os.Stdout
	return cmd.Run()
}

func command(tool string, args []string) *exec.Cmd {
	words := slices.Concat(theirs, []string{tool}, args)
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Stderr = os.Stderr
	return cmd
}

// rewrite changes the package that the compiler's arguments name, and returns the arguments for the result.
func rewrite(args []string) ([]string, error) {
	first := len(args)
	for first > 0 && strings.HasSuffix(args[first-1], ".go") {
		first--
	}
	flags := append(slices.Clone(args[:first]), "-dwarf=false")
	value := func(flag string) string { return flags[slices.Index(flags, flag)+1] }
	p := &pkg{path: value("-p"), std: slices.Contains(flags, "-std"), work: filepath.Dir(value("-o"))}
	for _, path := range args[first:] {
		p.files = append(p.files, &file{path: path})
	}
	if err := p.patch(); err != nil {
		return nil, err
	}
	if counting && p.counted() {
		more, err := p.count()
		if err != nil {
			return nil, err
		}
		flags = append(flags, more...)
	}
	paths, err := p.write()
	return append(flags, paths...), err
}
