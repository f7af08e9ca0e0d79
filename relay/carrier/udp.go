package carrier

import (
	"crypto/rand"
	"errors"
	"net"

	"github.com/quic-go/quic-go"
)

// A port is several sockets on one UDP port. Without root, Linux gives a socket a
// buffer of 416 KiB, which at a gigabit overflows if we look away for two milliseconds;
// and one goroutine reads each socket. So the lanes are shared out among several:
// the kernel picks the socket by the first byte of a packet's connection ID.
type port struct {
	net.PacketConn // the first
	sockets        []net.PacketConn
}

func (p *port) Close() error {
	var errs []error
	for _, s := range p.sockets {
		errs = append(errs, s.Close())
	}
	return errors.Join(errs...)
}

func socketsOf(conn net.PacketConn) []net.PacketConn {
	if p, ok := conn.(*port); ok {
		return p.sockets
	}
	return []net.PacketConn{conn}
}

// steeredIDs makes the connection IDs that lead to one of a port's sockets.
// Their number is a power of two.
type steeredIDs struct{ socket, sockets int }

func (steeredIDs) ConnectionIDLen() int { return 5 }

func (s steeredIDs) GenerateConnectionID() (quic.ConnectionID, error) {
	id := make([]byte, s.ConnectionIDLen())
	rand.Read(id)
	id[0] = id[0]&^byte(s.sockets-1) | byte(s.socket)
	return quic.ConnectionIDFromBytes(id), nil
}
