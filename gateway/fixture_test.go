package gateway_test

import (
	"context"
	"crypto/ed25519"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/gateway"
	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/relay/emulate"
	"github.com/farspan-hpc/farspan/sites"
)

const (
	secret = "sesame"
	// hangLimit turns a wait for ever into an error; gateways keep virtual time going.
	hangLimit = 15 * time.Minute
)

// A world is three sites, a, b and c, whose gateways a test starts one by one
// and speaks to frame by frame. It lives under synctest.
type world struct {
	t       *testing.T
	network *emulate.Network
	file    sites.File
	keys    map[string]ed25519.PrivateKey
	sockets map[string]net.PacketConn
}

func newWorld(t *testing.T) *world {
	w := &world{
		t: t, network: emulate.NewNetwork(1), file: sites.File{Path: "sites.toml"},
		keys: map[string]ed25519.PrivateKey{}, sockets: map[string]net.PacketConn{},
	}
	t.Cleanup(w.network.Close)
	for _, name := range []string{"a", "b", "c"} {
		public, private, _ := ed25519.GenerateKey(nil)
		socket := w.network.Listen()
		for _, other := range w.sockets {
			w.network.Shape(socket.LocalAddr(), other.LocalAddr(), emulate.Shape{Delay: 10 * time.Millisecond})
		}
		w.keys[name], w.sockets[name] = private, socket
		w.file.Sites = append(w.file.Sites, sites.Site{Name: name, Address: socket.LocalAddr().String(), Key: public, Speed: 1})
	}
	return w
}

func (w *world) cut(a, b string, d time.Duration) {
	w.network.Cut(w.sockets[a].LocalAddr(), w.sockets[b].LocalAddr(), d)
}

// A site is a running gateway, and the listener through which clients reach it.
type site struct {
	t       *testing.T
	name    string
	file    *sites.File
	conns   chan net.Conn
	closed  chan struct{}
	cancel  context.CancelFunc
	serving sync.WaitGroup

	// For the jobs launched here.
	ticket wire.Ticket
	token  string
}

// with returns the site as the holder of a token uses it.
func (s *site) with(token string) *site {
	return &site{t: s.t, name: s.name, file: s.file, conns: s.conns, ticket: s.ticket, token: token}
}

func (s *site) Accept() (net.Conn, error) {
	select {
	case conn := <-s.conns:
		return conn, nil
	case <-s.closed:
		return nil, net.ErrClosed
	}
}
func (s *site) Close() error   { close(s.closed); return nil }
func (s *site) Addr() net.Addr { return nil }

// start starts a gateway on its own copy of the site file.
func (w *world) start(name string, edits ...func(*gateway.Config)) *site {
	file := w.file
	file.Sites = slices.Clone(file.Sites)
	s := &site{t: w.t, name: name, file: &file, conns: make(chan net.Conn), closed: make(chan struct{}), ticket: wire.Ticket{Secret: secret}}
	cfg := gateway.Config{
		Sites: &file, Site: name, Key: w.keys[name], Packets: w.sockets[name], Listeners: []net.Listener{s}, Secret: secret,
	}
	for _, edit := range edits {
		edit(&cfg)
	}
	var ctx context.Context
	ctx, s.cancel = context.WithCancel(context.Background())
	s.serving.Go(func() {
		if err := gateway.Serve(ctx, cfg); err != nil {
			w.t.Errorf("gateway %s: %v", name, err)
		}
	})
	w.t.Cleanup(s.stop)
	return s
}

func (s *site) stop() {
	s.cancel()
	s.serving.Wait()
}

type client struct {
	*wire.Conn
	t *testing.T
}

func (s *site) dial(ticket wire.Ticket) (*client, error) {
	near, far := net.Pipe()
	s.conns <- far
	conn, err := wire.Greet(s.t.Context(), near, ticket)
	if err != nil {
		return nil, err
	}
	s.t.Cleanup(conn.Close)
	return &client{conn, s.t}, nil
}

func (s *site) mustDial(ticket wire.Ticket) *client {
	s.t.Helper()
	c, err := s.dial(ticket)
	if err != nil {
		s.t.Fatal(err)
	}
	return c
}

