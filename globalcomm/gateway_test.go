package globalcomm_test

import (
	"context"
	"net"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// twoSites welcomes a process as rank 0, with rank 1 at another site.
var twoSites = wire.Welcome{
	Job:    wire.Job{Sites: []wire.Site{{Name: "here", Ranks: 1}, {Name: "there", Ranks: 1}}},
	Window: wire.MinWindow,
}

// againstGateway runs p as one rank, whose gateway is a script that starts after the welcome.
func againstGateway(ctx context.Context, slowdowns []wire.Slowdown, welcome wire.Welcome, script func(conn *wire.Conn), p program) error {
	const secret = "secret"
	var gateway sync.WaitGroup
	defer gateway.Wait()
	return globalcomm.Config{
		Seat: must(wire.Seat{Ticket: wire.Ticket{Secret: secret}, Ranks: 1, Slowdowns: slowdowns}.Encode()),
		Dial: func(context.Context, string, string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			gateway.Go(func() {
				conn, _, err := wire.Admit(ctx, ours, func(uint64) string { return secret })
				ok(err)
				defer conn.Close()
				skipTo(conn, wire.KindJoin)
				wire.SendControl(conn, wire.KindWelcome, welcome)
				script(conn)
			})
			return theirs, nil
		},
	}.Run(ctx, p)
}

func skipTo(conn *wire.Conn, kind wire.Kind) wire.Frame {
	var f wire.Frame
	for f.Kind != kind {
		ok(conn.Next(&f))
	}
	return f
}

func endWell(conn *wire.Conn) {
	skipTo(conn, wire.KindDone)
	wire.SendControl(conn, wire.KindEnd, []wire.Traffic{})
}

func waitForEver(ctx context.Context, c *globalcomm.Comm) error {
	_, err := globalcomm.Recv(ctx, c, []byte{}, 1, 12345)
	return err
}

func TestMalformedFramesEndTheJob(t *testing.T) {
	eager := wire.Frame{Kind: wire.KindEager, Src: 1, ID: 1, Size: wire.MaxSize}
	for name, frames := range map[string][]wire.Frame{
		"an unknown source":      {{Kind: wire.KindMessage, Src: 2}},
		"a source at this site":  {{Kind: wire.KindMessage, Src: 0}},
		"another process's rank": {{Kind: wire.KindMessage, Src: 1, Dst: 1}},
		"a negative tag":         {{Kind: wire.KindMessage, Src: 1, Tag: -1}},
		"a body of nothing":      {{Kind: wire.KindBody, Src: 1, ID: 9}},
		"a body too long":        {{Kind: wire.KindEager, Src: 1, Size: 1}, {Kind: wire.KindBody, Src: 1, Payload: []byte("ab")}},
		"a body not pulled":      {{Kind: wire.KindDeferred, Src: 1, Size: 1}, {Kind: wire.KindLateBody, Src: 1, Payload: []byte("a")}},
		"an ID used twice":       {eager, eager},
		"a pull of nothing":      {{Kind: wire.KindPull, Src: 1, ID: 9}},
		"a process's frame":      {{Kind: wire.KindOffer, Src: 1}},
		"an unasked answer":      {{Kind: wire.KindTraffic, Payload: []byte("[]")}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				err := againstGateway(t.Context(), nil, twoSites, func(conn *wire.Conn) {
					for _, f := range frames {
						conn.Send(&f)
					}
					skipTo(conn, wire.KindAbort)
				}, waitForEver)
				expectAborts(t, []error{err}, `site "here": malformed frame`)
			})
		})
	}
}

func TestLostGatewayEndsTheJob(t *testing.T) {
	err := againstGateway(t.Context(), nil, twoSites, func(*wire.Conn) {}, waitForEver)
	expectAborts(t, []error{err}, `site "here": lost the gateway`)
}

func TestImpossibleWelcomeIsRefused(t *testing.T) {
	welcome := twoSites
	welcome.Site = 2
	err := againstGateway(t.Context(), nil, welcome, func(conn *wire.Conn) { skipTo(conn, wire.KindAbort) }, idle)
	if err := failure(err, wire.ErrMalformed, "impossible job"); err != nil {
		t.Error(err)
	}
}

func TestRunReturnsTheCauseThatTheGatewayHeardFirst(t *testing.T) {
	err := againstGateway(t.Context(), nil, twoSites, func(conn *wire.Conn) {
		skipTo(conn, wire.KindAbort)
		wire.SendControl(conn, wire.KindAbort, wire.Abort{Site: "there", Cause: "earlier"})
	}, func(context.Context, *globalcomm.Comm) error { panic("later") })
	expectAborts(t, []error{err}, `site "there": earlier`)
}

func TestRepeatedCallsHintAlike(t *testing.T) {
	var hints []uint32
	err := againstGateway(t.Context(), nil, twoSites, func(conn *wire.Conn) {
		for range 6 {
			f := skipTo(conn, wire.KindMessage)
			equal(f.Elem, 4)
			hints = append(hints, f.Hint)
		}
		endWell(conn)
	}, func(ctx context.Context, c *globalcomm.Comm) error {
		for i := range 2 {
			data := []float32{float32(i)}
			ok(globalcomm.Send(ctx, c, data, 1, 0))
			ok(globalcomm.Send(ctx, c, data, 1, 1))
			ok(globalcomm.Bcast(ctx, c, data, 0))
		}
		return nil
	})
	if err != nil || [3]uint32(hints) != [3]uint32(hints[3:]) || hints[0] == hints[1] || hints[0] == hints[2] {
		t.Errorf("hints %v, error %v", hints, err)
	}
}

func TestSlowdownStretchesWorkButNotWaiting(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux gives a thread's CPU time")
	}
	synctest.Test(t, func(t *testing.T) {
		// On virtual time work takes no time, so all that passes is the slowdown's.
		err := againstGateway(t.Context(), []wire.Slowdown{{Factor: 1000}, {From: 2 * time.Hour}}, twoSites, func(conn *wire.Conn) {
			skipTo(conn, wire.KindMessage)
			time.Sleep(time.Hour)
			conn.Send(&wire.Frame{Kind: wire.KindMessage, Src: 1, Tag: signalTag})
			endWell(conn)
		}, func(ctx context.Context, c *globalcomm.Comm) error {
			start := time.Now()
			noise(1 << 22) // more than a millisecond's work
			signal(ctx, c, 1)
			equal(time.Since(start) > time.Second, true)
			awaitSignal(ctx, c, 1)
			start = time.Now()
			signal(ctx, c, 1)
			within(start, time.Hour, "a call after an hour's wait")
			time.Sleep(time.Hour)
			start = time.Now()
			noise(1 << 22)
			signal(ctx, c, 1)
			within(start, time.Millisecond, "work once the slowdown is over")
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	})
}
