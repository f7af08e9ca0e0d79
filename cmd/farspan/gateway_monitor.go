package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/internal/monitor"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// monitoring says how a gateway logs, and where it serves its metrics.
type monitoring struct {
	newLog  func() (*slog.Logger, error)
	metrics string
}

func addMonitoringFlags(cmd *cobra.Command) *monitoring {
	m := &monitoring{newLog: addLogFlag(cmd)}
	cmd.Flags().StringVar(&m.metrics, "metrics", "", "serve /metrics and /healthz at `[HOST]:PORT`, on loopback without a HOST; or off (default: any free port)")
	return m
}

// addLogFlag returns what makes a daemon's log, once the flags are read.
func addLogFlag(cmd *cobra.Command) func() (*slog.Logger, error) {
	format := cmd.Flags().String("log-format", "text", "the log's `format`: text or json")
	return func() (*slog.Logger, error) {
		switch *format {
		case "text":
			return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)), nil
		case "json":
			return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil)), nil
		}
		return nil, fmt.Errorf("--log-format is text or json, not %q", *format)
	}
}

// serve runs a gateway with its log and metrics.
func (m *monitoring) serve(ctx context.Context, daemon launch.Daemon) (err error) {
	if daemon.Log, err = m.newLog(); err != nil {
		return err
	}
	daemon.Reloads = reloadOnHangUp(ctx, daemon.Sites.Path, daemon.Log)
	slog.SetDefault(daemon.Log) // for quic-go's advice on socket buffers
	site, err := daemon.Sites.Site(daemon.Site)
	if err != nil {
		return err
	}
	log := daemon.Log.With("site", site.Name)

	var serving sync.WaitGroup
	defer serving.Wait()
	monitored, stop := context.WithCancel(ctx)
	defer stop()
	switch l, err := m.listen(); {
	case err != nil && m.metrics != "":
		return fmt.Errorf("--metrics: %w", err)
	case err != nil: // nobody asked for them, so jobs must not fail for them
		log.Warn("cannot serve metrics", "error", err)
	case l != nil:
		daemon.Metrics = "http://" + l.Addr().String() + "/metrics"
		serving.Go(func() {
			monitor.Serve(monitored, l, func(ctx context.Context) (wire.Status, error) {
				status, err := launch.StatusOf(ctx, site)
				return status.Status, err
			}, log)
		})
	}
	return launch.Serve(ctx, daemon)
}

// listen returns nil if metrics are off.
func (m *monitoring) listen() (net.Listener, error) {
	if m.metrics == "off" {
		return nil, nil
	}
	host, port, err := net.SplitHostPort(cmp.Or(m.metrics, ":0"))
	if err != nil {
		return nil, fmt.Errorf("%q is neither [HOST]:PORT, such as :9447, nor off", m.metrics)
	}
	return net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
}
