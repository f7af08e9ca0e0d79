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

const secret = "sesame"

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
	s := &site{t: w.t, name: name, file: &file, conns: make(chan net.Conn), closed: make(chan struct{})}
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

// launch asks for a job on the named sites, in the order of this site's file.
func (s *site) launch(job, names string, wait time.Duration) *client {
	open := wire.Open{Job: wire.Job{Name: job}, Site: s.name, Wait: wait}
	for _, each := range s.file.Sites {
		if strings.Contains(names, each.Name) {
			open.Job.Sites = append(open.Job.Sites, wire.Site{Name: each.Name, Key: sites.Fingerprint(each.Key), Speed: each.Speed})
		}
	}
	launcher := s.mustDial(wire.Ticket{Secret: secret})
	wire.SendControl(launcher.Conn, wire.KindOpen, open)
	return launcher
}

// A part is a launcher and one process of two ranks.
type part struct{ launcher, process *client }

func (s *site) open(job, names string) part {
	s.t.Helper()
	return s.join(s.launch(job, names, 0))
}

func (s *site) join(launcher *client) part {
	s.t.Helper()
	process := s.mustDial(payload[wire.Ticket](launcher, wire.KindOpened))
	wire.SendControl(process.Conn, wire.KindJoin, wire.Join{Count: 2, SiteRanks: 2})
	return part{launcher, process}
}

// expect returns the next frame of a kind, passing over those that only inform.
func (c *client) expect(kind wire.Kind) *wire.Frame {
	c.t.Helper()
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
