package gateway_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/gateway"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// A group is the users of any number of gateways.
type group struct {
	mu     sync.Mutex
	users  map[uint64]gateway.User
	broken error // what every look-up fails with
}

func newGroup() *group { return &group{users: map[uint64]gateway.User{}} }

func (g *group) admit(cfg *gateway.Config) {
	cfg.Users = func(number uint64) (gateway.User, error) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.broken != nil {
			return gateway.User{}, g.broken
		}
		if user, ok := g.users[number]; ok {
			return user, nil
		}
		return gateway.User{}, fs.ErrNotExist
	}
}

func (g *group) change(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f()
}

// issue returns two sites as a user with a new credential and a token of their own uses them.
func (g *group) issue(name string, a, b *site) (*site, *site) {
	user := gateway.User{Name: name, Secret: wire.NewSecret()}
	g.change(func() { g.users[wire.UserNumber(name)] = user })
	a, b = a.with("the token of "+name), b.with("the token of "+name)
	a.ticket = wire.Ticket{Job: wire.UserNumber(name), Secret: user.Secret}
	b.ticket = a.ticket
	return a, b
}

func TestUsersShareGatewaysAndNothingElse(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		g := newGroup()
		sa, sb := w.start("a", g.admit), w.start("b", g.admit)
		aliceA, aliceB := g.issue("alice", sa, sb)
		bobA, bobB := g.issue("bob", sa, sb)
		ownerB, a, other := sb.open("job", "ab"), aliceA.open("job", "ab"), bobB.open("job", "ab")

		bobA.with("").launch("job", "ab", 0).expectAbort("a job needs a token")
		forged := bobA.mustDial(bobA.ticket)
		wire.SendControl(forged.Conn, wire.KindOpen, wire.Open{Job: jobOf(sa.file, "job", "ab"), Site: "a", Proofs: make([]wire.Proof, 2)})
		forged.expectAbort("must be proved")
		for _, number := range []uint64{0, a.seat.Job, aliceA.ticket.Job, wire.UserNumber("nobody"), wire.UserNumber(wire.Owner)} {
			for _, guess := range []string{"", bobA.ticket.Secret, other.seat.Secret} {
				if _, err := sa.dial(wire.Ticket{Job: number, Secret: guess}); !errors.Is(err, wire.ErrRefused) {
					t.Errorf("number %d with secret %q: %v", number, guess, err)
				}
			}
		}
		if s := bobA.status(); len(s.Jobs) != 0 || s.Waiting != 1 {
			t.Errorf("bob sees %+v", s)
		}
		if mine, all := aliceA.status().Jobs, sb.status().Jobs; len(mine) != 1 || mine[0].User != "alice" || len(all) != 2 {
			t.Errorf("alice sees %+v, and the owner of b %+v", mine, all)
		}

		bobs, b := bobA.open("job", "ab"), aliceB.open("job", "ab")
		expectWelcome(a, b, bobs, other)
		bobs.fail("bob's mistake")
		expectAbort("bob's mistake", bobs, other)
		exchange("alice's data", a, b)
		succeed(sa.open("job", "ab"), ownerB)
	})
}

// The other site would hear of one job twice, and end the link that everyone's jobs use.
func TestAUserCannotListASiteTwiceByRespellingIt(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		g := newGroup()
		sa, sb := w.start("a", g.admit), w.start("b")
		a, b := sa.open("job", "ab"), sb.open("job", "ab")
		expectWelcome(a, b)
		bob, _ := g.issue("bob", sa, sb)
		job := jobOf(sa.file, "twice", "ab")
		job.Sites = append(job.Sites, wire.Site{Name: "b ", Key: job.Sites[1].Key})
		launcher := bob.mustDial(bob.ticket)
		wire.SendControl(launcher.Conn, wire.KindOpen, wire.Open{Job: job, Site: "a", Proofs: wire.ProveToken(bob.token, job, "a")})
		time.Sleep(time.Second)
		exchange("unharmed", a, b)
		launcher.expectAbort(`lacks site "b "`)
	})
}

func TestRevokingEndsTheUsersJobsAtEverySite(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		g := newGroup()
		sa, sb := w.start("a", g.admit), w.start("b")
		alice, _ := g.issue("alice", sa, sb)
		bob, _ := g.issue("bob", sa, sb)
		a, b := alice.open("job", "ab"), sb.with(alice.token).open("job", "ab")
		bobA, bobB := bob.open("job", "ab"), sb.with(bob.token).open("job", "ab")
		expectWelcome(a, b, bobA, bobB)
		g.change(func() { g.broken = errors.New("the file server does not answer") })
		time.Sleep(time.Minute)
		g.change(func() { g.broken = nil })

		waiting, undecided := alice.open("waiting", "ab"), alice.mustDial(alice.ticket)
		g.change(func() { delete(g.users, wire.UserNumber("alice")) })
		revoked := time.Now()
		expectAbort(`site "a": its user's credential was revoked`, a, b, waiting)
		if took := time.Since(revoked); took > 1100*time.Millisecond || undecided.Next(new(wire.Frame)) == nil {
			t.Errorf("it took %v, or a connection outlived it", took)
		}
		if _, err := sa.dial(alice.ticket); !errors.Is(err, wire.ErrRefused) {
			t.Errorf("a revoked credential: %v", err)
		}
		exchange("unharmed", bobA, bobB)

		// A new credential under the same name revokes the old one too.
		old := bob.open("old", "a")
		bob, _ = g.issue("bob", sa, sb)
		fresh := bob.open("new", "a")
		expectAbort("revoked", old)
		succeed(fresh)
	})
}

