//go:build linux

package main

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/farspan-hpc/farspan/bench/internal/report"
)

const (
	// headStart lets the first flow fill the link before the second arrives.
	headStart = 3 * time.Second
	// overrun keeps both flows going until they have been measured.
	overrun = time.Second
	// tailTime yields some 1400 round trips, so that 14 lie beyond the 99th percentile.
	tailTime = 30 * time.Second
)

func neighbourCases() []benchCase {
	share := func(name string, cubicFirst bool) benchCase {
		return benchCase{name: "neighbour/" + name, tools: []tool{iperf3}, measure: func(ctx context.Context, l *lab) ([]report.Row, error) {
			return onBed(l, uniform(link(40, 200, 0), 1, 1), func(b *bed) ([]report.Row, error) { return b.share(ctx, cubicFirst) })
		}}
	}
	return []benchCase{share("cubic-first", true), share("farspan-first", false), {name: "neighbour/round-trip", measure: measureLoadedRoundTrip}}
}

// share runs farspan's stream and a cubic flow in the same direction. Their rates
// are counted at the link, headers included, so that both cover the very same seconds.
func (b *bed) share(ctx context.Context, cubicFirst bool) ([]report.Row, error) {
	if err := b.startGateways(ctx); err != nil {
		return nil, err
	}
	if err := b.serveTCP(ctx); err != nil {
		return nil, err
	}
	flows, ctx := errgroup.WithContext(ctx)
	first := func(d time.Duration) error {
		_, err := runBench[streamResult](ctx, b, "stream", "--duration", d.String())
		return err
	}
	second := func(d time.Duration) error {
		_, err := b.runTCP(ctx, "cubic", d)
		return err
	}
	shape := b.shape(0, 1)
	row := report.Row{Table: "Sharing a link (" + describe(shape) + "), in Mbit/s of IP packets", Name: "farspan starts first"}
	if cubicFirst {
		first, second, row.Name = second, first, "cubic starts first"
	}

	together := b.lab.duration(streamTime)
	flows.Go(func() error { return first(headStart + together + overrun) })
	sleep(ctx, headStart)
	flows.Go(func() error { return second(together + overrun) })
	sleep(ctx, warmUp)
	before, began := b.network.Traffic(0, 1), time.Now()
	sleep(ctx, together-warmUp)
	after, seconds := b.network.Traffic(0, 1), time.Since(began).Seconds()

	cubic := float64(after.TCPBytes-before.TCPBytes) / seconds
	row.Add(report.Farspan, "farspan", float64(after.UDPBytes-before.UDPBytes)/seconds/bytesPerMbit)
	row.Add(report.Detail, "TCP cubic", cubic/bytesPerMbit)
	row.Add(report.Detail, "cubic's share of the link, %", 100*cubic/shape.BytesPerSecond)
	return []report.Row{row}, flows.Wait()
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

func measureLoadedRoundTrip(ctx context.Context, l *lab) ([]report.Row, error) {
	shape := link(40, 200, 0)
	measure := func(loaded string) (latencyResult, error) {
		return measureFarspan[latencyResult](ctx, l, uniform(shape, 2, 2), nil, "latency", "--size", "8B", "--duration", l.duration(streamTime).String(), loaded)
	}
	idle, err := measure("--loaded=false")
	if err != nil {
		return nil, err
	}
	loaded, err := measure("--loaded")
	if err != nil {
		return nil, err
	}
	row := func(name string, idle, busy float64) report.Row {
		r := report.Row{Table: "Round trips of 8 bytes beside another rank's stream (" + describe(shape) + ")", Name: name, LowerIsBetter: true}
		r.Add(report.Detail, "idle, ms", idle)
		r.Add(report.Detail, "loaded, ms", busy)
		r.Add(report.Farspan, "loaded over idle", busy/idle)
		r.Add(report.Detail, "the stream, Mbit/s", loaded.LoadMbit)
		return r
	}
	return []report.Row{row("median", idle.Median, loaded.Median), row("99th percentile", idle.P99, loaded.P99)}, nil
}

func tailCases() []benchCase { return []benchCase{{name: "tail", measure: measureTail}} }

func measureTail(ctx context.Context, l *lab) ([]report.Row, error) {
	shape, duration := link(20, 200, 0.01), l.duration(tailTime).String()
	table := "Round trips of 512 bytes (" + describe(shape) + ")"
	rows := []report.Row{
		{Table: table, LowerIsBetter: true, Name: "median, ms"},
		{Table: table, LowerIsBetter: true, Name: "99th percentile, ms", ChartLabel: "99th percentile of a round trip, 1% loss"},
		{Table: table, LowerIsBetter: true, Name: "99th percentile over median"},
	}
	add := func(role report.Role, column string, r latencyResult) {
		for i, value := range []float64{r.Median, r.P99, r.P99 / r.Median} {
			rows[i].Add(role, column, value)
		}
	}
	ours, err := measureFarspan[latencyResult](ctx, l, uniform(shape, 1, 1), nil, "latency", "--size", "512B", "--duration", duration)
	if add(report.Farspan, "farspan", ours); err != nil || !l.peer {
		return rows, err
	}
	peer, err := measureQUIC[latencyResult](ctx, l, uniform(shape, 1, 1), "-echo", "512", "-duration", duration)
	add(report.Peer, "quic-go ×1", peer)
	return rows, err
}
