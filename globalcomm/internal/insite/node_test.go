package insite

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// A site is some nodes, and stands in for their job.
type site struct {
	nodes  []*Node
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
	causes chan error
}

func (s *site) Locate(rank int32) <-chan string {
	address := make(chan string, 1)
	address <- s.nodes[rank].cfg.Listener.Addr().String()
	return address
}

func (s *site) Abort(cause error) error {
	s.causes <- cause
	return cause
}

func (s *site) start(t *testing.T, listeners ...net.Listener) *site {
	s.causes = make(chan error, len(listeners))
	for i, l := range listeners {
		n := NewNode(NodeConfig{Index: i, Count: len(listeners), Secret: "secret", Listener: l, Dial: s.dial})
		n.Place(0)
		s.nodes = append(s.nodes, n)
		t.Cleanup(n.Close)
	}
	for _, n := range s.nodes {
		n.Serve(s)
	}
	return s
}

// A door is a listener in memory, for virtual time.
type door struct {
	callers chan net.Conn
	context.Context
	shut context.CancelFunc
}

func newDoor() door {
	ctx, cancel := context.WithCancel(context.Background())
	return door{make(chan net.Conn), ctx, cancel}
}

func (d door) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(10, 0, 0, 2), Port: 5000} }
func (d door) Close() error   { d.shut(); return nil }

func (d door) Accept() (net.Conn, error) {
	select {
	case conn := <-d.callers:
		return conn, nil
	case <-d.Done():
		return nil, net.ErrClosed
	}
}

func (d door) knock() net.Conn {
	ours, theirs := net.Pipe()
	d.callers <- theirs
	return ours
}

// pair returns two nodes, of which the first can dial the second at the door.
func pair(t *testing.T) (*site, door) {
	d := newDoor()
	s := &site{dial: func(context.Context, string, string) (net.Conn, error) { return d.knock(), nil }}
	return s.start(t, newDoor(), d), d
}

type done chan struct{}

func (d done) Finished() { close(d) }

func (s *site) send(from, to, tag int32, data []byte) {
	e := message.Envelope{Key: message.Key{Source: from, Tag: tag}, Size: len(data)}
	if err := s.nodes[from].Send(&message.Transfer{Envelope: e, Data: data, To: to, Owner: make(done)}); err != nil {
		s.causes <- err
	}
}

func (s *site) expect(t *testing.T, from, to, tag int32, want []byte) {
	t.Helper()
	finished, got := make(done), make([]byte, len(want))
	s.nodes[to].Recv(&message.Transfer{Envelope: message.Envelope{Key: message.Key{Source: from, Tag: tag}}, Data: got, Owner: finished})
	select {
	case <-finished:
	case err := <-s.causes:
		t.Fatal(err)
	}
	if !bytes.Equal(got, want) {
		t.Fatalf("rank %d got other data from rank %d with tag %d", to, from, tag)
	}
}

func (s *site) pass(t *testing.T, from, to int32) {
	t.Helper()
	s.send(from, to, 1, []byte("hello"))
	s.expect(t, from, to, 1, []byte("hello"))
}

func (s *site) expectCause(t *testing.T, text string) {
	t.Helper()
	if err := <-s.causes; !strings.Contains(err.Error(), text) {
		t.Errorf("the job ended with %q, want %q", err, text)
	}
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func listenOnLoopback(t *testing.T) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestFloodOverTCPCostsBoundedMemoryAndBlocksNobody(t *testing.T) {
	s := (&site{dial: new(net.Dialer).DialContext}).start(t, listenOnLoopback(t), listenOnLoopback(t), listenOnLoopback(t))
	data := bytes.Repeat([]byte("0123456789"), 300_000)
	nth := func(i int) []byte { return data[i:][:[]int{1 << 10, 1 << 15, 1 << 18, 1 << 21}[i%4]] }
	const messages = 160 // 96 MB

	before := liveBytes()
	for i := range messages {
		s.send(0, 1, 0, nth(i))
	}
	s.pass(t, 0, 1) // a later tag, which also shows that every envelope has arrived
	s.pass(t, 2, 1)
	s.pass(t, 0, 2)
	if grown := liveBytes() - before; grown > EagerLimit+4<<20 {
		t.Errorf("the flood holds %d bytes", grown)
	}
	for i := range messages {
		s.expect(t, 0, 1, 0, nth(i))
	}
}

// timeToHangUp reads conn to its end.
func timeToHangUp(conn net.Conn) time.Duration {
	start := time.Now()
	_, _ = io.Copy(io.Discard, conn)
	return time.Since(start)
}

func TestIdleStrangersAreDroppedAndKeepNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, d := pair(t)
		strangers := make([]net.Conn, 3*maxStrangers)
		for i := range strangers {
			strangers[i] = d.knock()
		}
		s.pass(t, 0, 1)
		if oldest, newest := timeToHangUp(strangers[maxStrangers]), timeToHangUp(strangers[len(strangers)-1]); oldest > 0 || newest > 10*time.Second {
			t.Errorf("an early stranger stayed for %v, and the last for %v", oldest, newest)
		}
		time.Sleep(time.Hour)
		s.pass(t, 0, 1)
	})
}

