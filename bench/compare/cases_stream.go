//go:build linux

package main

import (
	"context"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/farspan-hpc/farspan/bench/internal/report"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

const (
	streamTime = 16 * time.Second
	// minShortRate is the slowest link over which a short run delivers enough messages to measure.
	minShortRate = 10 * bytesPerMbit
)

// A streamCase measures one stream of incompressible data between two sites.
type streamCase struct {
	table, label string
	layout       layout
	tcp          []string // the peers: congestion algorithms,
	connections  []int    // and numbers of bare QUIC connections
}

func streamCases() []benchCase {
	contest := func(name string, s emulate.Shape) benchCase {
		c := streamCase{
			table: "One stream, in Mbit/s", label: describe(s), layout: uniform(s, 1, 1),
			tcp: []string{"cubic", "bbr"}, connections: []int{1, 16, 64, 128, 256},
		}
		return benchCase{name: "stream/" + name, peers: []tool{iperf3}, measure: c.measure}
	}
	hardship := func(name string, lay layout, remark string) benchCase {
		c := streamCase{table: "One stream in hard conditions, in Mbit/s", label: describe(lay.shape(0, 1)) + remark, layout: lay, tcp: []string{"cubic"}}
		return benchCase{name: "stream/" + name, peers: []tool{iperf3}, measure: c.measure}
	}
	gigabit := link(40, 1000, 0)
	reordering := link(40, 200, 0)
	reordering.Reorder = 0.15
	smallBuffers, noGSO := uniform(gigabit, 1, 1), uniform(gigabit, 1, 1)
	smallBuffers.udpBuffer = stockUDPBuffer // TCP sizes its own buffers, whatever rmem_max is
	noGSO.env = []string{"QUIC_GO_DISABLE_GSO=true"}
	return []benchCase{
		contest("clean", gigabit),
		contest("rare-loss", link(40, 1000, 0.0001)),
		contest("long-lossy", link(100, 500, 0.001)),
		hardship("300ms", uniform(link(300, 300, 0), 1, 1), ""),
		hardship("heavy-loss", uniform(link(40, 200, 0.01), 1, 1), ""),
		hardship("reordered", uniform(reordering, 1, 1), ""),
		hardship("small-buffers", smallBuffers, ", 416 KiB buffers"),
		hardship("no-gso", noGSO, ", no GSO"),
		hardship("slow", uniform(link(156, 1.6, 0), 1, 1), ""), // Stuttgart to Pittsburgh in 1999
	}
}

func (c streamCase) measure(ctx context.Context, l *lab) ([]report.Row, error) {
	duration := l.duration(streamTime)
	if !c.layout.loopback && c.layout.shape(0, 1).BytesPerSecond < minShortRate {
		duration = warmUp + streamTime
	}
	row := report.Row{Table: c.table, Name: c.label, ChartLabel: "stream, " + c.label}
	add := func(role report.Role, column string, mbit float64) {
		log.Printf("  %s: %.1f Mbit/s", column, mbit)
		row.Add(role, column, mbit)
	}
	ours, err := measureFarspan[streamResult](ctx, l, c.layout, nil, "stream", "--duration", duration.String())
	if err != nil {
		return nil, err
	}
	if add(report.Farspan, "farspan", ours.Mbit); !l.peer {
		return []report.Row{row}, nil
	}
	for _, algorithm := range c.tcp {
		mbit, err := measureTCP(ctx, l, c.layout, algorithm, duration)
		if err != nil {
			return nil, err
		}
		add(report.Peer, map[string]string{"cubic": "TCP cubic", "bbr": "TCP BBR"}[algorithm], mbit)
	}
	best := 0.0
	for _, n := range c.connections {
		result, err := measureQUIC[streamResult](ctx, l, c.layout, "-stream", strconv.Itoa(n), "-duration", duration.String())
		if err != nil {
			return nil, err
		}
		add(report.Detail, fmt.Sprint("quic-go ×", n), result.Mbit)
		best = max(best, result.Mbit)
	}
	if len(c.connections) > 0 {
		row.Add(report.Peer, "best quic-go", best)
	}
	return []report.Row{row}, nil
}

func loopbackCases() []benchCase {
	stream := streamCase{
		table: "Large messages with no link, in Mbit/s", label: "loopback",
		layout: layout{ranks: []int{1, 1}, loopback: true}, connections: []int{1, 16},
	}
	return []benchCase{{name: "loopback/rate", measure: measureRate}, {name: "loopback/stream", measure: stream.measure}}
}

func measureRate(ctx context.Context, l *lab) ([]report.Row, error) {
	count := "100000"
	if l.short {
		count = "10000"
	}
	result, err := measureFarspan[rateResult](ctx, l, layout{ranks: []int{64, 64}, loopback: true}, nil, "rate", "--count", count)
	row := report.Row{Table: "Messages of 64 bytes with no link", Name: "64 ranks to 64"}
	row.Add(report.Farspan, "million messages a second", result.MessagesPerSecond/1e6)
	row.Add(report.Detail, "bytes of framing for each", result.FramingBytes)
	return []report.Row{row}, err
}
