package stack

import (
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCurrentKnowsItsBubbleAndCaller(t *testing.T) {
	assert.Empty(t, Current().Bubble)
	synctest.Test(t, func(t *testing.T) {
		g := Current()
		assert.NotEmpty(t, g.Bubble)
		assert.Equal(t, "running", g.State)
		assert.Contains(t, g.Frames[2].String(), "stack_test.go:")
	})
}

// The format of a dump is the runtime's own, and changes between versions.
func FuzzDump(f *testing.F) {
	buf := make([]byte, 1<<12)
	f.Add(string(buf[:runtime.Stack(buf, false)]))
	f.Add("goroutine 7 [sleep (durable), 2 minutes, synctest bubble 1]:\na.b/c.F[...]({0x1})\n\t/c.go:3 +0x1\ncreated by a.b/c.G in goroutine 1\n\t/c.go:9")
	f.Fuzz(func(t *testing.T, block string) {
		g := parse(block)
		require.LessOrEqual(t, len(g.Frames), strings.Count(block, "\n\t"))
		if frame, ok := Users(g.Frames); ok {
			require.Contains(t, block, frame.Func)
			require.NotContains(t, frame.String(), "\n")
		}
	})
}
