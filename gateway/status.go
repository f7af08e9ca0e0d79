package gateway

import (
	"cmp"
	"slices"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/relay"
)

// history is what the jobs that have ended leave behind.
type history struct {
	started          time.Time
	finished, failed int64
	volumes          map[string]wire.Volume // by site
}

func newHistory() history { return history{started: time.Now(), volumes: map[string]wire.Volume{}} }

func (h *history) add(j *job) {
	if j.cause == nil {
		h.finished++
	} else {
		h.failed++
	}
	for _, m := range j.members {
		h.volumes[m.site.Name] = h.volumes[m.site.Name].Plus(m.volume())
	}
}

func (m *member) volume() wire.Volume {
	if m.route == nil {
		return wire.Volume{}
	}
	return wire.Volume{Sent: m.route.bytes.Load(), SentWire: m.route.wireBytes.Load(), Received: m.route.received.Load()}
}

// status describes the gateway to a user, who learns only the number of other users' jobs.
func (g *gateway) status(user User) wire.Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := wire.Status{
		Site: g.cfg.Site, Started: g.past.started, At: time.Now(), Finished: g.past.finished, Failed: g.past.failed,
		Links: []wire.LinkStatus{}, Jobs: []wire.JobStatus{},
	}
	current := map[string]wire.Volume{}
	for _, j := range g.jobs {
		switch {
		case j.ended():
			continue
		case j.layout == nil:
			s.Waiting++
		default:
			s.Running++
		}
		for _, m := range j.members {
			current[m.site.Name] = current[m.site.Name].Plus(m.volume())
		}
		if user == owner || user == j.user {
			s.Jobs = append(s.Jobs, j.status())
		}
	}
	slices.SortFunc(s.Jobs, func(a, b wire.JobStatus) int { return cmp.Or(a.Opened.Compare(b.Opened), cmp.Compare(a.Name, b.Name)) })
	for _, name := range g.reach.Sites.Names() {
		if name != g.cfg.Site {
			link := g.peers[name].status()
			link.Site, link.Volume = name, g.past.volumes[name].Plus(current[name])
			s.Links = append(s.Links, link)
		}
	}
	return s
}

func (j *job) status() wire.JobStatus {
	s := wire.JobStatus{
		Name: j.offer.Name, User: j.user.Name, Opened: j.opened, Running: j.layout != nil,
		Sites: siteNames(j.offer), Ranks: j.joined, Awaited: j.awaits(),
	}
	s.Awaited.Sites = append([]string{}, s.Awaited.Sites...) // a list in JSON even if empty
	if !j.allJoined() {
		s.Awaited.Sites = append(s.Awaited.Sites, j.g.cfg.Site)
	}
	for _, m := range j.members {
		s.Volume = s.Plus(m.volume())
	}
	return s
}

// status may be called on nil.
func (p *peer) status() wire.LinkStatus {
	if p == nil {
		return wire.LinkStatus{State: wire.LinkUnused, Carrier: relay.None.String()}
	}
	s := wire.LinkStatus{
		State: wire.LinkUp, Carrier: p.link.Carrier().String(), Lanes: p.link.Lanes(),
		RTT: p.link.RoundTrip(), Capacity: p.link.Stats().BytesPerSecond,
	}
	switch {
	case !p.connected:
		s.State, s.Trouble = wire.LinkConnecting, p.trouble
	case s.Lanes == 0:
		s.State, s.Trouble = wire.LinkDown, p.trouble
	}
	return s
}
