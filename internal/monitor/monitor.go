// Package monitor serves a gateway's metrics and health over HTTP.
//
// Anyone who can reach the port may read them, so they name no job and no user.
package monitor

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// Limits that keep strangers from costing the gateway its descriptors or memory.
const (
	maxConnections = 32
	maxHeader      = 16 << 10
	readTimeout    = 5 * time.Second
	writeTimeout   = 15 * time.Second
)

// A Source asks the gateway for its status.
type Source func(context.Context) (wire.Status, error)

// Serve answers on l, which it takes over, until ctx ends.
func Serve(ctx context.Context, l net.Listener, source Source, log *slog.Logger) {
	server := &http.Server{
		Handler: handler(ctx, source), ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, MaxHeaderBytes: maxHeader,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(netutil.LimitListener(l, maxConnections)); ctx.Err() == nil {
		log.Warn("stopped serving metrics", "error", err)
	}
}

func handler(ctx context.Context, source Source) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collector(func() (wire.Status, error) { return source(ctx) }),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if _, err := source(r.Context()); err != nil {
			http.Error(w, "the gateway does not answer", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}
