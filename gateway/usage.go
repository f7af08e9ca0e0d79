package gateway

import (
	"cmp"
	"maps"
	"slices"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// A job is recorded if any site's launcher asks. Each gateway then adds up the usage of its
// processes. Once every site is done, so that all bytes have crossed and been counted, it sends
// the sum to the sites that have asked. There the job lasts until the launcher has them all.

// A tally is the sum of the usages of a site's processes.
type tally struct {
	usage    wire.Usage
	machines map[string]float64 // joules
	unread   bool               // some machine has no counters
	sent     bool
}

func (t *tally) add(u wire.Usage, siteRanks int) error {
	if err := t.usage.Add(u, siteRanks); err != nil || u.Ranks == 0 {
		return err
	}
	if u.Energy == nil {
		t.unread = true
	} else { // each of a machine's processes reads the same counters
		t.machines[u.Energy.Machine] = max(t.machines[u.Energy.Machine], u.Energy.Joules)
	}
	return nil
}

func (t *tally) energy() *wire.Energy {
	if t.unread || len(t.machines) == 0 {
		return nil
	}
	var e wire.Energy
	for _, machine := range slices.Sorted(maps.Keys(t.machines)) {
		e.Joules += t.machines[machine]
		if len(t.machines) == 1 {
			e.Machine = machine
		}
	}
	return &e
}

// takeUsage adds a process's.
func (j *job) takeUsage(f *wire.Frame) error {
	u, err := wire.Decode[wire.Usage](f)
	j.g.mu.Lock()
	defer j.g.mu.Unlock()
	switch {
	case err != nil || j.ended():
		return err
	case j.tally == nil:
		return outOfTurn(f)
	}
	return j.tally.add(u, j.joined)
}

// passUsage hands the launcher a piece of another site's, if it has asked. The launcher adds them up.
func (j *job) passUsage(m *member, u wire.Usage) {
	if !j.offer.Record || j.layout == nil || m.reported {
		return
	}
	// A piece is either the last or lists some ranks, so a site can send only so many.
	m.listed += max(len(u.Listed), 1)
	m.reported = u.Ranks != 0 || m.listed > min(m.part.ranks, wire.MaxListed)
	u.Site = m.index
	wire.SendControl(j.launcher, wire.KindUsage, u)
}

// exchangeTallies is called once every site is done. It reports whether the job may end.
func (j *job) exchangeTallies() bool {
	t := j.tally
	if t == nil {
		return true
	}
	if !t.sent {
		t.sent, t.usage.Site, t.usage.Energy, t.usage.Traffic = true, j.site, t.energy(), j.traffic()
		slices.SortFunc(t.usage.Listed, func(a, b wire.Listing) int { return cmp.Compare(a.Rank, b.Rank) })
		for _, m := range j.members {
			if m.part.offer.Record {
				for piece := range t.usage.Pieces() {
					m.peer.tell(notice{Job: j.number, Usage: &piece})
				}
			}
		}
		if j.offer.Record {
			wire.SendUsage(j.launcher, t.usage)
		}
	}
	return !j.offer.Record || !slices.ContainsFunc(j.members, func(m *member) bool { return !m.reported })
}
