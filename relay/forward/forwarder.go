package forward

import (
	"context"
	"crypto/ed25519"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/farspan-hpc/farspan/relay/carrier"
)

// maxConnections is how many one site may have open: a link's lanes, for each of 400 sites.
const maxConnections = 4096

// Config describes a forwarder.
type Config struct {
	// Dial connects for members that may dial.
	Dial carrier.Dialer
	// Address is where the world reaches this forwarder. A member that asks for that is
	// handed to Again, to be admitted afresh, so that its bytes are not copied twice.
	// Again takes the connection over.
	Address string
	Again   func(net.Conn)
	// Busy, if set, is called with +1 when two connections are joined, and -1 when they part.
	Busy func(change int)
	Log  *slog.Logger
}

// A Forwarder joins its members' connections. Its methods may be called from any goroutine.
type Forwarder struct {
	cfg Config

	mu           sync.Mutex
	members      map[string]*member // by the key's bytes
	destinations map[string]listing
}

// A ring asks a waiting connection to answer a call. That sends itself on answered,
// or nil if it turns out dead, unless the caller has left.
type ring struct {
	answered chan net.Conn
	left     <-chan struct{}
}

// New returns a forwarder that has no members yet.
func New(cfg Config) *Forwarder { return &Forwarder{cfg: cfg, destinations: map[string]listing{}} }

// Serve grants or refuses a caller's request, and returns when it is done with the
// connection or ctx has ended.
func (f *Forwarder) Serve(ctx context.Context, c carrier.Call) {
	stream, isStream := c.Lane.(*carrier.Stream)
	from := f.member(c.Key)
	if !isStream || from == nil || c.Purpose != carrier.ForForward {
		_ = c.Close()
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(from.listed, cancel)()
	keepOpen := context.AfterFunc(ctx, func() { _ = c.Close() })

	talk := newConversation(stream)
	r, err := hear[request](talk, turnTimeout)
	if err != nil {
		return
	}
	select {
	case from.slots <- struct{}{}:
		defer func() { <-from.slots }()
	default:
		refuse(talk, carrier.Errorf(carrier.Forwarder, "it has %d connections from this site already", maxConnections))
		return
	}
	switch {
	case r.Version != Version:
		refuse(talk, carrier.Errorf(carrier.Version, "it speaks version %d of the forwarding protocol, and this gateway version %d", Version, r.Version))
	case r.Verb == check:
		_ = say(talk, reply{})
	case r.Verb == call:
		f.call(ctx, talk, from, r.Key)
	case r.Verb == wait && from.MayWait:
		from.wait(ctx, talk, keepOpen)
	case r.Verb == dial && from.MayDial && r.Address == f.cfg.Address:
		if say(talk, reply{}) == nil && keepOpen() {
			f.cfg.Again(talk.Conn())
		}
	case r.Verb == dial && from.MayDial:
		f.dial(ctx, talk, from, r.Address)
	default:
		refuse(talk, carrier.Errorf(carrier.Forwarder, "its site file does not let site %q %s there", from.Name, r.Verb))
	}
}

func refuse(talk conversation, why *carrier.DialError) { _ = say(talk, reply{Refusal: why}) }

// wait keeps a connection alive until it is called. The call then takes it over.
func (m *member) wait(ctx context.Context, talk conversation, keepOpen func() bool) {
	alive := func(news reply) bool {
		if say(talk, news) != nil {
			return false
		}
		_, err := hear[reply](talk, turnTimeout)
		return err == nil
	}
	for alive(reply{}) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(beat):
		case r := <-m.calls:
			var conn net.Conn
			if alive(reply{Called: true}) && keepOpen() {
				conn = talk.Conn()
			}
			select {
			case r.answered <- conn:
			case <-r.left:
				_ = talk.Close()
			}
			return
		}
	}
}

func (f *Forwarder) call(ctx context.Context, talk conversation, from *member, key ed25519.PublicKey) {
	to := f.member(key)
	if to == nil || !to.MayWait {
		refuse(talk, carrier.Errorf(carrier.Forwarder, "its site file has no site with that key that is met there"))
		return
	}
	conn := to.ring(ctx)
	if conn == nil {
		refuse(talk, carrier.Errorf(carrier.Absent, "the gateway of %q has not come to it", to.Name))
		return
	}
	defer context.AfterFunc(to.listed, func() { _ = conn.Close() })()
	f.join(ctx, talk, conn, from.Name, to.Name)
}

// ring returns a waiting connection that has agreed to take a call, or nil.
func (m *member) ring(ctx context.Context) net.Conn {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	r := ring{make(chan net.Conn), ctx.Done()}
	for calls := m.calls; ; {
		select {
		case calls <- r:
			calls = nil
		case conn := <-r.answered:
			if conn != nil {
				return conn
			}
			calls = m.calls
		case <-ctx.Done():
			return nil
		}
	}
}

func (f *Forwarder) dial(ctx context.Context, talk conversation, from *member, address string) {
	f.mu.Lock()
	to, listed := f.destinations[address]
	f.mu.Unlock()
	if !listed {
		refuse(talk, carrier.Errorf(carrier.Forwarder, "its site file does not have the address %s", address))
		return
	}
	connecting, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, err := f.cfg.Dial(connecting, address)
	if err != nil {
		refuse(talk, carrier.Explain(err, "TCP", address))
		return
	}
	defer context.AfterFunc(to.listed, func() { _ = conn.Close() })()
	f.join(ctx, talk, conn, from.Name, address)
}

// join grants a request, and copies between the two connections until either ends. It closes far.
func (f *Forwarder) join(ctx context.Context, talk conversation, far net.Conn, from, to string) {
	near := talk.Conn()
	part := func() { _, _ = near.Close(), far.Close() }
	defer part()
	defer context.AfterFunc(ctx, part)()
	if say(talk, reply{}) != nil {
		return
	}
	if f.cfg.Busy != nil {
		f.cfg.Busy(+1)
		defer f.cfg.Busy(-1)
	}
	var back sync.WaitGroup
	var sent, received int64
	back.Go(func() {
		defer part()
		received, _ = io.Copy(near, far)
	})
	sent, _ = io.Copy(far, near)
	part()
	back.Wait()
	f.cfg.Log.Info("forwarded", "from", from, "to", to, "sent", sent, "received", received)
}
