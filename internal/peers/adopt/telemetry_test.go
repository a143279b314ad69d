package adopt_test

import (
	"context"
	"net/http"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/goodput/goodput/benchtest"
)

var (
	tracer   = otel.Tracer("gateway")
	inFlight = promauto.NewGauge(prometheus.GaugeOpts{Name: "gateway_in_flight"})
)

func instrumented(registry prometheus.Registerer, upstream string) http.Handler {
	u, _ := url.Parse(upstream)
	proxy := httputil.NewSingleHostReverseProxy(u)
	proxy.Transport = otelhttp.NewTransport(http.DefaultTransport)
	relay := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, span := tracer.Start(r.Context(), "relay")
		defer span.End()
		proxy.ServeHTTP(w, r.WithContext(ctx))
	})
	seconds := promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{Name: "gateway_seconds"}, []string{"code"})
	return otelhttp.NewHandler(promhttp.InstrumentHandlerInFlight(inFlight, promhttp.InstrumentHandlerDuration(seconds, relay)), "gateway")
}

func startTracing() (stop func()) {
	provider := trace.NewTracerProvider(trace.WithBatcher(tracetest.NewNoopExporter()))
	otel.SetTracerProvider(provider)
	return func() { _ = provider.Shutdown(context.Background()) }
}

var traced = benchtest.Handler(func(e *benchtest.Env) http.Handler {
	e.Cleanup(startTracing())
	return instrumented(prometheus.DefaultRegisterer, e.Mock(model).URL)
})

func TestTelemetry(t *testing.T) { works(t, traced) }

// As when TestMain starts tracing: the batch processor is outside the round.
func TestTelemetryStartedOutside(t *testing.T) {
	defer startTracing()()
	works(t, benchtest.Handler(func(e *benchtest.Env) http.Handler {
		return instrumented(prometheus.DefaultRegisterer, e.Mock(model).URL)
	}))
}

func TestTelemetryNeverStopped(t *testing.T) {
	target := benchtest.Handler(func(e *benchtest.Env) http.Handler {
		startTracing()
		return instrumented(prometheus.DefaultRegisterer, e.Mock(model).URL)
	})
	t.Run("conform", func(t *testing.T) { benchtest.Conform(t, target) })
	t.Run("run", func(t *testing.T) {
		fails(t, func(t *testing.T) { benchtest.Run(t, target, streams) }, "goroutines are still running", "batch_span_processor.go", "e.Cleanup")
	})
}

// Run has no process of its own, so its rounds share the global registry.
func TestTelemetryRunTwice(t *testing.T) {
	fails(t, func(t *testing.T) {
		benchtest.Run(t, traced, streams)
		benchtest.Run(t, traced, streams)
	}, `panic in the set-up function: duplicate metrics collector registration attempted\s+at \S+telemetry_test.go:\d+`)
}

func TestTelemetryRunTwiceWithOwnRegistry(t *testing.T) {
	target := benchtest.Handler(func(e *benchtest.Env) http.Handler {
		e.Cleanup(startTracing())
		return instrumented(prometheus.NewRegistry(), e.Mock(model).URL)
	})
	for range 2 {
		require.NoError(t, benchtest.Run(t, target, streams).Err())
	}
}
