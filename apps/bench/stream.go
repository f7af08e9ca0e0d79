package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
)

const (
	// WarmUp is how long traffic runs before it is measured.
	WarmUp = 2 * time.Second

	streamTag   = 2
	streamWords = 256 << 10 / 8 // in one message
	streamDepth = 8             // messages posted at once, at each end
)

// StreamResult is the outcome of [Stream].
type StreamResult struct {
	MbitPerSecond float64 `json:"mbit_per_s"`
	Seconds       float64 `json:"seconds"` // over which that was measured
}

// Stream sends incompressible data from the first rank to the last, and measures
// the rate at which it arrives from [WarmUp] until duration after the start.
func Stream(ctx context.Context, world *globalcomm.Comm, duration time.Duration) (*StreamResult, error) {
	if err := checkRun(world, duration); err != nil {
		return nil, err
	}
	if err := world.Barrier(ctx); err != nil {
		return nil, err
	}
	start, last := time.Now(), world.Size()-1
	result := make([]StreamResult, 1)
	var err error
	switch world.Rank() {
	case 0:
		err = pour(ctx, world, last, start.Add(duration))
	case last:
		result[0], err = gauge(ctx, world, 0, start.Add(WarmUp), start.Add(duration))
	}
	if err != nil {
		return nil, err
	}
	if err := globalcomm.Bcast(ctx, world, result, last); err != nil || world.Rank() != 0 {
		return nil, err
	}
	if result[0].Seconds == 0 {
		return nil, errors.New("too little arrived to measure: give a longer duration")
	}
	return &result[0], nil
}

func checkRun(world *globalcomm.Comm, duration time.Duration) error {
	if world.Size() < 2 {
		return errOneRank
	}
	if duration <= WarmUp {
		return fmt.Errorf("the duration must be longer than the warm-up of %v", WarmUp)
	}
	return nil
}

// pour sends noise to a rank until the end, and then an empty message for each receive that it has posted.
func pour(ctx context.Context, world *globalcomm.Comm, to int, end time.Time) error {
	var requests [streamDepth]*globalcomm.Request
	words := make([]uint64, streamDepth*streamWords)
	for n, ends := 0, 0; ends < streamDepth; n++ {
		slot := n % streamDepth
		if n >= streamDepth {
			if _, err := requests[slot].Wait(ctx); err != nil {
				return err
			}
		}
		message := words[slot*streamWords:][:streamWords]
		if ends > 0 || time.Now().After(end) {
			message, ends = nil, ends+1
		}
		fill(message, n)
		requests[slot] = globalcomm.Isend(world, message, to, streamTag)
	}
	return globalcomm.WaitAll(ctx, requests[:]...)
}

// gauge receives what pour sends, and measures between the last arrival before begin and the last before end.
func gauge(ctx context.Context, world *globalcomm.Comm, from int, begin, end time.Time) (StreamResult, error) {
	var requests [streamDepth]*globalcomm.Request
	words := make([]uint64, streamDepth*streamWords)
	message := func(n int) []uint64 { return words[n%streamDepth*streamWords:][:streamWords] }
	for n := range requests {
		requests[n] = globalcomm.Irecv(world, message(n), from, streamTag)
	}
	var first, last time.Time
	counted := 0
	for n, ends := 0, 0; ends < streamDepth; n++ {
		status, err := requests[n%streamDepth].Wait(ctx)
		if err != nil {
			return StreamResult{}, err
		}
		if status.Count == 0 {
			ends++
			continue
		}
		if now := time.Now(); now.Before(begin) || first.IsZero() {
			first = now
		} else if now.Before(end) {
			last, counted = now, counted+1
		}
		if err := checkStream(message(n), n); err != nil {
			return StreamResult{}, err
		}
		requests[n%streamDepth] = globalcomm.Irecv(world, message(n), from, streamTag)
	}
	seconds := last.Sub(first).Seconds()
	if counted == 0 || seconds == 0 {
		return StreamResult{}, nil
	}
	return StreamResult{MbitPerSecond: float64(counted) * streamWords * 64 / 1e6 / seconds, Seconds: seconds}, nil
}
