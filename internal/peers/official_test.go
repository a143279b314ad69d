package peers_test

import (
	"context"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/mockserver"
)

func official(server *mockserver.Server) *openai.Client {
	return new(openai.NewClient(option.WithBaseURL(server.BaseURL()), option.WithHTTPClient(server.Client()),
		option.WithAPIKey(key), option.WithMaxRetries(0)))
}

func officialUsage(a answer, u openai.CompletionUsage) answer {
	a.Prompt, a.Cached, a.Completion = int(u.PromptTokens), int(u.PromptTokensDetails.CachedTokens), int(u.CompletionTokens)
	return a
}

func TestOfficialChat(t *testing.T) {
	params := openai.ChatCompletionNewParams{Model: model, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt)}}
	convert := func(t *testing.T, c *openai.ChatCompletion) answer {
		require.Len(t, c.Choices, 1)
		message := c.Choices[0].Message
		a := answer{Text: message.Content, Refusal: message.Refusal}
		for i, call := range message.ToolCalls {
			assert.NotEmpty(t, call.ID)
			a.addToCall(i, call.Function.Name, call.Function.Arguments)
		}
		assert.Equal(t, a.Calls != nil, c.Choices[0].FinishReason == "tool_calls")
		return officialUsage(a, c.Usage)
	}
	t.Run("plain", func(t *testing.T) {
		check(t, allReplies, func(ctx context.Context, t *testing.T, server *mockserver.Server) answer {
			completion, err := official(server).Chat.Completions.New(ctx, params)
			require.NoError(t, err)
			return convert(t, completion)
		})
	})
	t.Run("stream", func(t *testing.T) {
		params.StreamOptions.IncludeUsage = openai.Bool(true)
		check(t, allReplies, func(ctx context.Context, t *testing.T, server *mockserver.Server) answer {
			stream := official(server).Chat.Completions.NewStreaming(ctx, params)
			defer stream.Close()
			var sum openai.ChatCompletionAccumulator
			for stream.Next() {
				require.True(t, sum.AddChunk(stream.Current()))
			}
			require.NoError(t, stream.Err())
			return convert(t, &sum.ChatCompletion)
		})
	})
}

func TestOfficialCompletions(t *testing.T) {
	params := openai.CompletionNewParams{Model: model, Prompt: openai.CompletionNewParamsPromptUnion{OfString: openai.String(prompt)}}
	t.Run("plain", func(t *testing.T) {
		check(t, textReplies, func(ctx context.Context, t *testing.T, server *mockserver.Server) answer {
			completion, err := official(server).Completions.New(ctx, params)
			require.NoError(t, err)
			require.Len(t, completion.Choices, 1)
			return officialUsage(answer{Text: completion.Choices[0].Text}, completion.Usage)
		})
	})
	t.Run("stream", func(t *testing.T) {
		params.StreamOptions.IncludeUsage = openai.Bool(true)
		check(t, textReplies, func(ctx context.Context, t *testing.T, server *mockserver.Server) (a answer) {
			stream := official(server).Completions.NewStreaming(ctx, params)
			defer stream.Close()
			for stream.Next() {
				for _, choice := range stream.Current().Choices {
					a.Text += choice.Text
				}
				a = officialUsage(a, stream.Current().Usage)
			}
			require.NoError(t, stream.Err())
			return a
		})
	})
}

func TestOfficialResponses(t *testing.T) {
	params := responses.ResponseNewParams{Model: model, Input: responses.ResponseNewParamsInputUnion{OfString: openai.String(prompt)}}
	convert := func(t *testing.T, r *responses.Response) answer {
		assert.Equal(t, responses.ResponseStatusCompleted, r.Status)
		a := answer{
			Text: r.OutputText(), Prompt: int(r.Usage.InputTokens),
			Cached: int(r.Usage.InputTokensDetails.CachedTokens), Completion: int(r.Usage.OutputTokens),
		}
		for _, item := range r.Output {
			if call, ok := item.AsAny().(responses.ResponseFunctionToolCall); ok {
				assert.NotEmpty(t, call.CallID)
				a.addToCall(len(a.Calls), call.Name, call.Arguments)
			}
			for _, part := range item.Content {
				a.Refusal += part.Refusal
			}
		}
		return a
	}
	t.Run("plain", func(t *testing.T) {
		check(t, allReplies, func(ctx context.Context, t *testing.T, server *mockserver.Server) answer {
			response, err := official(server).Responses.New(ctx, params)
			require.NoError(t, err)
			return convert(t, response)
		})
	})
	t.Run("stream", func(t *testing.T) {
		check(t, allReplies, func(ctx context.Context, t *testing.T, server *mockserver.Server) answer {
			stream := official(server).Responses.NewStreaming(ctx, params)
			defer stream.Close()
			var deltas, final answer
			for stream.Next() {
				event := stream.Current()
				deltas.addEvent(event.Type, event.Delta, event.Item.Type, event.Item.Name)
				if event.Type == "response.completed" {
					final = convert(t, &event.Response)
				}
			}
			require.NoError(t, stream.Err())
			assert.Equal(t, answer{Text: final.Text, Refusal: final.Refusal, Calls: final.Calls}, deltas)
			return final
		})
	})
}
