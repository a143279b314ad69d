package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/goodput/goodput/mockserver"
)

func TestExtraMayNotUndoAFlag(t *testing.T) {
	for flags, want := range map[string]string{
		`--max-tokens 8 --extra {"max_completion_tokens":9}`:      "--extra: its max_completion_tokens contradicts the limit of 8 tokens",
		`--output-tokens 4-9 --extra {"max_tokens":9}`:            "--extra: its max_tokens would replace each limit",
		`--model a --extra {"model":"b"}`:                         "--extra: its model contradicts",
		`--extra {"stream":true}`:                                 "--extra: its stream contradicts",
		`--ignore-eos --extra {"ignore_eos":false}`:               "--extra: its ignore_eos contradicts",
		`--mix name=a,max-tokens=8 --extra {"max_tokens":9}`:      "--extra: its max_tokens contradicts the limit of 8 tokens",
		`--max-tokens-field limit`:                                `--max-tokens-field: "limit" is not`,
		`--extra {"max_completion_tokens":9}`:                     "",
		`--max-tokens 9 --extra {"max_completion_tokens":9}`:      "",
		`--max-tokens 9 --max-tokens-field max_completion_tokens`: "",
		`--max-tokens 8 --mix name=a,"extra={""max_tokens"":9}"`:  "",
	} {
		got, mock := benchMock(t, mockserver.Config{}, "--requests 1 --concurrency 1 "+flags)
		if want != "" {
			assert.Equal(t, 2, got.status, flags)
			assert.Contains(t, got.stderr, want)
			assert.Empty(t, mock.Journal(), flags)
		} else if assert.Zero(t, got.status, got.stderr) {
			assert.Equal(t, 9, mock.Journal()[0].MaxTokens, flags)
		}
	}
}
