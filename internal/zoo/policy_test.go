package zoo_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/goodput/goodput/benchtest"
	"github.com/goodput/goodput/internal/zoo"
)

// Conform must not take a sound policy for a defect.
func TestConformAcceptsPolicies(t *testing.T) {
	t.Parallel()
	t.Run("gateway", func(t *testing.T) {
		benchtest.Conform(t, benchtest.Handler(func(e *benchtest.Env) http.Handler {
			first, second := zoo.Gateway(e.Mock(zoo.Upstream).URL, zoo.Variant{}), zoo.Gateway(e.Mock(zoo.Upstream).URL, zoo.Variant{})
			aside := func(ctx context.Context, body string, limit time.Duration) {
				ctx, cancel := context.WithTimeout(ctx, limit)
				defer cancel()
				defer func() { _ = recover() }() // the gateway aborts what is cut
				second.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1/chat/completions", strings.NewReader(body)))
			}
			go aside(e.Context(), `{"messages":[{"role":"user","content":"a health probe"}]}`, time.Minute)
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if !bytes.Contains(body, []byte(`"stream":true`)) {
					http.Error(w, "only streams are served", http.StatusBadRequest)
					return
				}
				// A hedge that loses.
				time.AfterFunc(5*time.Millisecond, func() { aside(r.Context(), string(body), 5*time.Millisecond) })
				r.Body = io.NopCloser(bytes.NewReader(body))
				first.ServeHTTP(w, r)
			})
		}), benchtest.SkipChecks("leak", "large-event"))
	})
	t.Run("a goroutine for each cached reply", func(t *testing.T) {
		benchtest.Conform(t, benchtest.Handler(func(e *benchtest.Env) http.Handler {
			gateway := zoo.Gateway(e.Mock(zoo.Upstream).URL, zoo.Variant{})
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if gateway.ServeHTTP(w, r); r.Context().Err() == nil {
					go time.Sleep(10 * time.Minute)
				}
			})
		}), benchtest.SkipChecks("large-event"))
	})
	t.Run("client that sheds load", func(t *testing.T) {
		benchtest.Conform(t, benchtest.Client(func(e *benchtest.Env) benchtest.CallFunc {
			call, slots := zoo.Client(e.Mock(zoo.Upstream).URL, ""), make(chan struct{}, 4)
			return func(ctx context.Context, c *benchtest.Call) error {
				select {
				case slots <- struct{}{}:
					defer func() { <-slots }()
					return call(ctx, c)
				default:
					return errors.New("too many calls at once")
				}
			}
		}), benchtest.SkipChecks("leak", "large-event"))
	})
}
