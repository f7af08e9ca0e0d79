package testbed_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/gateway"
	"github.com/farspan-hpc/farspan/gateway/reach"
	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay"
	"github.com/farspan-hpc/farspan/relay/carrier"
	"github.com/farspan-hpc/farspan/relay/emulate"
	"github.com/farspan-hpc/farspan/sites"
)

const (
	oneWay       = 20 * time.Millisecond
	meetingPoint = "meet.example:7447"
	fullPacket   = 1500 - 28
)

// A troubled bed is two sites, of which the second can only dial, on a network that a test can spoil.
type troubled struct {
	*testbed.Bed
	file *sites.File
	tcp  *streams
	udp  *middlebox
	linkLog
	forwarder atomic.Pointer[func()] // stops it
}

// A linkLog takes from the gateways' logs the carriers that the dialling site's link has had.
type linkLog struct {
	mu       sync.Mutex
	carriers []string // "down" for none
}

var linkLine = regexp.MustCompile(`link (?:up|(down))" site=site1 peer=\S+(?: carrier=(\w+))?`)

func (l *linkLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if m := linkLine.FindStringSubmatch(string(line)); m != nil {
		l.carriers = append(l.carriers, m[1]+m[2])
	}
	return len(line), nil
}

func (l *linkLog) history() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(l.carriers, " ")
}

// newTroubled starts sites whose best carrier is the one given.
func newTroubled(t *testing.T, best relay.Carrier) *troubled {
	w := &troubled{tcp: newStreams(oneWay), udp: new(middlebox)}
	t.Cleanup(func() { w.stopForwarder(); w.tcp.reset(); w.tcp.pumps.Wait() })
	if best == relay.QUIC {
		w.udp.largest.Store(fullPacket)
	}
	w.Bed = testbed.New(t, testbed.Layout{
		Ranks: []int{1, 1}, Shape: emulate.Shape{Delay: oneWay, BytesPerSecond: 5e6},
		Tune: func(c *gateway.Config) {
			c.MaxRate, c.NoCompression, c.Log = 2e6, true, slog.New(slog.NewTextHandler(&w.linkLog, nil))
			c.Means = reach.Means{TCP: carrier.TCP(w.tcp.dial), Proxied: carrier.TCP(w.tcp.dial)}
			if c.Site != testbed.SiteName(0) {
				return
			}
			first := &c.Sites.Sites[0]
			w.file, c.Sites.Sites[1].Address = c.Sites, ""
			if best == relay.Forwarded {
				first.Address, first.Via = "", meetingPoint
				return
			}
			w.udp.PacketConn = c.Packets
			c.Packets, c.Streams = w.udp, w.tcp.listen(first.Address)
		},
	})
	if best == relay.Forwarded {
		w.startForwarder(t)
	}
	return w
}

func (w *troubled) startForwarder(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	f, l := reach.Forwarder{Sites: w.file, Address: meetingPoint, Log: slog.New(slog.DiscardHandler)}, w.tcp.listen(meetingPoint)
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := f.Serve(ctx, l); err != nil {
			t.Error(err)
		}
	})
	w.forwarder.Store(new(func() { cancel(); serving.Wait() }))
}

func (w *troubled) stopForwarder() {
	if stop := w.forwarder.Load(); stop != nil {
		(*stop)()
	}
}

func (w *troubled) outage(d time.Duration) {
	w.Cut(0, 1, d)
	w.tcp.cut(d)
}

const messagesPerCut = 1000

// cuts is a hundred, but for the race detector's sake.
var cuts = map[bool]int{false: 100, true: 10}[testbed.RaceDetectorIsOn()]

