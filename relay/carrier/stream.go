package carrier

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"net"
	"syscall"
	"time"

	"github.com/farspan-hpc/farspan/relay"
)

// connectTimeout allows for the loss of TCP's first packet and of two repeats.
const connectTimeout = 6 * time.Second

// A Dialer opens a byte stream to HOST:PORT. Its errors are of type *[DialError].
type Dialer func(ctx context.Context, address string) (net.Conn, error)

// TCP returns the Dialer for a function such as [net.Dialer.DialContext].
func TCP(dial func(ctx context.Context, network, address string) (net.Conn, error)) Dialer {
	return func(ctx context.Context, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		conn, err := dial(ctx, "tcp", address)
		if err != nil {
			return nil, Explain(err, "TCP", address)
		}
		return conn, nil
	}
}

// maxSegment fits the least MTU that IPv6 allows, 1280.
const maxSegment = 1220

// SmallSegments is a [net.Dialer.Control] that keeps a connection's packets, both ways, to what any
// sound path carries. That costs 1% of the rate. TCP would otherwise hang wherever
// larger ones are lost and a firewall drops the ICMP that says so.
func SmallSegments(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) {
		_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, maxSegment) // macOS may refuse
	})
}

// A Stream is TLS over any byte stream.
type Stream struct {
	tls *tls.Conn
	rtt time.Duration
}

// Dial connects by dial to the holder of key at address, or to anyone there if key is nil.
func (id *Identity) Dial(ctx context.Context, dial Dialer, address string, key ed25519.PublicKey, purpose Purpose) (*Stream, error) {
	conn, err := dial(ctx, address)
	if err != nil {
		return nil, err
	}
	return id.Secure(ctx, conn, address, key, purpose)
}

// Secure is Dial on a connection that is open already, which it takes over even on error.
// Errors call the other end whom.
func (id *Identity) Secure(ctx context.Context, conn net.Conn, whom string, key ed25519.PublicKey, purpose Purpose) (*Stream, error) {
	return id.secure(ctx, conn, whom, id.calling(key, purpose), handshakeTimeout)
}

func (id *Identity) secure(ctx context.Context, conn net.Conn, whom string, config *tls.Config, patience time.Duration) (*Stream, error) {
	s, began := &Stream{tls: tls.Client(conn, config)}, time.Now()
	switch err := s.handshake(ctx, patience); {
	// The other end is as patient, and may be the first to hang up.
	case errors.Is(err, context.DeadlineExceeded), err != nil && time.Since(began) > patience*9/10:
		return nil, Errorf(Stalled, "%s takes the connection, but does not answer on it", whom)
	case err != nil:
		return nil, Explain(err, "TCP", whom)
	}
	return s, nil
}

// Admit has the caller on conn prove a trusted key. It takes conn over even on error.
func (id *Identity) Admit(ctx context.Context, conn net.Conn) (Call, error) {
	s, began := &Stream{tls: tls.Server(conn, id.answering())}, time.Now()
	if err := s.handshake(ctx, handshakeTimeout); err != nil {
		return Call{}, err
	}
	s.rtt = time.Since(began) // it waited once for the caller
	return newCall(s, s.tls.ConnectionState()), nil
}

func (s *Stream) handshake(ctx context.Context, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := s.tls.HandshakeContext(ctx)
	if err != nil {
		_ = s.Close()
	}
	return err
}

func (s *Stream) Read(b []byte) (int, error) {
	n, err := s.tls.Read(b)
	return n, explainRefusal(err)
}

func (s *Stream) Write(b []byte) (int, error) { return s.tls.Write(b) }

// Close hangs up without TLS's farewell, which could block. A link needs none.
func (s *Stream) Close() error { return s.Conn().Close() }

// Stats makes a Stream a lane.
func (s *Stream) Stats() relay.LaneStats { return relay.LaneStats{MinRTT: s.rtt} }

// Conn returns what is beneath the TLS. The two ends may go on with that, if
// they agree to and neither has then sent anything that the other has not read.
func (s *Stream) Conn() net.Conn { return s.tls.NetConn() }
