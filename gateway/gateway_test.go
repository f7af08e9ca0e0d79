package gateway_test

import (
	"crypto/ed25519"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/gateway"
	"github.com/farspan-hpc/farspan/internal/wire"
)

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) { test(t, newWorld(t)) })
}

func TestSitesArriveHoursApartAndTakeTheFirstSitesWeights(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.file.Sites[2].Address = "" // c can only dial
		c := w.start("c").open("job", "abc")
		if waiting := payload[wire.Waiting](c.launcher, wire.KindWaiting); !slices.Equal(waiting.Sites, []string{"a", "b"}) {
			t.Errorf("c waits for %v", waiting.Sites)
		}
		time.Sleep(10 * time.Minute)
		a := w.start("a", func(cfg *gateway.Config) { cfg.Sites.Sites[1].Speed = 7 }).open("job", "abc")
		time.Sleep(10 * time.Minute)
		b := w.start("b").open("job", "abc")

		for i, p := range []part{a, b, c} {
			welcome := payload[wire.Welcome](p.process, wire.KindWelcome)
			if s := welcome.Job.Sites[1]; welcome.Site != i || s.Speed != 7 || s.Ranks != 2 {
				t.Errorf("site %d was told %+v", i, welcome)
			}
		}
		a.process.Send(&wire.Frame{Kind: wire.KindMessage, Src: 1, Dst: 4, Tag: 9, Payload: []byte("hello")})
		if f := c.process.expect(wire.KindMessage); f.Src != 1 || f.Dst != 4 || f.Tag != 9 || string(f.Payload) != "hello" {
			t.Errorf("got %+v", f)
		}
		finish(a, b, c)
	})
}

func TestMessagesWaitForAJobThatHasNotFormedHere(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		sa, sb, sc := w.start("a"), w.start("b"), w.start("c")
		a, b, launcher := sa.open("job", "abc"), sb.open("job", "abc"), sc.launch("job", "abc", 0)
		time.Sleep(time.Second)
		w.cut("b", "c", 5*time.Second)
		c := sc.join(launcher)
		expectWelcome(a)
		a.process.Send(&wire.Frame{Kind: wire.KindMessage, Dst: 2, Payload: []byte("early")})
		expectWelcome(b, c)
		if f := b.process.expect(wire.KindMessage); string(f.Payload) != "early" {
			t.Errorf("got %q", f.Payload)
		}
		finish(a, b, c)
	})
}

func TestJobsDoNotMixAndFailAlone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		sa, sb := w.start("a"), w.start("b")
		a1, a2, b2, b1 := sa.open("one", "ab"), sa.open("two", "ab"), sb.open("two", "ab"), sb.open("one", "ab")
		expectWelcome(a1, a2, b1, b2)
		sa.launch("one", "ab", 0).expectAbort("already running")

		a1.process.Send(&wire.Frame{Kind: wire.KindMessage, Dst: 2, Tag: 1})
		b1.process.expect(wire.KindMessage)
		a1.process.Close()
		expectAbort(`site "a": the process of ranks 0-1 died`, a1, b1)

		a2.process.Send(&wire.Frame{Kind: wire.KindMessage, Dst: 2, Tag: 2})
		if f := b2.process.expect(wire.KindMessage); f.Tag != 2 {
			t.Errorf("job two got tag %d", f.Tag)
		}
		finish(a2, b2)

		a1, b1 = sa.open("one", "ab"), sb.open("one", "ab") // the name is free at once
		expectWelcome(a1, b1)
		finish(a1, b1)
	})
}

func TestDifferingSiteFilesStopEverySite(t *testing.T) {
	stranger, _, _ := ed25519.GenerateKey(nil)
	for name, c := range map[string]struct {
		editB func(*gateway.Config)
		want  string
	}{
		"order":     {func(cfg *gateway.Config) { slices.Reverse(cfg.Sites.Sites) }, "the site files differ"},
		"wrong key": {func(cfg *gateway.Config) { cfg.Sites.Sites[2].Key = stranger }, "key"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(_ *testing.T, w *world) {
				var launchers []*client
				for i, s := range []*site{w.start("a"), w.start("b", c.editB), w.start("c")} {
					launcher := s.launch("job", "abc", 0)
					launcher.expect(wire.KindOpened)
					launchers = append(launchers, launcher)
					time.Sleep(time.Duration(i) * time.Second)
				}
				for _, launcher := range launchers {
					launcher.expectAbort(c.want)
				}
			})
		})
	}
}

func TestClientsNeedTheirSecret(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s := w.start("a")
		ticket := payload[wire.Ticket](s.launch("job", "a", 0), wire.KindOpened)
		for _, wrong := range []wire.Ticket{{Secret: ticket.Secret}, {Job: ticket.Job, Secret: secret}, {Job: 99}} {
			if _, err := s.dial(wrong); !errors.Is(err, wire.ErrRefused) {
				t.Errorf("%+v: %v", wrong, err)
			}
		}
	})
}

