package relay_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/farspan-hpc/farspan/relay"
	"github.com/farspan-hpc/farspan/relay/carrier"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

const mbit = 1e6 / 8

var errTestOver = errors.New("test over")

// An end is one end of a link, with real QUIC under it.
type end struct {
	*relay.Link
	addr  net.Addr
	way   relay.Way
	stop  context.CancelCauseFunc
	ended chan error // gets Run's result

	mu    sync.Mutex
	lanes []*deafLane // that it dialled
}

// A deafLane can be made to swallow what it carries, as a dying lane does.
type deafLane struct {
	relay.Lane
	deaf atomic.Bool
}

func (l *deafLane) Write(b []byte) (int, error) {
	if l.deaf.Load() {
		return len(b), nil
	}
	return l.Lane.Write(b)
}

func (l *deafLane) Read(b []byte) (int, error) {
	for {
		if n, err := l.Lane.Read(b); err != nil || !l.deaf.Load() {
			return n, err
		}
	}
}

// A bed is a link over an emulated path. Only a dials.
type bed struct {
	network *emulate.Network
	a, b    *end
}

func newBed(t *testing.T, shape emulate.Shape, cfg relay.Config) *bed {
	t.Helper()
	network := emulate.NewNetwork(1)
	t.Cleanup(network.Close)
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	w := &bed{network: network, a: new(end), b: new(end)}
	id, err := carrier.NewIdentity(private, func(k ed25519.PublicKey) bool { return k.Equal(public) })
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	listening, stopListening := context.WithCancel(context.Background())
	for _, e := range []*end{w.b, w.a} {
		socket := network.Listen()
		quic, err := carrier.ListenQUIC(socket, id)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = quic.Close() })
		if e.addr = socket.LocalAddr(); e == w.a {
			network.Shape(w.a.addr, w.b.addr, shape)
			e.way.Carrier = relay.QUIC
			e.way.Dial = func(ctx context.Context) (relay.Lane, error) {
				lane, err := quic.Dial(ctx, w.b.addr.String(), public, carrier.ForLane)
				if err == nil {
					e.mu.Lock()
					defer e.mu.Unlock()
					lane = &deafLane{Lane: lane}
					e.lanes = append(e.lanes, lane.(*deafLane))
				}
				return lane, err
			}
		}
		e.Link, e.ended = relay.New(cfg), make(chan error, 1)
		if e == w.a {
			e.Dial(e.way)
		}
		var ctx context.Context
		ctx, e.stop = context.WithCancelCause(context.Background())
		running.Go(func() { e.ended <- e.Run(ctx) })
		running.Go(func() { _ = quic.Serve(listening, func(c carrier.Call) { e.Accept(c.Lane) }) })
	}
	t.Cleanup(func() {
		w.a.stop(errTestOver)
		w.b.stop(errTestOver)
		stopListening()
		running.Wait()
	})
	return w
}

// breakLane closes the i-th of the lanes that e has dialled and not yet broken.
func (e *end) breakLane(i int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.lanes) > 0 {
		i %= len(e.lanes)
		_ = e.lanes[i].Close()
		e.lanes = append(e.lanes[:i], e.lanes[i+1:]...)
	}
}
