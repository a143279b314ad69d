package adopt_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	community "github.com/sashabaranov/go-openai"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/internal/peers/whole"
)

func onOpenAIGo(options ...option.RequestOption) benchtest.Target {
	return benchtest.Client(func(e *benchtest.Env) benchtest.CallFunc {
		client := openai.NewClient(append(options, option.WithBaseURL(e.Mock(model).BaseURL()), option.WithAPIKey("test-key"))...)
		return func(ctx context.Context, c *benchtest.Call) error {
			params := openai.ChatCompletionNewParams{Model: c.Model, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(c.Prompt)}}
			params.StreamOptions.IncludeUsage = openai.Bool(true)
			if c.MaxTokens > 0 {
				params.MaxCompletionTokens = openai.Int(int64(c.MaxTokens))
			}
			stream := client.Chat.Completions.NewStreaming(ctx, params)
			defer stream.Close()
			for stream.Next() {
				chunk := stream.Current()
				for _, choice := range chunk.Choices {
					c.Text(choice.Delta.Content)
				}
				c.Usage(int(chunk.Usage.CompletionTokens))
			}
			return stream.Err()
		}
	})
}

func onGoOpenAI(httpClient *http.Client) benchtest.Target {
	return benchtest.Client(func(e *benchtest.Env) benchtest.CallFunc {
		cfg := community.DefaultConfig("test-key")
		cfg.BaseURL, cfg.HTTPClient = e.Mock(model).BaseURL(), httpClient
		client := community.NewClientWithConfig(cfg)
		return func(ctx context.Context, c *benchtest.Call) error {
			stream, err := client.CreateChatCompletionStream(ctx, community.ChatCompletionRequest{
				Model: c.Model, MaxCompletionTokens: c.MaxTokens, StreamOptions: &community.StreamOptions{IncludeUsage: true},
				Messages: []community.ChatCompletionMessage{{Role: "user", Content: c.Prompt}},
			})
			if err != nil {
				return err
			}
			defer stream.Close()
			for {
				chunk, err := stream.Recv()
				if errors.Is(err, io.EOF) {
					return nil
				}
				if err != nil {
					return err
				}
				for _, choice := range chunk.Choices {
					c.Text(choice.Delta.Content)
				}
				if chunk.Usage != nil {
					c.Usage(chunk.Usage.CompletionTokens)
				}
			}
		}
	})
}

var strict = &http.Client{Transport: whole.Transport{RoundTripper: http.DefaultTransport}}

func TestOpenAIGo(t *testing.T) { works(t, onOpenAIGo(option.WithHTTPClient(strict))) }

func TestGoOpenAI(t *testing.T) { benchtest.Conform(t, onGoOpenAI(strict)) }

func TestSDKsTakeACutStreamForAWholeOne(t *testing.T) {
	for name, target := range map[string]benchtest.Target{"openai-go": onOpenAIGo(), "go-openai": onGoOpenAI(&http.Client{})} {
		t.Run(name, func(t *testing.T) {
			failsOnly(t, target, []string{"cut-stream"}, `upstream broke off \(cut\) .* passed for a whole reply`)
		})
	}
}
