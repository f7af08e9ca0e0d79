package carrier

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/quic-go/quic-go"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/farspan-hpc/farspan/relay"
)

const (
	// MinPacket is the UDP payload that a path must carry. Each lane then probes for more.
	MinPacket = 1200
	// MaxPacket is the most that a lane uses.
	MaxPacket = 1452
	// receiveWindow never limits a lane. It costs nothing, since a link reads all that arrives.
	receiveWindow = 32 << 20
	// Past this many handshakes a second, a caller must first show that its address is its own.
	trustingHandshakes = 512
	// maxHandshakes may be under way at once, for each quic-go's five seconds at most.
	maxHandshakes = 4096
)

func quicConfig() *quic.Config {
	return &quic.Config{
		MaxIdleTimeout:                 relay.Silence,
		KeepAlivePeriod:                relay.KeepAlive,
		InitialPacketSize:              MinPacket,
		InitialStreamReceiveWindow:     receiveWindow,
		MaxStreamReceiveWindow:         receiveWindow,
		InitialConnectionReceiveWindow: receiveWindow,
		MaxConnectionReceiveWindow:     receiveWindow,
		MaxIncomingStreams:             1,
		MaxIncomingUniStreams:          -1,
	}
}

// QUIC dials and accepts connections on one UDP port.
type QUIC struct {
	id         *Identity
	transports []*quic.Transport // one for each of the port's sockets
	listeners  []*quic.Listener
	dials      atomic.Uint32
	handshakes atomic.Int32 // incoming, and under way

	mu   sync.Mutex
	turn map[string]int // for a host with several addresses: which to try
}

// ListenQUIC starts to take connections on socket from the holders of trusted keys.
// The socket is best made by [ListenUDP]. The caller closes it, after Close.
func ListenQUIC(socket net.PacketConn, id *Identity) (*QUIC, error) {
	// With the same key after a restart, we can tell the other end that its lanes are dead.
	resetKey := quic.StatelessResetKey(sha256.Sum256(append([]byte("farspan stateless reset"), id.key.Seed()...)))
	q, sockets := &QUIC{id: id, turn: map[string]int{}}, socketsOf(socket)
	calm := rate.NewLimiter(trustingHandshakes, trustingHandshakes)
	for i, socket := range sockets {
		transport := &quic.Transport{
			Conn: socket, StatelessResetKey: &resetKey, ConnectionIDGenerator: steeredIDs{i, len(sockets)},
			VerifySourceAddress: func(net.Addr) bool { return !calm.Allow() }, ConnContext: q.countHandshake,
		}
		listener, err := transport.Listen(id.answering(), quicConfig())
		if err != nil {
			return nil, errors.Join(err, q.Close())
		}
		q.transports, q.listeners = append(q.transports, transport), append(q.listeners, listener)
	}
	return q, nil
}

// handshakeOver is the key, in a connection's context, of the function that uncounts its handshake.
type handshakeOver struct{}

func (q *QUIC) countHandshake(ctx context.Context, _ *quic.ClientInfo) (context.Context, error) {
	over := sync.OnceFunc(func() { q.handshakes.Add(-1) })
	if q.handshakes.Add(1) > maxHandshakes {
		over()
		return nil, errors.New("too many handshakes")
	}
	context.AfterFunc(ctx, over)
	return context.WithValue(ctx, handshakeOver{}, over), nil
}

// Serve hands each incoming connection to answer, on a goroutine of its own, until ctx ends.
func (q *QUIC) Serve(ctx context.Context, answer func(Call)) error {
	serving, ctx := errgroup.WithContext(ctx)
	for _, listener := range q.listeners {
		serving.Go(func() error { return serve(ctx, listener, answer) })
	}
	return serving.Wait()
}

func serve(ctx context.Context, listener *quic.Listener, answer func(Call)) error {
	var opening sync.WaitGroup
	defer opening.Wait()
	for {
		conn, err := listener.Accept(ctx)
		if err != nil {
			return err
		}
		conn.Context().Value(handshakeOver{}).(func())()
		opening.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
			defer cancel()
			stream, err := conn.AcceptStream(ctx)
			if err != nil {
				_ = conn.CloseWithError(0, "")
				return
			}
			answer(newCall(&quicLane{stream, conn}, conn.ConnectionState().TLS))
		})
	}
}

// Dial connects to the holder of key at address. The other end hears of it at the first write.
func (q *QUIC) Dial(ctx context.Context, address string, key ed25519.PublicKey, purpose Purpose) (relay.Lane, error) {
	addrs, err := Resolve(ctx, address)
	if err != nil {
		return nil, Explain(err, "UDP", address)
	}
	q.mu.Lock()
	turn := q.turn[address]
	q.mu.Unlock()
	transport := q.transports[q.dials.Add(1)%uint32(len(q.transports))]
	conn, err := transport.Dial(ctx, addrs[turn%len(addrs)], q.id.calling(key, purpose), quicConfig())
	if err != nil {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.turn[address] = turn + 1
		return nil, Explain(err, "UDP", address)
	}
	stream, err := conn.OpenStream()
	if err != nil {
		_ = conn.CloseWithError(0, "")
		return nil, Explain(err, "UDP", address)
	}
	return &quicLane{stream, conn}, nil
}

// Resolve returns the addresses of HOST:PORT, the likeliest first. There is at least one.
func Resolve(ctx context.Context, address string) ([]*net.UDPAddr, error) {
	host, service, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(service, 10, 16)
	if err != nil {
		return nil, err
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	var addrs []*net.UDPAddr
	for _, ip := range ips {
		addrs = append(addrs, net.UDPAddrFromAddrPort(netip.AddrPortFrom(ip.Unmap(), uint16(port))))
	}
	return addrs, err
}

// Close drops all lanes.
func (q *QUIC) Close() error {
	var errs []error
	for _, transport := range q.transports {
		errs = append(errs, transport.Close())
	}
	return errors.Join(errs...)
}

// A quicLane is a connection with one stream.
type quicLane struct {
	stream *quic.Stream
	conn   *quic.Conn
}

func (l *quicLane) Read(b []byte) (int, error) {
	n, err := l.stream.Read(b)
	return n, explainRefusal(err)
}

func (l *quicLane) Write(b []byte) (int, error) {
	n, err := l.stream.Write(b)
	return n, explainRefusal(err)
}

func (l *quicLane) Close() error { return l.conn.CloseWithError(0, "") }

func (l *quicLane) Stats() relay.LaneStats {
	s := l.conn.ConnectionStats()
	return relay.LaneStats{Window: int(s.CongestionWindow), MinRTT: s.MinRTT, LostBytes: int64(s.BytesLost)}
}
