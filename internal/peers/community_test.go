package peers_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"testing"

	"github.com/sashabaranov/go-openai"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goodput/goodput/mockserver"
)

func community(server *mockserver.Server) *openai.Client {
	cfg := openai.DefaultConfig(key)
	cfg.BaseURL, cfg.HTTPClient = server.BaseURL(), server.Client()
	return openai.NewClientWithConfig(cfg)
}

func communityUsage(a answer, u *openai.Usage) answer {
	if u != nil {
		a.Prompt, a.Completion = u.PromptTokens, u.CompletionTokens
		if u.PromptTokensDetails != nil {
			a.Cached = u.PromptTokensDetails.CachedTokens
		}
	}
	return a
}

// receive reads a stream to its end.
func receive[T any](t *testing.T, recv func() (T, error)) (events []T) {
	for {
		event, err := recv()
		if errors.Is(err, io.EOF) {
			return events
		}
		require.NoError(t, err)
		events = append(events, event)
	}
}

func TestCommunityChat(t *testing.T) {
	request := openai.ChatCompletionRequest{Model: model, Messages: []openai.ChatCompletionMessage{{Role: "user", Content: prompt}}}
	t.Run("plain", func(t *testing.T) {
		check(t, allReplies, func(ctx context.Context, t *testing.T, server *mockserver.Server) answer {
			completion, err := community(server).CreateChatCompletion(ctx, request)
			require.NoError(t, err)
			require.Len(t, completion.Choices, 1)
			message := completion.Choices[0].Message
			a := answer{Text: message.Content, Refusal: message.Refusal}
			for i, call := range message.ToolCalls {
				a.addToCall(i, call.Function.Name, call.Function.Arguments)
			}
			return communityUsage(a, &completion.Usage)
		})
	})
	t.Run("stream", func(t *testing.T) {
		request.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
		check(t, allReplies, func(ctx context.Context, t *testing.T, server *mockserver.Server) (a answer) {
			stream, err := community(server).CreateChatCompletionStream(ctx, request)
			require.NoError(t, err)
			defer stream.Close()
			for _, chunk := range receive(t, stream.Recv) {
				for _, choice := range chunk.Choices {
					a.Text += choice.Delta.Content
					a.Refusal += choice.Delta.Refusal
					for _, call := range choice.Delta.ToolCalls {
						require.NotNil(t, call.Index)
						a.addToCall(*call.Index, call.Function.Name, call.Function.Arguments)
					}
				}
				a = communityUsage(a, chunk.Usage)
			}
			return a
		})
	})
}

func TestCommunityCompletions(t *testing.T) {
	request := openai.CompletionRequest{Model: model, Prompt: prompt}
	add := func(a answer, c openai.CompletionResponse) answer {
		for _, choice := range c.Choices {
			a.Text += choice.Text
		}
		return communityUsage(a, c.Usage)
	}
	t.Run("plain", func(t *testing.T) {
		check(t, textReplies, func(ctx context.Context, t *testing.T, server *mockserver.Server) answer {
			completion, err := community(server).CreateCompletion(ctx, request)
			require.NoError(t, err)
			return add(answer{}, completion)
		})
	})
	t.Run("stream", func(t *testing.T) {
		request.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
		check(t, textReplies, func(ctx context.Context, t *testing.T, server *mockserver.Server) (a answer) {
			stream, err := community(server).CreateCompletionStream(ctx, request)
			require.NoError(t, err)
			defer stream.Close()
			for _, chunk := range receive(t, stream.Recv) {
				a = add(a, chunk)
			}
			return a
		})
	})
}

func TestCommunityResponses(t *testing.T) {
	request := openai.CreateResponseRequest{Model: model, Input: prompt}
	convert := func(t *testing.T, r *openai.CreateResponseResponse) answer {
		require.NotNil(t, r.Usage)
		require.NotNil(t, r.Usage.InputTokensDetails)
		a := answer{
			Text: r.GetOutputText(), Prompt: r.Usage.InputTokens,
			Cached: r.Usage.InputTokensDetails.CachedTokens, Completion: r.Usage.OutputTokens,
		}
		// The SDK leaves the output untyped, and offers a type to decode it into.
		output, err := json.Marshal(r.Output)
		require.NoError(t, err)
		var items []openai.ResponseOutputItem
		require.NoError(t, json.Unmarshal(output, &items))
		for _, item := range items {
			if item.Type == "function_call" {
				a.addToCall(len(a.Calls), item.Name, item.Arguments)
			}
			for _, part := range item.Content {
				a.Refusal += part.Refusal
			}
		}
		return a
	}
	t.Run("plain", func(t *testing.T) {
		check(t, allReplies, func(ctx context.Context, t *testing.T, server *mockserver.Server) answer {
			response, err := community(server).CreateResponse(ctx, request)
			require.NoError(t, err)
			return convert(t, &response)
		})
	})
	t.Run("stream", func(t *testing.T) {
		check(t, allReplies, func(ctx context.Context, t *testing.T, server *mockserver.Server) answer {
			stream, err := community(server).CreateResponseStream(ctx, request)
			require.NoError(t, err)
			defer stream.Close()
			var deltas, final answer
			for _, event := range receive(t, stream.Recv) {
				var item openai.ResponseOutputItem
				if event.Item != nil {
					item = *event.Item
				}
				deltas.addEvent(string(event.Type), event.Delta, item.Type, item.Name)
				if event.Type == "response.completed" {
					final = convert(t, event.Response)
				}
			}
			assert.Equal(t, answer{Text: final.Text, Refusal: final.Refusal, Calls: final.Calls}, deltas)
			return final
		})
	})
}
