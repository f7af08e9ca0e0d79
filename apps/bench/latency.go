package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
)

const (
	pingTag = 3
	// maxPing is the largest message of a latency test.
	maxPing = 1 << 30
)

// LatencyResult is the outcome of [Latency]. Times are those of a round trip.
type LatencyResult struct {
	RoundTrips    int     `json:"round_trips"`
	Median        float64 `json:"median_ms"`
	P99           float64 `json:"p99_ms"`
	Max           float64 `json:"max_ms"`
	MbitPerSecond float64 `json:"load_mbit_per_s,omitempty"`
}

// Latency times round trips of size bytes between the first rank and the last,
// from [WarmUp] until duration after the start. If loaded, the second rank
// meanwhile streams to the last but one.
func Latency(ctx context.Context, world *globalcomm.Comm, size int, duration time.Duration, loaded bool) (*LatencyResult, error) {
	if err := checkRun(world, duration); err != nil {
		return nil, err
	}
	if loaded && world.Size() < 4 {
		return nil, errors.New("a loaded test needs at least four ranks")
	}
	if size < 8 || size > maxPing {
		return nil, fmt.Errorf("a message must have 8 to %d bytes", maxPing)
	}
	if err := world.Barrier(ctx); err != nil {
		return nil, err
	}
	start, last := time.Now(), world.Size()-1
	begin, end := start.Add(WarmUp), start.Add(duration)
	var times []time.Duration
	var load StreamResult
	var err error
	switch rank := world.Rank(); {
	case rank == 0:
		times, err = ping(ctx, world, last, size/8, begin, end)
	case rank == last:
		err = echo(ctx, world, 0, size/8)
	case loaded && rank == 1:
		err = pour(ctx, world, last-1, end)
	case loaded && rank == last-1:
		load, err = gauge(ctx, world, 1, begin, end)
	}
	if err != nil {
		return nil, err
	}
	rate := []float64{load.MbitPerSecond}
	if err := globalcomm.Bcast(ctx, world, rate, last-1); err != nil || world.Rank() != 0 {
		return nil, err
	}
	if len(times) == 0 {
		return nil, errors.New("no round trip began in time: give a longer duration")
	}
	slices.Sort(times)
	quantile := func(q float64) float64 { return milliseconds(times[int(q*float64(len(times)-1)+0.5)]) }
	return &LatencyResult{
		RoundTrips: len(times), Median: quantile(0.5), P99: quantile(0.99), Max: quantile(1), MbitPerSecond: rate[0],
	}, nil
}

// ping returns the times of the round trips that start between begin and end.
func ping(ctx context.Context, world *globalcomm.Comm, to, words int, begin, end time.Time) ([]time.Duration, error) {
	var times []time.Duration
	out, back := make([]uint64, words), make([]uint64, words)
	for n := 0; time.Now().Before(end); n++ {
		fill(out, n)
		sent := time.Now()
		if err := globalcomm.Send(ctx, world, out, to, pingTag); err != nil {
			return nil, err
		}
		if _, err := globalcomm.Recv(ctx, world, back, to, pingTag); err != nil {
			return nil, err
		}
		if sent.After(begin) {
			times = append(times, time.Since(sent))
		}
		if err := checkStream(back, n); err != nil {
			return nil, err
		}
	}
	return times, globalcomm.Send(ctx, world, out[:0], to, pingTag)
}

// echo returns each message until an empty one comes.
func echo(ctx context.Context, world *globalcomm.Comm, from, words int) error {
	message := make([]uint64, words)
	for {
		status, err := globalcomm.Recv(ctx, world, message, from, pingTag)
		if err != nil || status.Count == 0 {
			return err
		}
		if err := globalcomm.Send(ctx, world, message, from, pingTag); err != nil {
			return err
		}
	}
}
