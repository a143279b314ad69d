package baseline_test

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/module"

	"github.com/goodput/goodput/internal/baseline"
)

func wall(testbed string) baseline.Setup { return baseline.Setup{Wall: true, Testbed: testbed} }

func TestTypicalNamesAreKept(t *testing.T) {
	assert.Equal(t, "baselines/pkg/TestStreaming.txt", baseline.Path("pkg", "TestStreaming", baseline.Setup{}))
	assert.Equal(t, "baselines/TestHTTPProxy+n=8.txt", baseline.Path(".", "TestHTTPProxy/n=8", baseline.Setup{}))
	assert.Equal(t, "baselines/a/b.v2/TestX@ci-large.txt", baseline.Path("a/b.v2", "TestX", wall("ci-large")))
}

func TestAwkwardNamesStayApartAndInside(t *testing.T) {
	long := "TestX/" + strings.Repeat("a", 400)
	tests := []string{
		"TestX", "TestX/a", "TestX/A", "TestX+a", "TestX/a/b", "TestX/a+b", "TestX/a b", "TestX/a_b", "TestX/a#01",
		"TestX/..", "TestX/../../../x", "../x", "/x", `TestX\a`, "..", ".", "", "CON", "con", "nul.a", "TestX/aux",
		"TestX@a", "TestX/a.", "TestX.txt", "TestX/é", "TestX/É", "TestX/e\u0301", "TestX/\x00\n*?:<>|\"'", "TestX/\xff", long, long + "b",
	}
	files, folders := map[string]bool{}, map[string]bool{}
	for _, pkg := range []string{"", "a", "a/TestX", "a/TestX.txt", "a/testx@a.TXT", "..", "../..", "aux", "a b", "a.", "vendor/a", ".git", long} {
		for _, test := range tests {
			for _, s := range []baseline.Setup{{}, wall(""), wall("a"), wall("A"), wall("../a"), wall("a@a"), wall(long)} {
				p := baseline.Path(pkg, test, s)
				require.NoError(t, module.CheckFilePath(p))
				require.True(t, strings.HasPrefix(p, "baselines/") && path.Clean(p) == p, p)
				require.LessOrEqual(t, len(path.Base(p)), 250)
				p = strings.ToLower(p)
				require.False(t, files[p], "%s is taken twice", p)
				files[p] = true
				for dir := path.Dir(p); dir != "."; dir = path.Dir(dir) {
					folders[dir] = true
				}
			}
		}
	}
	for dir := range folders {
		assert.False(t, files[dir], "%s is a file and a folder", dir)
	}
}

func TestFunctionsThatDifferInCase(t *testing.T) {
	root := t.TempDir()
	locate := func(test string) string {
		return filepath.Join(root, baseline.Locate(root, "p", test, baseline.Setup{}))
	}
	first, tooEarly := locate("TestSetUp"), locate("TestSetup")
	require.NoError(t, baseline.Write(first, example()))
	require.ErrorContains(t, baseline.Write(tooEarly, example()), "differs only in case from TestSetUp.txt")

	second := locate("TestSetup")
	assert.False(t, strings.EqualFold(first, second))
	require.NoError(t, baseline.Write(second, example()))
	assert.Equal(t, first, locate("TestSetUp"))
	require.NoError(t, os.Remove(first))
	assert.Equal(t, second, locate("TestSetup"), "a test keeps its file when its twin goes")
}

func TestTestbeds(t *testing.T) {
	t.Setenv("GOODPUT_TESTBED", "")
	assert.NotContains(t, baseline.Path("", "TestX", baseline.Here(true)), "~", "the default testbed is a plain name")
	t.Setenv("GOODPUT_TESTBED", "GPU box")
	assert.Empty(t, baseline.Here(false).Testbed)

	root := t.TempDir()
	for _, f := range []baseline.File{
		{Test: "TestX", Setup: baseline.Here(true)}, {Test: "TestX", Setup: wall("ci")}, {Test: "TestX"}, {Test: "TestXY", Setup: wall("other")},
	} {
		f.Rows = example().Rows
		require.NoError(t, baseline.Write(filepath.Join(root, baseline.Path("p", f.Test, f.Setup)), &f))
	}
	assert.Equal(t, []string{"GPU box", "ci"}, baseline.Testbeds(root, "p", "TestX"))
	assert.Empty(t, baseline.Testbeds(root, "q", "TestX"))
}