func TestOnlyTheSitesOwnProcessesAreAdmitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, d := pair(t)
		otherSite := &Node{cfg: NodeConfig{Secret: "another"}}
		for who, ticket := range map[string]wire.Ticket{
			"another site's process":    {Secret: otherSite.secretOf(1)},
			"a caller of the gateway":   {Secret: "secret"},
			"a caller of another rank":  {Secret: s.nodes[0].secretOf(0)},
			"a process beyond the last": {Secret: s.nodes[0].secretOf(1), Job: 2},
		} {
			if err := wire.Prove(t.Context(), d.knock(), ticket); !errors.Is(err, wire.ErrRefused) {
				t.Errorf("%s got %v", who, err)
			}
		}
		s.pass(t, 0, 1)
	})
}

func TestMalformedFramesEndTheJobAtOnce(t *testing.T) {
	sized := func(kind uint8, size int) []byte {
		return (&header{kind: kind, id: 1, Envelope: message.Envelope{Size: size}}).append(nil)
	}
	for name, frames := range map[string][]byte{
		"an unknown kind":      sized(9, 0),
		"an oversized message": sized(messageFrame, maxSmall+1),
		"an oversized offer":   sized(offerFrame, wire.MaxSize+1),
		"a body not pulled":    sized(bodyFrame, 1),
		"a body too long":      append(sized(offerFrame, 1), sized(bodyFrame, 2)...),
		"a pull of nothing":    sized(pullFrame, 0),
		"no credit":            bytes.Repeat(sized(messageFrame, 0), maxCredit/letterCost+1),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, d := pair(t)
				conn, start := d.knock(), time.Now()
				if err := wire.Prove(t.Context(), conn, wire.Ticket{Secret: s.nodes[0].secretOf(1)}); err != nil {
					t.Fatal(err)
				}
				_, _ = conn.Write(frames) // the node hangs up
				if s.expectCause(t, "malformed frame from rank 0"); time.Since(start) > 0 {
					t.Errorf("it took %v", time.Since(start))
				}
			})
		})
	}
}

func TestUnreachableNodeIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
			<-ctx.Done()
			return nil, errors.New("timed out")
		}}
		start := time.Now()
		s.start(t, newDoor(), newDoor()).send(0, 1, 0, nil)
		if s.expectCause(t, "rank 0 cannot reach rank 1: at 10.0.0.2:5000: timed out"); time.Since(start) > time.Minute {
			t.Errorf("it took %v", time.Since(start))
		}
	})
}

func TestAbandonedConnectionIsNoLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, d := pair(t)
		conn := d.knock()
		if err := errors.Join(wire.Prove(t.Context(), conn, wire.Ticket{Secret: s.nodes[0].secretOf(1)}), conn.Close()); err != nil {
			t.Fatal(err)
		}
		if time.Sleep(2 * lossGrace); len(s.causes) > 0 {
			t.Error(<-s.causes)
		}
	})
}

func TestLostConnectionWaitsForABetterCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := pair(t)
		s.pass(t, 0, 1)
		s.nodes[1].Stop()
		start := time.Now()
		if s.expectCause(t, "rank 0 lost its connection to rank 1"); time.Since(start) != lossGrace {
			t.Errorf("it took %v", time.Since(start))
		}
	})
}
