// Package stack finds the user's code in call stacks, so that a report can
// name a line or function that its reader is able to change.
package stack

import (
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const self = "github.com/goodput/goodput/"

// Packages of this module that stand in for users' code.
var standIns = []string{"benchtest/examples/", "internal/zoo", "internal/peers"}

var mainModule = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Path
	}
	return ""
})

// interest ranks a function: 2 for the module under test, 1 for a library, and
// 0 for the standard library and the harness.
func interest(function string) int {
	slash := strings.LastIndexByte(strings.SplitN(function, "[", 2)[0], '/') + 1
	name, _, _ := strings.Cut(function[slash:], ".")
	pkg := function[:slash] + name
	if rest, ours := strings.CutPrefix(pkg, self); ours {
		if strings.HasSuffix(rest, "_test") || slices.ContainsFunc(standIns, func(p string) bool { return strings.HasPrefix(rest, p) }) {
			return 2
		}
		return 0
	}
	if strings.HasPrefix(strings.TrimSuffix(pkg, "_test")+"/", mainModule()+"/") {
		return 2
	}
	if host, _, _ := strings.Cut(pkg, "/"); strings.Contains(host, ".") {
		return 1
	}
	return 0
}

// A Frame is one call on a stack.
type Frame struct {
	Func string
	Line string // file:line
}

func (f Frame) String() string {
	return f.Line + " (" + f.Func[strings.LastIndexByte(f.Func, '/')+1:] + ")"
}

// Users returns the innermost frame of the module under test or, without one, of a library.
func Users(frames []Frame) (Frame, bool) {
	var found Frame
	best := 0
	for _, f := range frames {
		if rank := interest(f.Func); rank > best {
			found, best = f, rank
		}
	}
	return found, best > 0
}

// A Call is a function of the user's, and the library function that it called.
// Either is empty if a stack has none.
type Call struct{ Func, Callee string }

// UsersCall returns the innermost function of the module under test, and its callee. Without
// such a function, the callee is the one that the harness or the goroutine's start called.
func UsersCall(frames []Frame) (c Call) {
	for _, f := range frames {
		switch {
		case strings.HasPrefix(f.Func, "runtime.") || strings.Contains(f.Func, "._goodput") || strings.Contains(f.Func, ".gowrap"):
		case interest(f.Func) == 2:
			return Call{f.Func, c.Callee}
		case strings.HasPrefix(f.Func, self):
			return c
		default:
			c.Callee = f.Func
		}
	}
	return c
}

// Frames expands program counters, innermost first.
func Frames(pcs []uintptr) []Frame {
	var frames []Frame
	for it, more := runtime.CallersFrames(pcs), len(pcs) > 0; more; {
		var f runtime.Frame
		f, more = it.Next()
		frames = append(frames, Frame{f.Function, f.File + ":" + strconv.Itoa(f.Line)})
	}
	return frames
}

// A Goroutine is one entry of a dump.
type Goroutine struct {
	ID     string
	Parent string  // the ID of the one that started it
	State  string  // such as "running" or "sleep (durable)"
	Bubble string  // empty outside a synctest bubble
	Frames []Frame // innermost first; the last is the go statement that started it
}

// All describes every goroutine. The caller's comes first.
func All() []Goroutine { return dump(true, 1<<18) }

// Current describes the calling goroutine.
func Current() Goroutine { return dump(false, 1<<12)[0] }

// Origin returns the user's frame behind the calling goroutine: its own or, as when
// a transport dials, that of a goroutine which started it and is waiting.
func Origin() (Frame, bool) {
	all := All()
	var frames []Frame
	for i := 0; i >= 0; i = slices.IndexFunc(all, func(g Goroutine) bool { return g.ID == all[i].Parent }) {
		frames = append(frames, all[i].Frames...)
	}
	return Users(frames)
}

func dump(all bool, size int) []Goroutine {
	buf := make([]byte, size)
	n := runtime.Stack(buf, all)
	if n == size {
		return dump(all, 4*size)
	}
	var goroutines []Goroutine
	for block := range strings.SplitSeq(strings.TrimSpace(string(buf[:n])), "\n\n") {
		goroutines = append(goroutines, parse(block))
	}
	return goroutines
}

func parse(block string) Goroutine {
	lines := strings.Split(block, "\n")
	id, status, _ := strings.Cut(strings.TrimPrefix(lines[0], "goroutine "), "[")
	status, _, _ = strings.Cut(status, "]")
	var g Goroutine
	g.ID, _, _ = strings.Cut(id, " ")
	g.State, _, _ = strings.Cut(status, ",")
	if _, bubble, ok := strings.Cut(status, "synctest bubble "); ok {
		g.Bubble, _, _ = strings.Cut(bubble, " ")
	}
	for i := 2; i < len(lines); i++ {
		line, isLocation := strings.CutPrefix(lines[i], "\t")
		if !isLocation {
			continue
		}
		line, _, _ = strings.Cut(line, " +0x")
		function, isOrigin := strings.CutPrefix(lines[i-1], "created by ")
		if isOrigin {
			function, g.Parent, _ = strings.Cut(function, " in goroutine ")
		} else if open := strings.LastIndexByte(function, '('); open > 0 {
			function = function[:open]
		}
		g.Frames = append(g.Frames, Frame{function, line})
	}
	return g
}