func TestMalformedFramesEndTheJobEverywhere(t *testing.T) {
	for name, frames := range map[string][]wire.Frame{
		"another's rank":  {{Kind: wire.KindMessage, Src: 2, Dst: 3}},
		"no such rank":    {{Kind: wire.KindMessage, Dst: 4}},
		"within the site": {{Kind: wire.KindMessage, Dst: 1}},
		"gateway's kind":  {{Kind: wire.KindEager, Dst: 2}},
		"long payload":    {{Kind: wire.KindMessage, Dst: 2, Payload: make([]byte, wire.MaxSmall+1)}},
		"unowed credit":   {{Kind: wire.KindCredit, Dst: 2, Size: 1 << 20}},
		"no room":         slices.Repeat([]wire.Frame{{Kind: wire.KindBody, Dst: 2, Payload: make([]byte, wire.MaxChunk)}}, 100),
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(_ *testing.T, w *world) {
				plain := func(cfg *gateway.Config) { cfg.NoCompression = true }
				a, b := w.start("a", plain).open("job", "ab"), w.start("b").open("job", "ab")
				expectWelcome(a, b)
				for _, f := range frames {
					a.process.Send(&f)
				}
				expectAbort("malformed frame", a, b)
			})
		})
	}
}

func TestCreditDefersOneRankAndSparesTheOther(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		const size = 400 << 10
		small := func(cfg *gateway.Config) { cfg.CreditPool = 1 << 20 }
		a, b := w.start("a", small).open("job", "ab"), w.start("b").open("job", "ab")
		expectWelcome(a, b)
		offer := func(dst int, size int64, arrivesAs wire.Kind) {
			a.process.Send(&wire.Frame{Kind: wire.KindOffer, Dst: dst, Size: size})
			if b.process.expect(arrivesAs); arrivesAs == wire.KindEager {
				a.process.expect(wire.KindGo)
			}
		}
		offer(2, size, wire.KindEager)
		offer(2, size, wire.KindDeferred)
		offer(3, size/2, wire.KindEager)

		b.process.Send(&wire.Frame{Kind: wire.KindCredit, Src: 2, Size: wire.Cost(size)})
		b.process.Send(&wire.Frame{Kind: wire.KindPull, Src: 2})
		a.process.expect(wire.KindPull)
		offer(2, size, wire.KindEager)

		for range 4 {
			a.process.Send(&wire.Frame{Kind: wire.KindMessage, Dst: 2, Payload: make([]byte, wire.MaxSmall)})
		}
		a.process.expect(wire.KindFull)
	})
}

func TestShutdownTellsTheOtherSitesAndASuccessorServesAtOnce(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		sa, sb := w.start("a"), w.start("b")
		a, b := sa.open("job", "ab"), sb.open("job", "ab")
		waiting := sa.open("next", "ab")
		expectWelcome(a, b)
		sb.cancel()
		expectAbort(`site "b": its gateway was shut down`, a, b)
		sb.stop()

		next := w.start("b").open("next", "ab")
		expectWelcome(waiting, next)
		finish(waiting, next)
	})
}

func TestALostSiteEndsTheJobByTheDeadline(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		a, b := w.start("a").open("job", "ab"), w.start("b").open("job", "ab")
		expectWelcome(a, b)
		w.cut("a", "b", time.Hour)
		cut := time.Now()
		var both sync.WaitGroup // a gateway soon hangs up on a client that does not read its outcome
		both.Go(func() { a.launcher.expectAbort(`lost site "b"`) })
		both.Go(func() { b.launcher.expectAbort(`lost site "a"`) })
		both.Wait()
		if took := time.Since(cut); took > 2*time.Minute {
			t.Errorf("it took %v", took)
		}
	})
}

func TestALateSiteLearnsOfAFailureButNotOfAWithdrawal(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		sa, sb := w.start("a"), w.start("b")
		failed := sa.open("failed", "ab")
		wire.SendControl(failed.launcher.Conn, wire.KindAbort, wire.Abort{Cause: "no such file"})
		withdrawn := sa.launch("withdrawn", "ab", time.Second)
		withdrawn.expect(wire.KindOpened)
		withdrawn.expectAbort("gave up after waiting 1s for b")
		time.Sleep(time.Second)

		expectAbort(`site "a": no such file`, sb.open("failed", "ab"))
		for _, name := range []string{"failed", "withdrawn"} {
			b := sb.open(name, "ab")
			time.Sleep(time.Second)
			a := sa.open(name, "ab")
			expectWelcome(a, b)
			finish(a, b)
		}
	})
}

