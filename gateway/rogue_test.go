package gateway_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/relay"
	"github.com/farspan-hpc/farspan/relay/carrier"
)

// A rogue stands where site c's gateway would, and says to a's whatever a test wants.
type rogue struct {
	w       *world
	link    *relay.Link
	control *relay.Channel
	lanes   chan relay.Lane // the first that opens
	ended   chan error

	mu    sync.Mutex
	heard []heardNotice
}

type heardNotice struct {
	Job           uint32
	Offer         *wire.Job
	Proof, Roster string
}

func (w *world) rogue(key ed25519.PrivateKey) *rogue {
	id, err := carrier.NewIdentity(key, func(ed25519.PublicKey) bool { return false })
	if err != nil {
		w.t.Fatal(err)
	}
	quic, err := carrier.ListenQUIC(w.sockets["c"], id)
	if err != nil {
		w.t.Fatal(err)
	}
	r := &rogue{w: w, link: relay.New(relay.Config{}), lanes: make(chan relay.Lane, 1), ended: make(chan error, 1)}
	r.control = r.link.Channel(0)
	r.link.Handle(0, func(_ uint64, _, data []byte) {
		var n heardNotice
		if err := json.Unmarshal(data, &n); err != nil {
			w.t.Error(err)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.heard = append(r.heard, n)
	})
	a := w.file.Sites[0]
	r.link.Dial(relay.Way{Carrier: relay.QUIC, Dial: func(ctx context.Context) (relay.Lane, error) {
		lane, err := quic.Dial(ctx, a.Address, a.Key, carrier.ForLane)
		if err == nil {
			select {
			case r.lanes <- lane:
			default:
			}
		}
		return lane, err
	}})
	var running sync.WaitGroup
	running.Go(func() { r.ended <- r.link.Run(w.t.Context()) })
	w.t.Cleanup(func() {
		running.Wait()
		_ = quic.Close()
	})
	time.Sleep(time.Second)
	return r
}

// say sends a notice, and waits for it to take effect.
func (r *rogue) say(notice string, values ...any) {
	r.control.Send(relay.Record{Header: []byte{1}, Data: fmt.Appendf(nil, notice, values...)})
	time.Sleep(time.Second)
}

func (r *rogue) send(channel uint64, flow uint64, text string) {
	f := wire.Frame{Kind: wire.KindMessage}
	r.link.Channel(uint32(channel)).Send(relay.Record{Flow: flow, Header: f.AppendHeader(nil), Data: []byte(text)})
	time.Sleep(time.Second)
}

// latest returns the last notice heard of those that are wanted.
func (r *rogue) latest(wanted func(heardNotice) bool) heardNotice {
	time.Sleep(time.Second)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, n := range slices.Backward(r.heard) {
		if wanted(n) {
			return n
		}
	}
	return heardNotice{}
}

func isOffer(n heardNotice) bool { return n.Offer != nil }

// enter does all that a site does to join a's job, as its part with this number.
func (r *rogue) enter(number int, job wire.Job, proof string, seat wire.Ticket) {
	offer, _ := json.Marshal(job)
	r.say(`{"job":%d,"offer":%s,"id":"rogue","proof":%q}`, number, offer, proof)
	r.say(`{"job":%d,"accept":%d}`, number, seat.Job)
	r.say(`{"job":%d,"ranks":2}`, number)
	if roster := r.latest(func(n heardNotice) bool { return n.Roster != "" }).Roster; roster != "" {
		r.say(`{"job":%d,"roster":%q}`, number, roster)
	}
}

func (r *rogue) expectEnd(text string, within time.Duration) {
	r.w.t.Helper()
	select {
	case err := <-r.ended:
		if !strings.Contains(err.Error(), text) {
			r.w.t.Errorf("the link ended with %q, want %q in it", err, text)
		}
	case <-time.After(within):
		r.w.t.Errorf("the link still stands after %v", within)
	}
}

func TestAnUnknownKeyIsRefused(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		a, b := w.start("a").open("job", "ab"), w.start("b").open("job", "ab")
		expectWelcome(a, b)
		_, stranger, _ := ed25519.GenerateKey(nil)
		w.rogue(stranger).expectEnd("refused our key", time.Second)
		exchange("unharmed", a, b)
	})
}

func TestASiteCannotTouchAJobThatItIsNotPartOf(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		sa, sb := w.start("a"), w.start("b")
		a, b, waiting := sa.open("running", "ab"), sb.open("running", "ab"), sa.open("waiting", "ab")
		expectWelcome(a, b)
		r := w.rogue(w.keys["c"])
		for i, name := range []string{"running", "waiting"} {
			seat := []part{a, waiting}[i].seat
			r.enter(i+1, jobOf(sa.file, name, "ab"), "", seat) // as b would
			r.send(seat.Job, 0, "forged")
			r.say(`{"job":%d,"abort":{"site":"b","cause":"forged"}}`, i+1)
			r.say(`{"job":9,"late":%d,"abort":{"site":"b","cause":"forged"}}`, seat.Job)
		}
		if n := r.latest(func(heardNotice) bool { return true }); n.Job != 0 {
			t.Errorf("it heard %+v", n)
		}
		exchange("genuine", a, b)
		b = sb.open("waiting", "ab")
		expectWelcome(waiting, b)
		exchange("genuine", waiting, b)
	})
}