// jobOf describes a job on the named sites, in the order of a file.
func jobOf(file *sites.File, name, names string) wire.Job {
	job := wire.Job{Name: name}
	for _, each := range file.Sites {
		if strings.Contains(names, each.Name) {
			job.Sites = append(job.Sites, wire.Site{Name: each.Name, Key: sites.Fingerprint(each.Key), Speed: each.Speed})
		}
	}
	return job
}

func (s *site) launch(name, names string, wait time.Duration) *client {
	job, launcher := jobOf(s.file, name, names), s.mustDial(s.ticket)
	wire.SendControl(launcher.Conn, wire.KindOpen, wire.Open{Job: job, Site: s.name, Wait: wait, Proofs: wire.ProveToken(s.token, job, s.name)})
	return launcher
}

func (s *site) status() wire.Status {
	s.t.Helper()
	c := s.mustDial(s.ticket)
	c.Send(&wire.Frame{Kind: wire.KindStatus})
	return payload[wire.Status](c, wire.KindStatus)
}

// A part is a launcher and one process of two ranks.
type part struct {
	launcher, process *client
	seat              wire.Ticket
}

func (p part) fail(cause string) {
	wire.SendControl(p.launcher.Conn, wire.KindAbort, wire.Abort{Cause: cause})
}

func (s *site) open(job, names string) part {
	s.t.Helper()
	return s.join(s.launch(job, names, 0))
}

func (s *site) join(launcher *client) part {
	s.t.Helper()
	seat := payload[wire.Ticket](launcher, wire.KindOpened)
	process := s.mustDial(seat)
	wire.SendControl(process.Conn, wire.KindJoin, wire.Join{Count: 2, SiteRanks: 2})
	return part{launcher, process, seat}
}

// expect returns the next frame of a kind, passing over those that only inform.
func (c *client) expect(kind wire.Kind) *wire.Frame {
	c.t.Helper()
	defer time.AfterFunc(hangLimit, c.Close).Stop()
	for {
		f := new(wire.Frame)
		if err := c.Next(f); err != nil {
			c.t.Fatalf("waiting for %v: %v", kind, err)
		}
		switch {
		case f.Kind == kind:
			return f
		case f.Kind == wire.KindWaiting, f.Kind == wire.KindSmallRoom, f.Kind == wire.KindBodyRoom:
		case f.Kind == wire.KindWelcome && kind == wire.KindAbort:
		default:
			c.t.Fatalf("waiting for %v, got %v %.200s", kind, f.Kind, f.Payload)
		}
	}
}

func payload[T wire.Control](c *client, kind wire.Kind) T {
	c.t.Helper()
	v, err := wire.Decode[T](c.expect(kind))
	if err != nil {
		c.t.Fatal(err)
	}
	return v
}

func (c *client) expectAbort(text string) {
	c.t.Helper()
	if abort := payload[wire.Abort](c, wire.KindAbort); !strings.Contains(abort.Error(), text) {
		c.t.Errorf("got %q, want %q in it", abort.Error(), text)
	}
}

func expectAbort(text string, parts ...part) {
	for _, p := range parts {
		p.launcher.t.Helper()
		p.launcher.expectAbort(text)
	}
}

func expectWelcome(parts ...part) {
	for _, p := range parts {
		p.process.t.Helper()
		p.process.expect(wire.KindWelcome)
	}
}

// exchange has the first rank of each of two sites, in their order, tell the other the same text, and finishes their job.
func exchange(text string, a, b part) {
	a.process.t.Helper()
	a.process.Send(&wire.Frame{Kind: wire.KindMessage, Dst: 2, Payload: []byte(text)})
	b.process.Send(&wire.Frame{Kind: wire.KindMessage, Src: 2, Payload: []byte(text)})
	for _, p := range []part{a, b} {
		if got := p.process.expect(wire.KindMessage).Payload; string(got) != text {
			p.process.t.Errorf("got %q, want %q", got, text)
		}
	}
	finish(a, b)
}

func succeed(parts ...part) {
	parts[0].process.t.Helper()
	expectWelcome(parts...)
	finish(parts...)
}

func finish(parts ...part) {
	for _, p := range parts {
		p.process.Send(&wire.Frame{Kind: wire.KindDone})
	}
	for _, p := range parts {
		p.process.t.Helper()
		p.process.expect(wire.KindEnd)
		p.launcher.expect(wire.KindEnd)
	}
}
