// Package emulate makes wide-area links out of nothing: it delays, paces, drops
// and reorders packets, in memory or between loopback sockets, and needs no root.
//
// A [Path] is the arithmetic of one direction of one link. A [Network] hands out
// packet connections and puts a Path between each pair of them. What is lost or
// reordered depends only on the seed and on the order of the packets.
package emulate

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"
)

const (
	headerBytes  = 28 // of IPv4 and UDP
	defaultQueue = 20 * time.Millisecond
	// minQueueBytes keeps a slow link's queue long enough for a sender's first burst.
	minQueueBytes = 16 * 1500
)

// A Shape describes one direction of a link. The zero Shape is a perfect, instant link.
type Shape struct {
	Delay          time.Duration // one way
	BytesPerSecond float64       // IP and UDP headers included; 0 is unlimited

	// Queue is the longest that a packet waits for its turn; one that would wait
	// longer is dropped. The default is 20 ms. It always holds 16 full packets.
	Queue time.Duration

	Loss    float64 // chance that a packet is lost after it has taken its turn
	Reorder float64 // chance that a packet is held back, by up to 1 ms and a tenth of Delay
}

// sendTime is how long the link takes to send so many bytes.
func (s Shape) sendTime(bytes int) time.Duration {
	if s.BytesPerSecond <= 0 {
		return 0
	}
	return time.Duration(math.Round(float64(bytes) / s.BytesPerSecond * float64(time.Second)))
}

// A Path decides the fate of the packets in one direction of a link. It does no
// I/O and reads no clock. It is not safe for concurrent use.
type Path struct {
	shape     Shape
	random    *rand.Rand
	busyUntil time.Time // when the last packet queued will have left
	cutUntil  time.Time
}

// NewPath returns an idle path.
func NewPath(s Shape, seed uint64) *Path {
	return &Path{shape: s, random: rand.New(rand.NewPCG(seed, 0))}
}

// Admit offers the path a UDP payload of size bytes. It returns when the packet
// is due at the far end, or false if it never gets there.
func (p *Path) Admit(now time.Time, size int) (due time.Time, ok bool) {
	s := &p.shape
	if now.Before(p.cutUntil) {
		return time.Time{}, false
	}
	if !p.busyUntil.After(now) {
		p.busyUntil = now
	} else if p.busyUntil.Sub(now) > max(cmp.Or(s.Queue, defaultQueue), s.sendTime(minQueueBytes)) {
		return time.Time{}, false
	}
	p.busyUntil = p.busyUntil.Add(s.sendTime(size + headerBytes))
	if p.random.Float64() < s.Loss {
		return time.Time{}, false
	}
	delay := s.Delay
	if p.random.Float64() < s.Reorder {
		delay += time.Duration(p.random.Int64N(int64(time.Millisecond + s.Delay/10)))
	}
	return p.busyUntil.Add(delay), true
}

// Cut has the path lose every packet offered before until, in place of any earlier cut.
func (p *Path) Cut(until time.Time) { p.cutUntil = until }
