// Package carrier makes the lanes of a link: QUIC connections under mutual
// TLS 1.3, pinned to the sites' Ed25519 keys.
package carrier

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"
	"golang.org/x/sync/errgroup"

	"github.com/farspan-hpc/farspan/relay"
)

const (
	// idleTimeout is how long a lane outlives silence. QUIC backs off exponentially,
	// so after a longer outage a new lane is quicker than the old one.
	idleTimeout = 15 * time.Second
	keepAlive   = 5 * time.Second
	// streamTimeout is how long a new connection may take to open its stream.
	streamTimeout = 10 * time.Second
	// receiveWindow never limits a lane. It costs nothing, since a link reads all that arrives.
	receiveWindow = 32 << 20

	alertBadCertificate = 0x100 + 42 // RFC 9001, section 4.8
)

func quicConfig() *quic.Config {
	return &quic.Config{
		MaxIdleTimeout:                 idleTimeout,
		KeepAlivePeriod:                keepAlive,
		InitialPacketSize:              1200, // fits every tunnel; each lane then probes for more
		InitialStreamReceiveWindow:     receiveWindow,
		MaxStreamReceiveWindow:         receiveWindow,
		InitialConnectionReceiveWindow: receiveWindow,
		MaxConnectionReceiveWindow:     receiveWindow,
		MaxIncomingStreams:             1,
		MaxIncomingUniStreams:          -1,
	}
}

// QUIC dials and accepts lanes on one UDP port.
type QUIC struct {
	own        tls.Certificate
	transports []*quic.Transport // one for each of the port's sockets
	listeners  []*quic.Listener
	dials      atomic.Uint32
}

// ListenQUIC starts to take connections on socket from the holders of trusted keys.
// The socket is best made by [ListenUDP]. The caller closes it, after Close.
func ListenQUIC(socket net.PacketConn, key ed25519.PrivateKey, trusted func(ed25519.PublicKey) bool) (*QUIC, error) {
	own, err := certificate(key)
	if err != nil {
		return nil, fmt.Errorf("making a certificate: %w", err)
	}
	// With the same key after a restart, we can tell the other end that its lanes are dead.
	resetKey := quic.StatelessResetKey(sha256.Sum256(append([]byte("farspan stateless reset"), key.Seed()...)))
	q, sockets := &QUIC{own: own}, socketsOf(socket)
	for i, socket := range sockets {
		transport := &quic.Transport{Conn: socket, StatelessResetKey: &resetKey, ConnectionIDGenerator: steeredIDs{i, len(sockets)}}
		listener, err := transport.Listen(pinnedTLS(own, trusted), quicConfig())
		if err != nil {
			return nil, errors.Join(err, q.Close())
		}
		q.transports, q.listeners = append(q.transports, transport), append(q.listeners, listener)
	}
	return q, nil
}

// Serve hands each incoming lane to accept, with the key that it proved, until ctx ends.
func (q *QUIC) Serve(ctx context.Context, accept func(ed25519.PublicKey, relay.Lane)) error {
	serving, ctx := errgroup.WithContext(ctx)
	for _, listener := range q.listeners {
		serving.Go(func() error { return serve(ctx, listener, accept) })
	}
	return serving.Wait()
}

func serve(ctx context.Context, listener *quic.Listener, accept func(ed25519.PublicKey, relay.Lane)) error {
	var opening sync.WaitGroup
	defer opening.Wait()
	for {
		conn, err := listener.Accept(ctx)
		if err != nil {
			return err
		}
		opening.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, streamTimeout)
			defer cancel()
			stream, err := conn.AcceptStream(ctx)
			if err != nil {
				_ = conn.CloseWithError(0, "")
				return
			}
			accept(peerKey(conn.ConnectionState().TLS), &quicLane{stream, conn})
		})
	}
}

// Dial opens a lane to the holder of key at address.
func (q *QUIC) Dial(ctx context.Context, address string, key ed25519.PublicKey) (relay.Lane, error) {
	addr, err := net.ResolveUDPAddr("udp", address)
	if err != nil {
		return nil, err
	}
	isKey := func(shown ed25519.PublicKey) bool { return shown.Equal(key) }
	transport := q.transports[q.dials.Add(1)%uint32(len(q.transports))]
	conn, err := transport.Dial(ctx, addr, pinnedTLS(q.own, isKey), quicConfig())
	if errors.Is(err, errUntrusted) {
		return nil, &relay.RefusalError{Reason: fmt.Sprintf("the gateway at %s holds another key than the site file here gives it", address)}
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return nil, fmt.Errorf("no answer from %s: its gateway is not up yet, or UDP does not reach it", address)
	}
	if err != nil {
		return nil, explain(err)
	}
	stream, err := conn.OpenStream()
	if err != nil {
		_ = conn.CloseWithError(0, "")
		return nil, explain(err)
	}
	return &quicLane{stream, conn}, nil
}

// Close drops all lanes.
func (q *QUIC) Close() error {
	var errs []error
	for _, transport := range q.transports {
		errs = append(errs, transport.Close())
	}
	return errors.Join(errs...)
}

// explain turns the other end's refusal of our key into words. In TLS 1.3 a client
// is done before the server has judged it, so any later call may be the one to hear.
func explain(err error) error {
	if t, ok := errors.AsType[*quic.TransportError](err); ok && t.Remote && t.ErrorCode == alertBadCertificate {
		return &relay.RefusalError{Reason: "it refused our key, which its site file does not list"}
	}
	return err
}

// A quicLane is a connection with one stream.
type quicLane struct {
	stream *quic.Stream
	conn   *quic.Conn
}

func (l *quicLane) Read(b []byte) (int, error) {
	n, err := l.stream.Read(b)
	return n, explain(err)
}

func (l *quicLane) Write(b []byte) (int, error) {
	n, err := l.stream.Write(b)
	return n, explain(err)
}

func (l *quicLane) Close() error { return l.conn.CloseWithError(0, "") }

func (l *quicLane) Stats() relay.LaneStats {
	s := l.conn.ConnectionStats()
	return relay.LaneStats{Window: int(s.CongestionWindow), MinRTT: s.MinRTT, LostBytes: int64(s.BytesLost)}
}
