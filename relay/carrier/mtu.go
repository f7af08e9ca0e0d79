package carrier

import (
	"context"
	"crypto/rand"
	"net"
	"time"
)

const (
	// minProbe is the least that a QUIC endpoint answers, with room to spare.
	minProbe     = 64
	probeTries   = 3
	probeTimeout = 1500 * time.Millisecond
)

// LargestPacket returns the largest UDP payload, up to MaxPacket, that reaches a
// gateway in one piece, or 0 if none is answered.
//
// A QUIC endpoint answers a packet of a connection that it does not know with a
// short reset (RFC 9000, section 10.3), so gateways need no echo service for this.
func LargestPacket(ctx context.Context, gateway *net.UDPAddr) (int, error) {
	began := time.Now()
	if passes, err := probe(ctx, gateway, minProbe, probeTimeout); !passes {
		return 0, err
	}
	timeout := min(2*time.Since(began)+200*time.Millisecond, probeTimeout) // a busy host answers late
	passed, failed := minProbe, MaxPacket+1
	for size := MaxPacket; passed+1 < failed; size = (passed + failed) / 2 {
		passes, err := probe(ctx, gateway, size, timeout)
		switch {
		case err != nil:
			return 0, err
		case passes:
			passed = size
		default:
			failed = size
		}
	}
	return passed, nil
}

// probe has a socket of its own, so that a late answer cannot pass for another size's.
func probe(ctx context.Context, gateway *net.UDPAddr, size int, timeout time.Duration) (passes bool, err error) {
	socket, err := net.DialUDP("udp", nil, gateway)
	if err != nil {
		return false, err
	}
	defer func() { _ = socket.Close() }()
	if err := forbidFragments(socket); err != nil {
		return false, err
	}
	packet := make([]byte, size)
	for try := 0; try < probeTries && ctx.Err() == nil; try++ {
		rand.Read(packet)
		packet[0] = 0x40 // a short header
		_ = socket.SetReadDeadline(time.Now().Add(timeout))
		_, _ = socket.Write(packet) // one that is too large for this host fails as any other
		if _, err := socket.Read(packet); err == nil {
			return true, nil
		}
	}
	return false, ctx.Err()
}
