package baseline_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/internal/metrics"
)

func TestKilledUpdateLeavesAWholeFile(t *testing.T) {
	const rounds = 2000
	if path := os.Getenv("BASELINE_TO_REWRITE"); path != "" {
		f := &baseline.File{Test: "TestA", Setup: baseline.Here(false), Rows: []baseline.Row{{}}}
		for range rounds {
			f.Rows[0].Rounds = append(f.Rows[0].Rounds, baseline.Round{Requests: 1, Values: metrics.Set{metrics.Throughput: 1}})
		}
		for start := time.Now(); time.Since(start) < time.Minute; fmt.Println("written") {
			require.NoError(t, baseline.Write(path, f))
		}
		return
	}
	path := filepath.Join(t.TempDir(), "TestA.txt")
	for i := range 12 {
		writer := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		writer.Env = append(os.Environ(), "BASELINE_TO_REWRITE="+path)
		out, err := writer.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, writer.Start())
		require.True(t, bufio.NewScanner(out).Scan())
		time.Sleep(time.Duration(i) * 700 * time.Microsecond)
		require.NoError(t, writer.Process.Kill())
		require.Error(t, writer.Wait())
		f, err := baseline.Read(path)
		require.NoError(t, err)
		require.Len(t, f.Rows[0].Rounds, rounds)
	}
}