func TestIdleGatewayExits(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s := w.start("a", func(cfg *gateway.Config) { cfg.IdleExit = time.Minute })
		a := s.open("job", "a")
		expectWelcome(a)
		time.Sleep(time.Hour)
		finish(a)
		finished := time.Now()
		s.serving.Wait()
		if idle := time.Since(finished); idle != time.Minute {
			t.Errorf("it exited after %v", idle)
		}
	})
}

func TestWaitingSaysWhyASiteCannotBeReached(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		launcher := w.start("a").launch("job", "ab", time.Minute)
		launcher.expect(wire.KindOpened)
		launcher.expectAbort("b: no answer from " + w.file.Sites[1].Address)
	})
}

func TestASiteThatWasAwayHearsOnlyOfTheLatestRun(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		sa := w.start("a")
		first := sa.open("job", "ab")
		wire.SendControl(first.launcher.Conn, wire.KindAbort, wire.Abort{Cause: "interrupted", Withdrawn: true})
		time.Sleep(time.Second)
		a := sa.open("job", "ab")
		time.Sleep(10 * time.Minute)
		b := w.start("b").open("job", "ab")
		expectWelcome(a, b)
		finish(a, b)
	})
}

func TestAFailureDoesNotHauntTheReruns(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		sa, sb, sc := w.start("a"), w.start("b"), w.start("c")
		a, b := sa.open("job", "abc"), sb.open("job", "abc")
		time.Sleep(time.Second)
		wire.SendControl(a.launcher.Conn, wire.KindAbort, wire.Abort{Cause: "a mistake"})
		expectAbort("a mistake", a, b)
		var parts []part
		for _, s := range []*site{sa, sc, sb} {
			time.Sleep(time.Second)
			parts = append(parts, s.open("job", "abc"))
		}
		expectWelcome(parts...)
		finish(parts...)
	})
}

func TestAJobThatEndsDuringAnOutageEndsWellEverywhere(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		a, b := w.start("a").open("job", "ab"), w.start("b").open("job", "ab")
		expectWelcome(a, b)
		b.process.Send(&wire.Frame{Kind: wire.KindDone})
		time.Sleep(time.Second)
		w.cut("a", "b", 40*time.Second)
		time.Sleep(30 * time.Second)
		finish(a)
		b.launcher.expect(wire.KindEnd)
	})
}

func TestACauseCannotCommandATerminal(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		a, r := w.start("a").open("job", "ac"), w.rogue(w.keys["c"])
		r.enter(1, jobOf(&w.file, "job", "ac"), "", a.seat)
		r.say(`{"job":1,"abort":{"site":"c","cause":"\u001b[2Jline\r\n\u009b\tnext"}}`)
		expectAbort(": [2Jline\n\tnext", a)
	})
}

func TestAHugeCauseHarmsNoOtherJob(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		sa, sb := w.start("a"), w.start("b")
		a1, a2, b1, b2 := sa.open("one", "ab"), sa.open("two", "ab"), sb.open("one", "ab"), sb.open("two", "ab")
		expectWelcome(a1, a2, b1, b2)
		a1.process.Send(&wire.Frame{Kind: wire.KindAbort, Payload: []byte(`{"cause":"` + strings.Repeat("<", 2<<20) + `"}`)})
		expectAbort("<<<", b1)
		finish(a2, b2)
	})
}

func TestAStoppedProcessPausesItsOwnJobAlone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		sa, sb := w.start("a"), w.start("b")
		a1, a2, b1, b2 := sa.open("one", "ab"), sa.open("two", "ab"), sb.open("one", "ab"), sb.open("two", "ab")
		room := payload[wire.Welcome](a1.process, wire.KindWelcome).Window
		expectWelcome(a2, b1, b2)

		const chunks = 100 << 20 / wire.MaxChunk
		allSent := make(chan struct{})
		go func() {
			defer close(allSent)
			body, grant := wire.Frame{Kind: wire.KindLateBody, Dst: 2, Payload: make([]byte, wire.MaxChunk)}, wire.Frame{}
			for range chunks {
				for ; room < wire.Cost(wire.MaxChunk); room += grant.Size {
					if a1.process.Next(&grant) != nil {
						return
					}
				}
				room -= wire.Cost(wire.MaxChunk)
				a1.process.Send(&body)
				time.Sleep(time.Millisecond)
			}
		}()
		time.Sleep(time.Minute) // b1's process reads nothing
		select {
		case <-allSent:
			t.Error("the gateways took the whole body")
		default:
		}
		finish(a2, b2)

		for range chunks {
			b1.process.expect(wire.KindLateBody)
		}
		<-allSent
		finish(a1, b1)
	})
}
