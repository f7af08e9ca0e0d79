package gateway_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
)

func TestJobsOfOneNamePairByToken(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		sa, sb := w.start("a"), w.start("b")
		tokens := []string{"red", "", "blue"}
		var as, bs []part
		for i := range tokens { // in opposite orders
			as = append(as, sa.with(tokens[i]).open("job", "ab"))
			bs = slices.Insert(bs, 0, sb.with(tokens[len(tokens)-1-i]).open("job", "ab"))
			time.Sleep(time.Second)
		}
		expectWelcome(append(as, bs...)...)
		sa.with("red").launch("job", "ab", 0).expectAbort("already running")
		for i, token := range tokens {
			exchange(token, as[i], bs[i])
		}
	})
}

func TestAPartWithAnotherTokenGetsAHintAndDisturbsNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		sa, sb := w.start("a"), w.start("b")
		b := sb.with("red").open("job", "ab")
		for _, token := range []string{"rde", ""} {
			mistyped := sa.with(token).launch("job", "ab", time.Minute)
			mistyped.expect(wire.KindOpened)
			mistyped.expectAbort("b: a job of this name waits there, but not with the same token")
		}
		sa.with("green").open("job", "ab").fail("not red's business")
		time.Sleep(time.Minute)
		if awaited := sb.status().Jobs[0].Awaited; len(awaited.Trouble) > 0 {
			t.Errorf("the hint outlives its cause: %q", awaited.Trouble)
		}
		succeed(sa.with("red").open("job", "ab"), b)
	})
}

func TestWaitingSitesSayWhoIsMissingAndKeepTheirOwnDeadlines(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		sa, sb, sc := w.start("a"), w.start("b"), w.start("c")
		w.cut("b", "c", time.Hour)
		start := time.Now()
		a := sa.join(sa.launch("job", "abc", 5*time.Minute))
		sb.open("job", "abc")
		time.Sleep(time.Minute)
		if awaited := sa.status().Jobs[0].Awaited; !slices.Equal(awaited.Sites, []string{"c"}) {
			t.Errorf("a awaits %+v", awaited)
		}
		sc.open("job", "abc")
		a.launcher.expectAbort("gave up after waiting 5m0s for b, c; b: it has come, but has not met all the job's other sites")
		if waited := time.Since(start); waited != 5*time.Minute {
			t.Errorf("it waited %v", waited)
		}
	})
}

func TestARerunStartedAtTheSiteThatMissedTheFailure(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		sa, sb := w.start("a"), w.start("b")
		first := sa.open("job", "ab")
		first.fail("a typo")
		expectAbort("a typo", first)
		b := sb.open("job", "ab")
		time.Sleep(4 * time.Second)
		succeed(sa.open("job", "ab"), b)
	})
}

func TestARerunPassesOverRunsThatCameAndWentDuringAnOutage(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		sa, sb := w.start("a"), w.start("b")
		succeed(sa.open("job", "ab"), sb.open("job", "ab"))
		stale := sb.open("job", "ab")
		time.Sleep(time.Second)
		w.cut("a", "b", time.Minute)
		for _, p := range []part{stale, sa.open("job", "ab")} { // a still takes b's part for alive
			p.fail("no answer")
			expectAbort("no answer", p)
		}
		sa.open("job", "ab").fail("nor now")
		time.Sleep(time.Second)
		a := sa.open("job", "ab")
		time.Sleep(2 * time.Minute)
		b := sb.open("job", "ab")
		expectWelcome(a, b)
		exchange("new", a, b)
	})
}

func TestARerunGetsNoMessageOfTheLastRun(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		sa, sb := w.start("a"), w.start("b")
		a, b := sa.open("job", "ab"), sb.open("job", "ab")
		expectWelcome(a, b)
		w.cut("a", "b", 30*time.Second)
		a.process.Send(&wire.Frame{Kind: wire.KindMessage, Dst: 2, Payload: []byte("old")})
		a.process.Send(&wire.Frame{Kind: wire.KindDone})
		b.fail("impatient")
		expectAbort("impatient", b)
		b = sb.open("job", "ab")
		expectAbort("impatient", a)
		a = sa.open("job", "ab")
		expectWelcome(a, b)
		exchange("new", a, b)
	})
}

