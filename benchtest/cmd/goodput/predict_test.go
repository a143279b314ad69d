package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/internal/baseline"
	"github.com/goodput/goodput/mockserver"
)

// inDemoFolder moves to a folder that has an observation for version v2.
func inDemoFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	dir := filepath.Join("demo", "v2")
	require.NoError(t, os.MkdirAll(dir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.png"), []byte("png"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "observation.json"),
		[]byte(`{"cameras":{"wrist":["a.png"],"top":["a.png"]},"state":[1],"instruction":"pick","embodiment":"arm","state_dtype":"float32"}`), 0o600))
}

func predictOutput(t *testing.T, path string) (out map[string]any) {
	require.NoError(t, json.Unmarshal([]byte(textOf(t, path)), &out))
	return out
}

func TestPredict(t *testing.T) {
	inDemoFolder(t)
	t.Setenv("PREDICT_KEY", "SECRET")
	mock := mockserver.Start(t, mockserver.Config{Version: "v2", StartUp: 30 * time.Millisecond, Respond: func(r mockserver.Request) mockserver.Reply {
		return mockserver.Reply{Body: fmt.Sprintf(`{"actions":[[1]],"action_pred_normalized":[1],"for":"\u0053ECRET","timing_ms":{"device":%d.1,"total":20,"wall":7}}`, r.Number)}
	}})
	d := drive(t.Context(), "predict", "--url", mock.URL+"/", "--n", "4", "--warmup", "2", "--key-env", "PREDICT_KEY", "--out", "a/b/out.json")
	require.Equal(t, driven{0, d.stdout, ""}, d)
	assert.Regexp(t, `^BENCH mock v2: n=4 warmup=2 device_ms median=4\.60 p90=5\.80 min=3\.10 max=6\.10 \| total_ms median=20\.00 p90=20\.00 \| client_wall_ms median=\d+\.\d\d p90=\d+\.\d\d\n$`, d.stdout)
	assert.JSONEq(t, `{"images":{"top":["cG5n"],"wrist":["cG5n"]},"state":[1],"instruction":"pick","embodiment":"arm","state_dtype":"float32"}`, string(mock.Journal()[5].Body))

	out := predictOutput(t, "a/b/out.json")
	hasFields(t, fmt.Sprintf(`{"url":%q,"line":%q,"model":"mock","version":"v2","n":4,"warmup":2,"request":{"seed":"server default","cameras":["top","wrist"]}}`, mock.URL, strings.TrimSpace(d.stdout)), out)
	hasFields(t, `{"first_response_meta":{"for":"[redacted]","timing_ms":{"device":1.1,"total":20,"wall":7}}}`, out)
	hasFields(t, `{"device":[3.1,4.1,5.1,6.1],"wall_":[7,7,7,7]}`, out["samples_by_key"])
	require.Len(t, out["samples"], 4)
	for i, sample := range out["samples"].([]any) {
		wall := out["samples_by_key"].(map[string]any)["wall"].([]any)[i]
		assert.Equal(t, map[string]any{"device": float64(i) + 3.1, "total": 20.0, "wall_": 7.0, "wall": wall}, sample)
	}
	hasFields(t, `{"total":{"median":20,"p90":20,"min":20,"max":20,"mean":20,"n":4}}`, out["summary"])
	hasFields(t, `{"n":4}`, out["summary"].(map[string]any)["wall"])
	assert.NotNil(t, out["info_warmup_latency_ms"])
}

func TestPredictWritesNoKeyFromItsBody(t *testing.T) {
	t.Chdir(t.TempDir())
	mock := mockserver.Start(t, mockserver.Config{Respond: func(r mockserver.Request) mockserver.Reply {
		return mockserver.Reply{Body: fmt.Sprintf(`{"actions":[1],"timing_ms":{"hushhush":1},"echo":%s}`, r.Body)}
	}})
	status, output := runWords(t, "predict --n 1 --out out --rows rows --benchfmt rounds --url "+mock.URL+` --body {"auth":{"user":"hushhush","pin":90817263},"task":"pick"}`)
	require.Zero(t, status, output)
	assert.NotRegexp(t, "hush|90817263", output+textOf(t, "out")+textOf(t, "rows")+textOf(t, "rounds"))
	hasFields(t, `{"echo":{"auth":{"user":"[redacted]","pin":"[redacted]"},"task":"pick"}}`, predictOutput(t, "out")["first_response_meta"])
}

