package probe

import (
	"context"
	"crypto/rand"
	"math"
	mathrand "math/rand/v2"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
)

const (
	maxPings = 200

	minChunk, maxChunk   = 4 << 10, 256 << 10
	minWindow, maxWindow = 48 << 10, 512 << 20
	chunksInWindow       = 64

	// A gateway takes megabytes more than its link can send, which a slow link would need minutes
	// to drain. So the window is a few times the most that has arrived within a few round trips: enough
	// to grow faster than the link ramps up, and to keep it busy while a loss is repaired.
	windowTrips = 2
	windowSlack = 50 * time.Millisecond // for a busy host
)

// A sender is the measuring end of a pair.
type sender struct {
	Effort
	comm      *globalcomm.Comm
	peer, tag int
}

func (s *sender) measure(ctx context.Context) (Path, error) {
	roundTrip, err := s.shortestRoundTrip(ctx)
	if err != nil {
		return Path{}, err
	}
	goodput, err := s.stream(ctx, roundTrip)
	if err != nil {
		return Path{}, err
	}
	return pathOf(roundTrip, goodput), s.send(ctx, nil)
}

func (s *sender) send(ctx context.Context, data []byte) error {
	return globalcomm.Send(ctx, s.comm, data, s.peer, s.tag)
}

// awaitAnswer returns when the oldest unanswered message arrived, by the peer's clock.
func (s *sender) awaitAnswer(ctx context.Context) (time.Duration, error) {
	var at [1]time.Duration
	_, err := globalcomm.Recv(ctx, s.comm, at[:], s.peer, s.tag)
	return at[0], err
}

// shortestRoundTrip takes the least, since a queue, a loss, a busy host and a peer that comes late only ever add.
func (s *sender) shortestRoundTrip(ctx context.Context) (time.Duration, error) {
	shortest := time.Duration(math.MaxInt64)
	for n := 0; n < s.pings || n < maxPings && time.Duration(n)*shortest < s.pingTime; n++ {
		start := time.Now()
		if err := s.send(ctx, []byte{0}); err != nil {
			return 0, err
		}
		if _, err := s.awaitAnswer(ctx); err != nil {
			return 0, err
		}
		shortest = min(shortest, time.Since(start))
	}
	return shortest, nil
}

// stream sends noise until the rate of its arrival has stopped growing, and returns that rate.
func (s *sender) stream(ctx context.Context, roundTrip time.Duration) (float64, error) {
	var seed [32]byte
	rand.Read(seed[:]) // noise that the link had carried before would compress
	noise, chunk := mathrand.NewChaCha8(seed), make([]byte, maxChunk)
	g := gauge{Effort: s.Effort, roundTrip: roundTrip}
	sent, window := int64(0), int64(minWindow)
	var unanswered []int64 // what had been sent at the end of each
	for !g.settled || len(unanswered) > 0 {
		window = min(max(window, s.window*g.arrivedWithin(windowTrips*roundTrip+windowSlack)), maxWindow)
		if size := min(max(window/chunksInWindow, minChunk), maxChunk); !g.settled && sent+size <= g.arrived()+window {
			_, _ = noise.Read(chunk[:size]) // it never fails
			if err := s.send(ctx, chunk[:size]); err != nil {
				return 0, err
			}
			sent += size
			unanswered = append(unanswered, sent)
			continue
		}
		at, err := s.awaitAnswer(ctx)
		if err != nil {
			return 0, err
		}
		g.note(arrival{at, unanswered[0]})
		unanswered = unanswered[1:]
	}
	return g.rate, nil
}

// pathOf takes out of a measurement what farspan's own packets add, as its tests find it.
func pathOf(roundTrip time.Duration, goodput float64) Path {
	const (
		pingBytes = 74 // with all its headers
		// Messages get this much of a path's rate. Up to 6 Mbit/s a piece is one packet, with
		// framing of its own; by 60 Mbit/s only the headers of IP, UDP and QUIC are left to pay.
		slowShare, fastShare = 0.88, 0.945
		slowRate             = 0.75e6
	)
	rate := goodput / (slowShare + (fastShare-slowShare)*min(max(math.Log10(goodput/slowRate), 0), 1))
	sending := time.Duration(pingBytes / rate * float64(time.Second))
	return Path{globalcomm.Link{Latency: max(roundTrip/2-sending, time.Microsecond), BytesPerSecond: rate}, goodput}
}
