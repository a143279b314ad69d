package unit

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/mockserver"
)

func TestCutStream(t *testing.T) {
	srv := mockserver.Start(t, mockserver.Config{
		Script: []mockserver.Reply{{Text: "The capital of France is Paris."}},
		Faults: []mockserver.Fault{
			{Kind: mockserver.StatusJSON, Status: 503, First: 1},
			{Kind: mockserver.Cut, After: 3},
		},
	})
	client := Client{BaseURL: srv.BaseURL(), Key: "test-key", Model: "small", Retries: 5}

	text, err := client.Chat(t.Context(), "Capital?")

	assert.Equal(t, "The capital of", text)
	assert.ErrorIs(t, err, ErrCut)
	sent := srv.Journal()
	require.Len(t, sent, 2, "it retries the 503, but not a stream that has begun")
	assert.Equal(t, "Bearer test-key", sent[1].Header.Get("Authorization"))
	assert.JSONEq(t, `{"model":"small","stream":true,"messages":[{"role":"user","content":"Capital?"}]}`, string(sent[1].Body))
}
