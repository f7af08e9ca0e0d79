//go:build linux

package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/farspan-hpc/farspan/bench/internal/report"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

const forwarderPort = 8443

// carrierCases measure a stream where UDP is blocked.
func carrierCases() []benchCase {
	withoutUDP := func(name string, s emulate.Shape) benchCase {
		return benchCase{name: "carrier/" + name, peers: []tool{iperf3}, measure: func(ctx context.Context, l *lab) ([]report.Row, error) {
			return measureCarriers(ctx, l, uniform(s, 1, 1))
		}}
	}
	return []benchCase{
		withoutUDP("clean", link(40, 1000, 0)),
		withoutUDP("modest", link(40, 200, 0)),
		withoutUDP("long-lossy", link(100, 500, 0.001)),
	}
}

func measureCarriers(ctx context.Context, l *lab, lay layout) ([]report.Row, error) {
	duration := l.duration(streamTime)
	row := report.Row{Table: "One stream without UDP, in Mbit/s", Name: describe(lay.shape(0, 1))}
	add := func(role report.Role, column string, value float64) {
		log.Printf("  %s: %.3g", column, value)
		row.Add(role, column, value)
	}
	stream := []string{"stream", "--duration", duration.String()}
	direct, err := measureFarspan[streamResult](ctx, l, lay, []string{"--udp=false"}, stream...)
	if err != nil {
		return nil, err
	}
	add(report.Farspan, "farspan", direct.Mbit)

	var cpu time.Duration
	lay.forwarded = true
	forwarded, err := onBed(l, lay, func(b *bed) (result streamResult, err error) {
		if err := b.startGateways(ctx); err != nil {
			return result, err
		}
		forwarder, err := b.serve(ctx, 0, "forwarding", l.farspan, "forward", "--sites", b.siteFile(), "--address", b.address(0, forwarderPort))
		if err != nil {
			return result, err
		}
		result, err = runBench[streamResult](ctx, b, stream...)
		forwarder.stop()
		cpu = forwarder.cmd.ProcessState.UserTime() + forwarder.cmd.ProcessState.SystemTime()
		return result, err
	})
	if err != nil {
		return nil, err
	}
	add(report.Farspan, "farspan, forwarded", forwarded.Mbit)
	if l.peer {
		algorithm, err := defaultCongestionControl()
		if err != nil {
			return nil, err
		}
		mbit, err := measureTCP(ctx, l, lay, algorithm, duration)
		if err != nil {
			return nil, err
		}
		add(report.Peer, fmt.Sprint("TCP ", algorithm), mbit)
	}
	gigabytes := forwarded.Mbit * bytesPerMbit * duration.Seconds() / 1e9
	add(report.Detail, "forwarder's CPU, s/GB", cpu.Seconds()/gigabytes)
	return []report.Row{row}, nil
}

// defaultCongestionControl returns the algorithm that a gateway's TCP connections get.
func defaultCongestionControl() (string, error) {
	name, err := os.ReadFile("/proc/sys/net/ipv4/tcp_congestion_control")
	return strings.TrimSpace(string(name)), err
}
