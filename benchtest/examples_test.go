package benchtest_test

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestExamples runs the examples that need a test.
func TestExamples(outer *testing.T) {
	for name, example := range map[string]func(){"gate": ExampleGate, "conform": ExampleConform, "run": ExampleRun, "client": ExampleClient} {
		outer.Run(name, func(inner *testing.T) {
			t = inner
			example()
		})
	}
	outer.Run("bench", func(t *testing.T) {
		benchTime := flag.Lookup("test.benchtime").Value
		defer func(was string) { require.NoError(t, benchTime.Set(was)) }(benchTime.String())
		require.NoError(t, benchTime.Set("1x"))
		result := testing.Benchmark(func(inner *testing.B) {
			b = inner
			ExampleBench()
		})
		assert.Equal(t, 2.0, result.Extra["tok/req"])
	})
}