func TestARerunAtARestartedGatewayMeetsNoRemains(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		sa, sb := w.start("a"), w.start("b")
		oldA, oldB := sa.open("job", "ab"), sb.open("job", "ab")
		expectWelcome(oldA, oldB)
		w.cut("a", "b", 10*time.Second) // so that b hears nothing, as if a were killed
		sa.stop()
		sa = w.start("a")
		a := sa.open("job", "ab")
		if _, err := sa.dial(oldA.seat); a.seat.Job != oldA.seat.Job || !errors.Is(err, wire.ErrRefused) {
			t.Errorf("a process of job %d at job %d: %v", oldA.seat.Job, a.seat.Job, err)
		}
		expectAbort(`lost site "a"`, oldB)
		time.Sleep(time.Minute)
		b := sb.open("job", "ab")
		expectWelcome(a, b)
		exchange("new", a, b)
	})
}

func TestALeftoverProcessCannotTouchTheRerun(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s := w.start("a")
		old := s.open("job", "a")
		old.fail("the old cause")
		expectAbort("the old cause", old)
		launcher := s.launch("job", "a", 0)

		leftover := s.mustDial(old.seat)
		wire.SendControl(leftover.Conn, wire.KindJoin, wire.Join{Count: 2, SiteRanks: 2})
		leftover.expectAbort("the old cause")
		wire.SendControl(s.mustDial(old.seat).Conn, wire.KindAbort, wire.Abort{Cause: "spite"})
		time.Sleep(time.Minute)
		if _, err := s.dial(old.seat); !errors.Is(err, wire.ErrRefused) {
			t.Errorf("an old seat: %v", err)
		}
		succeed(s.join(launcher))
	})
}

// One site of a run fails while links are cut at random. Each site then starts the
// job again as soon as it hears, and one that had not come starts it at any time.
func TestRerunsInAnyOrderThroughAnyOutages(t *testing.T) {
	for seed := range uint64(9) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inWorld(t, func(_ *testing.T, w *world) {
				random := rand.New(rand.NewPCG(seed, 0))
				upTo := func(d time.Duration) time.Duration { return time.Duration(random.Int64N(int64(d))) }
				all := []*site{w.start("a"), w.start("b"), w.start("c")}
				random.Shuffle(3, func(i, j int) { all[i], all[j] = all[j], all[i] })
				var first []part
				for _, s := range all[:1+seed%3] {
					first = append(first, s.open("job", "abc"))
				}
				time.Sleep(time.Second)
				for _, pair := range []string{"ab", "ac", "bc"} {
					if random.IntN(2) == 0 {
						w.cut(pair[:1], pair[1:], upTo(40*time.Second))
					}
				}
				first[0].fail("the first run")
				time.Sleep(time.Millisecond)

				second := make([]part, len(all))
				var reruns sync.WaitGroup
				for i, s := range all {
					delay := upTo(4*time.Second) >> random.IntN(8)
					reruns.Go(func() {
						if i < len(first) {
							expectAbort("the first run", first[i])
						}
						time.Sleep(delay)
						second[i] = s.open("job", "abc")
					})
				}
				reruns.Wait()
				succeed(second...)
			})
		})
	}
}

func TestASiteLostForGoodEndsItsOwnJobsAlone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		sa, sb, sc := w.start("a"), w.start("b"), w.start("c")
		doomed := []part{sa.open("all", "abc"), sb.open("all", "abc"), sc.open("all", "abc")}
		a, b := sa.open("spared", "ab"), sb.open("spared", "ab")
		expectWelcome(append(doomed, a, b)...)
		w.cut("a", "c", 5*time.Minute)
		w.cut("b", "c", 5*time.Minute)
		lost := time.Now()
		expectAbort(`lost site "c"`, doomed[:2]...)
		if took := time.Since(lost); took > 2*time.Minute {
			t.Errorf("it took %v", took)
		}
		exchange("still here", a, b)
		succeed(sa.open("next", "ab"), sb.open("next", "ab"))

		sc.stop()
		time.Sleep(5 * time.Minute)
		restarted := time.Now()
		succeed(w.start("c").open("all", "abc"), sa.open("all", "abc"), sb.open("all", "abc"))
		if took := time.Since(restarted); took > time.Second {
			t.Errorf("the first job of the new gateway took %v", took)
		}
	})
}

func TestAProofHoldsForOneNameAndOneDirection(t *testing.T) {
	seen := map[string]bool{}
	for _, token := range []string{"red", "blue"} {
		for _, name := range []string{"job", "other"} {
			job := wire.Job{Name: name, Sites: []wire.Site{{Name: "a"}, {Name: "b"}, {Name: "c"}}}
			for from, site := range job.Sites {
				for to, proof := range wire.ProveToken(token, job, site.Name) {
					if seen[proof.Show] || strings.Contains(proof.Show, token) || proof.Show != wire.ProveToken(token, job, job.Sites[to].Name)[from].Expect {
						t.Errorf("token %s, job %s, from %d to %d: %+v", token, name, from, to, proof)
					}
					seen[proof.Show] = true
				}
			}
		}
	}
}
