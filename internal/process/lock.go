// Package process ties other processes to this one, and makes processes take turns.
package process

import (
	"context"
	"fmt"
	"io"
	"time"
)

// Lock waits until no other process or test holds dir, and holds it until the
// result is closed or this process ends. It leaves no file behind.
func Lock(ctx context.Context, dir string) (io.Closer, error) {
	for {
		held, err := tryLock(dir)
		if held != nil || err != nil {
			return held, err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for the lock on %s: %w", dir, context.Cause(ctx))
		case <-time.After(20 * time.Millisecond):
		}
	}
}
