//go:build !darwin && !windows

package baseline

import (
	"cmp"
	"os"
	"strings"
)

func cpuModel() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // unknown is a model like any other
	first, _, _ := strings.Cut(string(info), "\n\n")
	field := map[string]string{}
	for line := range strings.Lines(first) {
		key, value, _ := strings.Cut(line, ":")
		field[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	if name := field["model name"]; name != "" && field["cpu family"] != "" {
		// Virtual machines give several generations one name, such as "AMD EPYC".
		return name + " " + field["cpu family"] + "/" + field["model"]
	}
	// Arm kernels give numbers in place of a name.
	return cmp.Or(field["model name"], strings.TrimSpace(field["CPU implementer"]+" "+field["CPU part"]))
}