func TestASiteWithoutTheTokenCannotTouchAJobThatAwaitsIt(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		sa := w.start("a")
		r := w.rogue(w.keys["c"])
		a := sa.with("red").open("job", "ac")
		shown := r.latest(isOffer)
		job := *shown.Offer
		otherJob, otherPair := jobOf(sa.file, "other", "ac"), jobOf(sa.file, "job", "bc")
		for i, proof := range []string{
			"", shown.Proof,
			wire.ProveToken("blue", job, "c")[0].Show,
			wire.ProveToken("red", otherJob, "c")[0].Show,
			wire.ProveToken("red", otherPair, "b")[1].Show,
		} {
			r.enter(i+1, job, proof, a.seat)
			r.send(a.seat.Job, 0, "forged")
			r.say(`{"job":%d,"abort":{"site":"c","cause":"forged"}}`, i+1)
			r.say(`{"job":9,"late":%d,"proof":%q,"abort":{"cause":"forged"}}`, a.seat.Job, proof)
		}
		if s := sa.status(); s.Waiting != 1 {
			t.Fatalf("%+v", s)
		}

		// With the token it joins, and is then held to its own ranks.
		r.enter(10, job, wire.ProveToken("red", job, "c")[0].Show, a.seat)
		expectWelcome(a)
		r.send(a.seat.Job, 0, "genuine")
		if f := a.process.expect(wire.KindMessage); string(f.Payload) != "genuine" || f.Src != 2 {
			t.Errorf("got %+v", f)
		}
		r.send(a.seat.Job, 2*2, "from a third rank")
		expectAbort(`from site "c": malformed frame: message from a rank that the site does not have`, a)
	})
}

func TestAMemberCannotSpeakForAnotherSite(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		sa := w.start("a")
		r := w.rogue(w.keys["c"])
		a := sa.open("job", "abc")
		job := *r.latest(isOffer).Offer
		r.enter(1, job, "", a.seat)
		r.enter(2, job, "", a.seat) // in the hope of b's place
		r.say(`{"job":1,"abort":{"site":"b","cause":"forged"}}`)
		if s := sa.status(); s.Waiting != 1 || !slices.Contains(s.Jobs[0].Awaited.Sites, "b") {
			t.Errorf("%+v", s)
		}
	})
}

func TestAMemberCannotTakeBackItsAcceptanceOnceTheJobHasFormed(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		sa := w.start("a")
		r := w.rogue(w.keys["c"])
		a := sa.open("job", "ac")
		r.enter(1, *r.latest(isOffer).Offer, "", a.seat)
		expectWelcome(a)
		r.say(`{"job":1,"accept":%d}`, a.seat.Job+1)
		r.say(`{"job":1,"abort":{"cause":"gone"}}`)
		a.process.Send(&wire.Frame{Kind: wire.KindDone})
		expectAbort("notice: out of turn", a)
	})
}

// rawPiece is a piece, as relay/frame.go has it, with one compressed record for the control channel.
func rawPiece(encoded []byte) []byte {
	body := append(binary.AppendUvarint(nil, 1000), 2, 0, 0)
	body = append(binary.AppendUvarint(body, uint64(len(encoded))), encoded...)
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))<<8|2), body...)
}

func TestASiteThatExceedsTheLimitsIsDroppedAndOtherJobsRunOn(t *testing.T) {
	// A zstd block of 64 KiB, says its header, whose 10,000 runs come to 625 MiB.
	const methodZstd, run = 4, 64<<10<<3 | 1<<1
	bomb := append([]byte{methodZstd, 0xff, 0xff}, bytes.Repeat([]byte{run & 0xff, run >> 8 & 0xff, run >> 16, 0}, 10_000)...)
	bomb[len(bomb)-4] |= 1
	write := func(raw []byte) func(*rogue) {
		return func(r *rogue) {
			if _, err := (<-r.lanes).Write(raw); err != nil {
				r.w.t.Error(err)
			}
		}
	}
	for want, misbehave := range map[string]func(*rogue){
		"longer than 65536 bytes": write([]byte{2, 0xff, 0xff, 0xff}),
		"zstd":                    write(rawPiece(bomb)),
		"notice: too long": func(r *rogue) {
			for range 2*wire.MaxControl/relay.MaxData + 1 {
				r.control.Send(relay.Record{Data: make([]byte, relay.MaxData)})
			}
		},
		"notice: invalid character": func(r *rogue) { r.say("nonsense") },
	} {
		t.Run(want, func(t *testing.T) {
			inWorld(t, func(_ *testing.T, w *world) {
				sa := w.start("a")
				a, b := sa.open("job", "ab"), w.start("b").open("job", "ab")
				expectWelcome(a, b)
				r := w.rogue(w.keys["c"])
				misbehave(r)
				r.expectEnd(want, time.Second)
				exchange("unharmed", a, b)
			})
		})
	}
}

func TestAClientsOversizedFrameEndsItsOwnJobAlone(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		sa, sb := w.start("a"), w.start("b")
		a1, b1, a2, b2 := sa.open("one", "ab"), sb.open("one", "ab"), sa.open("two", "ab"), sb.open("two", "ab")
		expectWelcome(a1, b1, a2, b2)
		a1.process.Send(&wire.Frame{Kind: wire.KindAbort, Payload: make([]byte, wire.MaxControl+1)})
		expectAbort("malformed frame: length", a1, b1)
		exchange("unharmed", a2, b2)
	})
}
