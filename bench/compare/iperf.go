//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// iperfReport is the part of iperf3's JSON that says what arrived in each second.
type iperfReport struct {
	Error     string `json:"error"`
	Intervals []struct {
		Sum struct {
			Start   float64 `json:"start"`
			Seconds float64 `json:"seconds"`
			Bytes   float64 `json:"bytes"`
		} `json:"sum"`
	} `json:"intervals"`
}

// mbit returns the rate after the warm-up.
func (r iperfReport) mbit() (float64, error) {
	if r.Error != "" {
		return 0, fmt.Errorf("iperf3: %s", r.Error)
	}
	var bytes, seconds float64
	for _, interval := range r.Intervals {
		if s := interval.Sum; s.Start+s.Seconds/2 > warmUp.Seconds() { // by its middle, since its ends are inexact
			bytes, seconds = bytes+s.Bytes, seconds+s.Seconds
		}
	}
	if seconds == 0 {
		return 0, errors.New("iperf3 reported nothing after the warm-up")
	}
	return bytes / seconds / bytesPerMbit, nil
}

func (b *bed) serveTCP(ctx context.Context) error {
	_, err := b.serve(ctx, 0, "listening", iperf3.program, "--server", "--forceflush")
	return err
}

// runTCP runs one flow from the first site to the second. The client receives, so
// that its report counts what arrived rather than what entered a socket's buffer.
func (b *bed) runTCP(ctx context.Context, algorithm string, duration time.Duration) (float64, error) {
	// iperf3 counts whole blocks, and its usual one would blur a slow link's rate.
	block := min(128<<10, int(b.shape(0, 1).BytesPerSecond/100))
	report, err := decode[iperfReport](output(b.command(ctx, 1, iperf3.program, "--client", b.host(0).Address.String(),
		"--reverse", "--congestion", algorithm, "--length", strconv.Itoa(block),
		"--time", fmt.Sprintf("%.0f", duration.Seconds()), "--json")))
	if err != nil {
		return 0, err
	}
	return report.mbit()
}

// measureTCP returns the Mbit/s of one flow on a new network.
func measureTCP(ctx context.Context, l *lab, lay layout, algorithm string, duration time.Duration) (float64, error) {
	return onBed(l, lay, func(b *bed) (float64, error) {
		if err := b.serveTCP(ctx); err != nil {
			return 0, err
		}
		return b.runTCP(ctx, algorithm, duration)
	})
}
