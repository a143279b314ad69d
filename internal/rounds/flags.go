package rounds

import (
	"runtime/debug"
	"slices"
	"strings"
)

// buildFlags returns the flags of the running binary that change its code.
func buildFlags() []string {
	var flags []string
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if slices.Contains([]string{"-tags", "-gcflags", "-ldflags", "-trimpath", "-race", "-msan", "-asan"}, s.Key) {
				flags = append(flags, s.Key+"="+s.Value)
			}
		}
	}
	return flags
}

// Tags returns the build tags of the running binary.
func Tags() string {
	for _, f := range buildFlags() {
		if tags, ok := strings.CutPrefix(f, "-tags="); ok {
			return tags
		}
	}
	return ""
}

// Instrumentation names the flag, if any, under which costs and wall-clock times mean nothing.
func Instrumentation(coverMode string) string {
	for _, f := range buildFlags() {
		name, value, _ := strings.Cut(f, "=")
		if name == "-race" || name == "-msan" || name == "-asan" {
			return name
		}
		if name == "-gcflags" && strings.Contains(value, "-N") { // as debuggers build
			return "-gcflags=-N"
		}
	}
	if coverMode != "" {
		return "-cover"
	}
	return ""
}