// sendNumbered sends numbered messages from the site that dials, and checks that each
// comes once and in its turn. It calls sending with each number first.
func (w *troubled) sendNumbered(ctx context.Context, sending func(n int)) error {
	// Most are one word, and some fill many pieces.
	length := func(n int) int {
		if n%1000 == 0 {
			return 10_000
		}
		return 1 + n%3
	}
	return w.Run(ctx, func(ctx context.Context, world *globalcomm.Comm) error {
		message := make([]int64, length(0))
		for n := range cuts * messagesPerCut {
			if world.Rank() == 1 {
				if sending(n); n%100 == 99 {
					time.Sleep(5 * time.Millisecond)
				}
				message[0], message[length(n)-1] = int64(n), int64(n)
				if err := globalcomm.Send(ctx, world, message[:length(n)], 0, 0); err != nil {
					return err
				}
				continue
			}
			if _, err := globalcomm.Recv(ctx, world, message, 1, 0); err != nil {
				return err
			}
			if first, last := message[0], message[length(n)-1]; first != int64(n) || last != first {
				return fmt.Errorf("got a message numbered %d and %d in place of %d", first, last, n)
			}
		}
		if world.Rank() == 1 {
			return globalcomm.Send(ctx, world, message[:0], 0, 1)
		}
		_, err := globalcomm.Recv(ctx, world, message[:0], 1, globalcomm.AnyTag) // too short for any other
		return err
	})
}

// awaitRepairs returns once the link has been down so many times, and is up.
func (w *troubled) awaitRepairs(count int) {
	for began := time.Now(); strings.Count(w.history(), "down ") < count; time.Sleep(250 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			panic("the link was not repaired: " + w.history())
		}
	}
}

// repeated cuts the link once in every messagesPerCut, when it has been repaired.
func repeated(cut func(*troubled, *rand.Rand)) func(*testing.T, *troubled) func(int) {
	return func(_ *testing.T, w *troubled) func(int) {
		random := rand.New(rand.NewPCG(1, 2))
		return func(n int) {
			if n%messagesPerCut == 0 {
				w.awaitRepairs(n / messagesPerCut)
				cut(w, random)
			}
		}
	}
}

// cutUDP loses every packet, from a random moment until the lanes have timed out.
func cutUDP(w *troubled, random *rand.Rand) {
	time.AfterFunc(time.Duration(random.Int64N(int64(2*oneWay))), func() { w.outage(relay.Silence + 2*relay.KeepAlive) })
}

// cutTCP resets every connection at a random byte.
func cutTCP(w *troubled, random *rand.Rand) { w.tcp.resetAfter(1 + random.IntN(80_000)) }

func TestNumberedMessagesArriveOnceAndInOrder(t *testing.T) {
	// at returns a trouble that strikes once, in mid-run.
	at := func(strike func(*testing.T, *troubled)) func(*testing.T, *troubled) func(int) {
		return func(t *testing.T, w *troubled) func(int) {
			return func(n int) {
				if n == cuts*messagesPerCut/10 {
					strike(t, w)
				}
			}
		}
	}
	for name, c := range map[string]struct {
		best    relay.Carrier
		trouble func(*testing.T, *troubled) func(sending int)
		history string // a pattern
	}{
		"cuts of QUIC":      {relay.QUIC, repeated(cutUDP), fmt.Sprintf(`^quic( down( tcp| quic)+){%d}$`, cuts)},
		"cuts of TCP":       {relay.TCP, repeated(cutTCP), fmt.Sprintf(`^tcp( down tcp){%d}$`, cuts)},
		"a minute's outage": {relay.QUIC, at(func(_ *testing.T, w *troubled) { w.outage(time.Minute) }), `^quic down (tcp ?)?(quic)?$`},
		"a minute's outage of a forwarder's network": {relay.Forwarded, at(func(_ *testing.T, w *troubled) { w.outage(time.Minute) }), `^forwarded down forwarded$`},
		"a restarted forwarder": {relay.Forwarded, at(func(t *testing.T, w *troubled) {
			w.stopForwarder()
			time.AfterFunc(20*time.Second, func() { w.startForwarder(t) })
		}), `^forwarded down forwarded$`},
		"a NAT that changes ports": {relay.QUIC, func(_ *testing.T, w *troubled) func(int) {
			return func(n int) { w.udp.portShift.Store(int32(5 * n / (cuts * messagesPerCut))) }
		}, `^quic( down quic)*$`},
		"UDP blocked in mid-run":      {relay.QUIC, at(func(_ *testing.T, w *troubled) { w.udp.largest.Store(0) }), `^quic down tcp$`},
		"an MTU of 1280":              {relay.QUIC, at(func(_ *testing.T, w *troubled) { w.udp.largest.Store(1280 - 48) }), `^quic$`},
		"an MTU that shrinks too far": {relay.QUIC, at(func(_ *testing.T, w *troubled) { w.udp.largest.Store(1000) }), `^quic down tcp$`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				w := newTroubled(t, c.best)
				if err := w.sendNumbered(t.Context(), c.trouble(t, w)); err != nil {
					t.Error(err)
				}
				if history := w.history(); !regexp.MustCompile(c.history).MatchString(history) {
					t.Errorf("the link was %q, want %s", history, c.history)
				}
			})
		})
	}
}