func TestPredictFailsOnAnyBadReply(t *testing.T) {
	const good = `{"actions":[1]}`
	for want, bodies := range map[string][]string{
		"warm-up request 1 failed: stream_error: out of memory": {`{"detail":"out of memory"}`, good},
		"request 2 failed: ": {good, good, `{"actions":[1`, good},
	} {
		var cfg mockserver.Config
		for _, body := range bodies {
			cfg.Script = append(cfg.Script, mockserver.Reply{Body: body})
		}
		out := filepath.Join(t.TempDir(), "out.json")
		d := drive(t.Context(), "predict", "--url", mockserver.Start(t, cfg).URL, "--body", "{}", "--warmup", "1", "--out", out)
		assert.Equal(t, driven{1, "", d.stderr}, d)
		assert.Contains(t, d.stderr, want)
		assert.NoFileExists(t, out)
	}
}

func TestPredictReportsMissingTimings(t *testing.T) {
	mock := mockserver.Start(t, mockserver.Config{Script: []mockserver.Reply{{Body: `{"actions":[1],"timing_ms":{"total":2}}`}, {Body: `{"actions":[1]}`}}})
	d := drive(t.Context(), "predict", "--url", mock.URL+"/predict", "--body", "{}", "--warmup", "0", "--n", "3")
	assert.Equal(t, 0, d.status)
	assert.Contains(t, d.stdout, "device_ms median=n/a p90=n/a min=n/a max=n/a | total_ms median=2.00")
	assert.Contains(t, d.stderr, `"device" is missing from 3 of 3`)
	assert.Contains(t, d.stderr, `"total" is missing from 2 of 3`)
}

func TestPredictRounds(t *testing.T) {
	mock := mockserver.Start(t, mockserver.Config{Timings: map[string]time.Duration{"device": 4 * time.Millisecond}})
	path := filepath.Join(t.TempDir(), "rounds.txt")
	d := drive(t.Context(), "predict", "--url", mock.URL, "--body", "{}", "--n", "2", "--rounds", "3", "--benchfmt", path)
	assert.Contains(t, d.stdout, "n=6 warmup=5")
	assert.Equal(t, 11, mock.Stats().Requests)
	file, err := baseline.Read(path)
	require.NoError(t, err)
	assert.Equal(t, []float64{0.004, 0.004, 0.004}, file.Rows[0].Samples("p50-server-device-sec"))
}

func TestPredictInterrupted(t *testing.T) {
	ctx, mock := interruptAt(t, 8)
	out := filepath.Join(t.TempDir(), "out.json")
	d := drive(ctx, "predict", "--url", mock.URL, "--body", "{}", "--out", out)
	assert.Equal(t, 1, d.status)
	assert.Regexp(t, `n=2 warmup=5 .* \| partial\n`, d.stdout)
	hasFields(t, `{"partial":true,"n":2}`, predictOutput(t, out))
}

func TestPredictSendsNothingWhenItCannotStart(t *testing.T) {
	inDemoFolder(t)
	for _, tc := range []struct {
		flags  string
		cfg    mockserver.Config
		status int
		want   string
	}{
		{"--wait 0.02", mockserver.Config{StartUp: time.Hour}, 1, "not ready after 20ms"},
		{"--demo-dir nowhere", mockserver.Config{StartUp: time.Hour}, 2, "observation.json"},
		{"--version v3", mockserver.Config{StartUp: time.Hour}, 2, "v3"},
		{"", mockserver.Config{Version: "v9"}, 2, "v9"},
		{"", mockserver.Config{Version: "../demo/v2"}, 2, "names no folder below demo"},
		{"--body {", mockserver.Config{}, 2, "--body: is not JSON"},
		{"--out demo", mockserver.Config{}, 2, "--out: "},
		{"--version v2 --rows ./demo/v2/a.png", mockserver.Config{}, 2, "already an input"},
		{"--n 0", mockserver.Config{}, 2, "above 0"},
	} {
		mock := mockserver.Start(t, tc.cfg)
		d := drive(t.Context(), append([]string{"predict", "--url", mock.URL}, strings.Fields(tc.flags)...)...)
		assert.Equal(t, driven{tc.status, "", d.stderr}, d, tc.flags)
		assert.Contains(t, d.stderr, tc.want)
		assert.Equal(t, 1, strings.Count(d.stderr, "\n"))
		assert.Zero(t, mock.Stats().Requests)
	}
}
