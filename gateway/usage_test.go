package gateway_test

import (
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// askForRecord opens a site's part of a job of a and b.
func askForRecord(s *site) *client {
	job, launcher := jobOf(s.file, "job", "ab"), s.mustDial(s.ticket)
	job.Record = true
	for i := range job.Sites {
		if job.Sites[i].Name == s.name {
			job.Sites[i].Watts = 100 * float64(i+1) // known to that site alone
		}
	}
	wire.SendControl(launcher.Conn, wire.KindOpen, wire.Open{Job: job, Site: s.name})
	return launcher
}

func (c *client) finishWith(u wire.Usage) {
	wire.SendUsage(c.Conn, u)
	c.Send(&wire.Frame{Kind: wire.KindDone})
}

func TestEverySiteThatAsksGetsAllUsagesWithEachMachineOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		sa, sb := w.start("a"), w.start("b")
		launcher, b := askForRecord(sa), sb.join(askForRecord(sb))
		seat := payload[wire.Ticket](launcher, wire.KindOpened)
		readings := []wire.Energy{{Joules: 100, Machine: "x"}, {Joules: 101, Machine: "x"}, {Joules: 50, Machine: "y"}}
		var processes []*client
		for i := range readings {
			processes = append(processes, sa.mustDial(seat))
			wire.SendControl(processes[i].Conn, wire.KindJoin, wire.Join{First: i, Count: 1, SiteRanks: len(readings)})
		}
		for i, p := range processes {
			p.expect(wire.KindWelcome)
			p.finishWith(wire.Usage{Ranks: 1, Energy: &readings[i]})
		}
		expectWelcome(b)
		b.process.finishWith(wire.Usage{Ranks: 2})
		for _, asker := range []*client{launcher, b.launcher} {
			if sites := payload[wire.Welcome](asker, wire.KindWelcome).Job.Sites; sites[0].Watts != 100 || sites[1].Watts != 200 {
				t.Errorf("the sites are %+v, without their own watts", sites)
			}
			var usages [2]wire.Usage
			for range usages {
				u := payload[wire.Usage](asker, wire.KindUsage)
				usages[u.Site] = u
			}
			asker.expect(wire.KindEnd)
			if a, b := usages[0], usages[1]; a.Ranks != 3 || a.Energy == nil || *a.Energy != (wire.Energy{Joules: 151}) || b.Ranks != 2 || b.Energy != nil {
				t.Errorf("got %+v", usages)
			}
		}
	})
}

func TestASiteLostAfterItsEndCostsOnlyTheRecord(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		sa := w.start("a")
		a, b := sa.join(askForRecord(sa)), w.start("b").open("job", "ab")
		if !payload[wire.Welcome](b.process, wire.KindWelcome).Job.Record {
			t.Error("the site that has not asked is not told to record")
		}
		expectWelcome(a)
		b.process.finishWith(wire.Usage{Ranks: 2})
		time.Sleep(time.Second)
		w.cut("a", "b", time.Hour)
		a.process.finishWith(wire.Usage{Ranks: 2})
		for _, kind := range []wire.Kind{wire.KindWelcome, wire.KindUsage, wire.KindEnd} {
			a.launcher.expect(kind)
		}
	})
}

func TestAUsageForMoreRanksThanThereAreEndsTheJob(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		sa := w.start("a")
		a, b := sa.join(askForRecord(sa)), w.start("b").open("job", "ab")
		expectWelcome(a, b)
		b.process.finishWith(wire.Usage{Ranks: 3})
		expectAbort("more ranks than the site has", a, b)
	})
}