// eachCarrier runs a test for each carrier that needs no command.
func eachCarrier(t *testing.T, test func(*testing.T, *troubled, relay.Carrier)) {
	for _, best := range []relay.Carrier{relay.QUIC, relay.TCP, relay.Forwarded} {
		t.Run(best.String(), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { test(t, newTroubled(t, best), best) })
		})
	}
}

// between runs a job whose first rank calls f between two barriers.
func (w *troubled) between(ctx context.Context, f func()) []error {
	return w.RunEach(ctx, func(ctx context.Context, world *globalcomm.Comm) error {
		if err := world.Barrier(ctx); err != nil {
			return err
		}
		if world.Rank() == 0 {
			f()
		}
		return world.Barrier(ctx)
	})
}

func TestAJobSurvivesTenMinutesOfComputing(t *testing.T) {
	eachCarrier(t, func(t *testing.T, w *troubled, best relay.Carrier) {
		if err := errors.Join(w.between(t.Context(), func() { time.Sleep(10 * time.Minute) })...); err != nil {
			t.Error(err)
		}
		if history := w.history(); history != best.String() {
			t.Errorf("the link was %q", history)
		}
	})
}

func TestASiteLostForGoodEndsTheJobWithinTwoMinutes(t *testing.T) {
	eachCarrier(t, func(t *testing.T, w *troubled, _ relay.Carrier) {
		var cut time.Time
		errs := w.between(t.Context(), func() {
			time.Sleep(time.Second)
			cut = time.Now()
			w.outage(time.Hour)
		})
		for site, err := range errs {
			if want := fmt.Sprintf("lost site %q", testbed.SiteName(1-site)); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
		if took := time.Since(cut); took < relay.DefaultPatience || took > 2*time.Minute {
			t.Errorf("it took %v", took)
		}
	})
}

func TestALinkReturnsToQUICWhenUDPDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newTroubled(t, relay.TCP)
		errs := w.between(t.Context(), func() {
			time.Sleep(time.Hour)
			w.udp.largest.Store(fullPacket)
			time.Sleep(6 * time.Minute)
		})
		if err := errors.Join(errs...); err != nil || w.history() != "tcp quic" || w.tcp.connections() > 0 {
			t.Errorf("the link was %q and keeps %d TCP connections: %v", w.history(), w.tcp.connections(), err)
		}
	})
}

func TestStrangersAreDroppedWhileAJobRunsOn(t *testing.T) {
	const strangers, mostKept, longestKept = 1000, 256, 10 * time.Second
	for _, best := range []relay.Carrier{relay.TCP, relay.Forwarded} {
		synctest.Test(t, func(t *testing.T) {
			w := newTroubled(t, best)
			address := cmp.Or(w.file.Sites[0].Address, meetingPoint)
			errs := w.between(t.Context(), func() {
				var idle atomic.Int32
				for i := range strangers {
					idle.Add(1)
					go func() {
						defer idle.Add(-1)
						conn, err := w.tcp.dial(t.Context(), "tcp", address)
						if err != nil {
							t.Error(err)
							return
						}
						if i%10 == 0 {
							_, _ = conn.Write([]byte{22, 3, 1, 0xff, 0xff}) // a TLS record that is too long
						}
						_, _ = io.Copy(io.Discard, conn)
					}()
				}
				time.Sleep(time.Second)
				if kept := idle.Load(); kept > mostKept || kept < mostKept/2 {
					t.Errorf("%d strangers are kept", kept)
				}
				if err := w.Run(t.Context(), countRanks); err != nil {
					t.Errorf("a job among the strangers: %v", err)
				}
				time.Sleep(longestKept)
				if kept := idle.Load(); kept > 0 {
					t.Errorf("%d strangers are kept for over %v", kept, longestKept)
				}
			})
			if err := errors.Join(errs...); err != nil || w.history() != best.String() {
				t.Errorf("the link was %q: %v", w.history(), err)
			}
		})
	}
}
