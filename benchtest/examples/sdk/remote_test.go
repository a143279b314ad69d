package sdk_test

import (
	"bufio"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/icmd"

	"github.com/goodput/goodput/internal/process"
	"github.com/goodput/goodput/internal/usertest"
)

func init() { usertest.KeepTempWithBinary() }

// startRemoteMock runs "goodput mock" until the test ends, and returns its origin.
func startRemoteMock(t *testing.T) string {
	program := filepath.Join(t.TempDir(), "goodput.exe")
	icmd.RunCommand("go", "build", "-o", program, "github.com/goodput/goodput/benchtest/cmd/goodput").Assert(t, icmd.Success)
	cmd := exec.CommandContext(t.Context(), program, "mock", "--addr", "127.0.0.1:0", "--token-gap", "1ms")
	out, err := cmd.StdoutPipe()
	assert.NilError(t, err)
	release, err := process.Tether(cmd) // in case the tests end with a panic or a timeout
	assert.NilError(t, err)
	t.Cleanup(release)
	assert.NilError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it is killed, which is an error
	line, err := bufio.NewReader(out).ReadString('\n')
	assert.NilError(t, err)
	return regexp.MustCompile(`http://[\d.:]+`).FindString(line)
}
