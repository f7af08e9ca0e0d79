//go:build linux

package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/farspan-hpc/farspan/bench/internal/barequic"
)

const (
	// quicMode is the hidden first argument with which this command runs itself at a site.
	quicMode = "bare-quic"
	quicPort = 4433
)

// measureQUIC runs bare quic-go on a new network: a server at the first site, and a client with these flags at the second.
func measureQUIC[T any](ctx context.Context, l *lab, lay layout, flags ...string) (T, error) {
	return onBed(l, lay, func(b *bed) (result T, err error) {
		words := []string{l.self, quicMode, "-server", b.address(0, quicPort)}
		if _, err := b.serve(ctx, 0, "listening", words...); err != nil {
			return result, err
		}
		return decode[T](output(b.command(ctx, 1, slices.Concat(words, flags)...)))
	})
}

func bareQUIC(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet(quicMode, flag.ExitOnError)
	address := flags.String("server", "", "the server's `address`")
	connections := flags.Int("stream", 0, "as the client, receive over this many `connections`")
	size := flags.Int("echo", 0, "as the client, time round trips of this many `bytes`")
	duration := flags.Duration("duration", 10*time.Second, "how long the client runs")
	_ = flags.Parse(args) // exits on error
	server, err := net.ResolveUDPAddr("udp4", *address)
	if err != nil {
		return err
	}
	local, serving := new(net.UDPAddr), *connections == 0 && *size == 0
	if serving {
		local = server
	}
	socket, err := net.ListenUDP("udp4", local)
	if err != nil {
		return err
	}
	transport, out := &quic.Transport{Conn: socket}, json.NewEncoder(os.Stdout)
	switch {
	case serving:
		fmt.Println("listening")
		return barequic.Serve(ctx, socket)
	case *connections > 0:
		rate, err := barequic.Stream(ctx, transport, server, *connections, warmUp, *duration)
		if err != nil {
			return err
		}
		return out.Encode(streamResult{Mbit: rate / bytesPerMbit})
	}
	times, err := barequic.RoundTrips(ctx, transport, server, *size, warmUp, *duration)
	if err != nil {
		return err
	}
	quantile := func(q float64) float64 { return times[int(q*float64(len(times)-1)+0.5)].Seconds() * 1e3 }
	return out.Encode(latencyResult{Median: quantile(0.5), P99: quantile(0.99)})
}
