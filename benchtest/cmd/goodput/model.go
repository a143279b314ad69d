package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/goodput/goodput/internal/load"
)

// discoverModel may find none, since many servers need none, and one that does will say so.
func discoverModel(ctx context.Context, h *load.HTTP, limit time.Duration, stderr io.Writer) string {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	model, err := h.DiscoverModel(ctx)
	if err != nil {
		fmt.Fprintf(stderr, "goodput bench: sending no model, as --model is not set and the server named none: %v\n", err)
	}
	return model
}

// A servedModel is what a /predict server says that it runs. It may still hold a credential.
type servedModel struct{ Model, Version string }

func servedBy(info load.Info) servedModel {
	return servedModel{infoText(info.Model), infoText(info.Version)}
}

// discoverServed finds nothing on a server without /info, which bench does not require.
func discoverServed(ctx context.Context, h *load.HTTP, limit time.Duration) servedModel {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	info, _ := h.Info(ctx)
	return servedBy(info)
}

// infoText returns a string's text, and any other value as it is written.
func infoText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