func TestOneUsersJobsAreLimited(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		g := newGroup()
		s := w.start("a", g.admit)
		greedy, _ := g.issue("greedy", s, s)
		modest, _ := g.issue("modest", s, s)
		last := greedy.open("last", "a")
		for i := range 63 {
			greedy.launch(fmt.Sprint(i), "a", 0).expect(wire.KindOpened)
		}
		greedy.launch("more", "a", 0).expectAbort(`user "greedy" has 64 jobs`)
		succeed(modest.open("job", "a"))
		succeed(last)
		succeed(greedy.open("more", "a"))
	})
}

func TestOneUserGetsHalfOfTheDescriptors(t *testing.T) {
	var usual syscall.Rlimit
	err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual)
	if err := errors.Join(err, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 100, Max: usual.Max})); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual) }()
	inWorld(t, func(_ *testing.T, w *world) {
		g := newGroup()
		s := w.start("a", g.admit)
		greedy, _ := g.issue("greedy", s, s)
		modest, _ := g.issue("modest", s, s)
		launcher := greedy.launch("job", "a", 0)
		seat := payload[wire.Ticket](launcher, wire.KindOpened)
		for range 50 {
			s.mustDial(seat)
		}
		launcher.expectAbort(`user "greedy" has 50 processes connected`)
		succeed(modest.open("job", "a"))
	})
}

func TestOneUsersQueuesAreLimited(t *testing.T) {
	for name, c := range map[string]struct {
		frame wire.Frame
		count int
		cut   bool
	}{
		"answers that it never reads":       {wire.Frame{Kind: wire.KindTraffic}, 30_000, false},
		"pulls that the link cannot carry":  {wire.Frame{Kind: wire.KindPull, Dst: 2}, 30_000, true},
		"bodies that the link cannot carry": {wire.Frame{Kind: wire.KindBody, Dst: 2, Payload: make([]byte, wire.MaxChunk)}, 60, true},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(_ *testing.T, w *world) {
				g := newGroup()
				sa := w.start("a", g.admit, func(cfg *gateway.Config) { cfg.UserMemory, cfg.NoCompression = 1<<20, true })
				alice, aliceB := g.issue("alice", sa, w.start("b", g.admit))
				a, b, lightA, lightB := alice.open("heavy", "ab"), aliceB.open("heavy", "ab"), alice.open("light", "ab"), aliceB.open("light", "ab")
				expectWelcome(a, b, lightA, lightB)
				if c.cut {
					w.cut("a", "b", 5*time.Second)
				}
				for range c.count {
					a.process.Send(&c.frame)
				}
				expectAbort(`the gateway held over 1 MiB for user "alice"`, a)
				exchange("unharmed", lightA, lightB)
			})
		})
	}
}

func TestAUsersOfferCannotBreakTheLink(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		sa, sb := w.start("a"), w.start("b")
		a, b := sa.open("job", "ab"), sb.open("job", "ab")
		expectWelcome(a, b)
		// Escaping would make this six times as long on its way to b.
		job := jobOf(sa.file, "huge", "ab")
		launcher := sa.mustDial(sa.ticket)
		launcher.Send(&wire.Frame{Kind: wire.KindOpen, Payload: fmt.Appendf(nil,
			`{"site":"a","job":{"name":"huge","sites":[{"name":"a","key":%q,"traits":%q},{"name":"b","key":%q}]}}`,
			job.Sites[0].Key, strings.Repeat("<", 2<<20), job.Sites[1].Key)})
		launcher.expectAbort("traits")
		exchange("unharmed", a, b)
	})
}

func TestStatusFollowsLinksAndJobs(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		sa, sb := w.start("a"), w.start("b")
		expect := func(when string, ok func(s wire.Status, toB wire.LinkStatus) bool) {
			t.Helper()
			if s := sa.status(); !ok(s, s.Links[0]) {
				t.Errorf("%s: %+v", when, s)
			}
		}
		expect("at the start", func(s wire.Status, toB wire.LinkStatus) bool {
			return len(s.Links) == 2 && toB.State == wire.LinkUnused && len(s.Jobs) == 0
		})
		stuck := sa.launch("stuck", "ac", 0)
		a := sa.open("job", "ab")
		time.Sleep(time.Minute)
		expect("waiting", func(s wire.Status, toB wire.LinkStatus) bool {
			return s.Waiting == 2 && slices.Equal(s.Jobs[0].Awaited.Sites, []string{"b"}) && slices.Equal(s.Jobs[1].Awaited.Sites, []string{"c", "a"}) &&
				s.Links[1].State == wire.LinkConnecting && strings.Contains(s.Links[1].Trouble, "no answer") &&
				toB.State == wire.LinkUp && toB.Carrier == "quic" && toB.RTT.Round(5*time.Millisecond) == 20*time.Millisecond
		})
		stuck.Close()
		b := sb.open("job", "ab")
		expectWelcome(a, b)
		a.process.Send(&wire.Frame{Kind: wire.KindMessage, Dst: 2, Payload: make([]byte, 10_000)})
		b.process.expect(wire.KindMessage)
		expect("running", func(s wire.Status, toB wire.LinkStatus) bool {
			return s.Running == 1 && s.Failed == 1 && s.Jobs[0].Ranks == 2 && s.Jobs[0].Volume == toB.Volume && toB.Sent == 10_000 && toB.SentWire < 1000
		})
		exchange("12345", a, b)
		w.cut("a", "b", time.Hour)
		time.Sleep(time.Minute)
		expect("afterwards", func(s wire.Status, toB wire.LinkStatus) bool {
			return s.Finished == 1 && len(s.Jobs) == 0 && toB.State == wire.LinkDown && toB.Sent == 10_005 && toB.Received == 5
		})
	})
}
