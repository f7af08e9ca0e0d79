package bench

import (
	"context"
	"errors"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
)

const (
	rateTag   = 4
	rateWords = 64 / 8
)

// RateResult is the outcome of [Rate].
type RateResult struct {
	Senders           int     `json:"senders"`
	MessagesPerSecond float64 `json:"messages_per_s"`
	FramingBytes      float64 `json:"framing_bytes"` // added to each message on the link, QUIC's own apart
}

// Rate has each rank of the first site send count messages of 64 bytes to a rank of
// the second. The time runs from a barrier before the first to a barrier after the last.
func Rate(ctx context.Context, world *globalcomm.Comm, count int) (*RateResult, error) {
	sites := world.Sites()
	if len(sites) < 2 || count < 1 {
		return nil, errors.New("this benchmark needs at least two sites and one message")
	}
	pairs := min(len(sites[0].Ranks), len(sites[1].Ranks))
	firstReceiver := sites[1].Ranks[0]
	if err := world.Barrier(ctx); err != nil {
		return nil, err
	}
	start, message := time.Now(), make([]uint64, rateWords)
	for n := range count {
		var err error
		if rank := world.Rank(); rank < pairs {
			fill(message, n)
			err = globalcomm.Send(ctx, world, message, firstReceiver+rank, rateTag)
		} else if sender := rank - firstReceiver; sender >= 0 && sender < pairs {
			if _, err = globalcomm.Recv(ctx, world, message, sender, rateTag); err == nil {
				err = checkStream(message, n)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if err := world.Barrier(ctx); err != nil || world.Rank() != 0 {
		return nil, err
	}
	took, messages := time.Since(start), float64(pairs)*float64(count)
	traffic, err := world.Traffic(ctx)
	if err != nil {
		return nil, err
	}
	return &RateResult{
		Senders: pairs, MessagesPerSecond: messages / took.Seconds(),
		FramingBytes: float64(traffic[0].WireBytes-traffic[0].Bytes) / messages,
	}, nil
}
