package gateway

import (
	"fmt"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/relay"
)

// A layout says where a formed job's ranks are. It never changes.
type layout struct {
	first     []int      // each site's first rank, then the job's size
	site      int        // this one
	hosts     []*process // by rank within this site
	processes []*process
	routes    []*route // by site; nil for this one
}

func newLayout(sites []wire.Site, site int, hosts, processes []*process) *layout {
	l := &layout{first: make([]int, len(sites)+1), site: site, hosts: hosts, processes: processes, routes: make([]*route, len(sites))}
	for i, s := range sites {
		l.first[i+1] = l.first[i] + s.Ranks
	}
	return l
}

func (l *layout) size() int            { return l.first[len(l.first)-1] }
func (l *layout) ranksAt(site int) int { return l.first[site+1] - l.first[site] }
func (l *layout) siteOf(rank int) int  { return sort.SearchInts(l.first, rank+1) - 1 }

// A process is a client that hosts ranks.
type process struct {
	conn   *wire.Conn
	join   wire.Join
	done   bool                 // written by its own goroutine, with the gateway's mu held
	header [wire.MaxHeader]byte // its goroutine's scratch

	ready   chan struct{} // closed once the fields below are set
	layout  *layout
	first   int                            // its first rank in the job
	windows []struct{ small, body window } // by site
}

func (p *process) connect(l *layout, size int64) {
	p.layout, p.first = l, l.first[l.site]+p.join.First
	p.windows = make([]struct{ small, body window }, len(l.routes))
	for site, r := range l.routes {
		empty := func(kind wire.Kind) window {
			return window{conn: p.conn, route: r, size: size, grant: wire.Frame{Kind: kind, Src: l.first[site], Dst: p.first}}
		}
		p.windows[site].small, p.windows[site].body = empty(wire.KindSmallRoom), empty(wire.KindBodyRoom)
	}
	close(p.ready)
}

func (p *process) welcomed() bool {
	select {
	case <-p.ready:
		return true
	default:
		return false
	}
}

// ranks names the process's ranks for an error message.
func (p *process) ranks() string {
	whose, first := "the site's ", p.join.First
	if p.welcomed() {
		whose, first = "", p.first
	}
	if p.join.Count == 1 {
		return fmt.Sprintf("%srank %d", whose, first)
	}
	return fmt.Sprintf("%sranks %d-%d", whose, first, first+p.join.Count-1)
}

// locate tells the process where another rank of its site listens.
func (p *process) locate(f *wire.Frame) error {
	l := p.layout
	if l.siteOf(f.Dst) != l.site {
		return fmt.Errorf("%w: %v for rank %d, which is not at this site", wire.ErrMalformed, f.Kind, f.Dst)
	}
	address := l.hosts[f.Dst-l.first[l.site]].join.Address
	p.conn.Send(&wire.Frame{Kind: wire.KindLocate, Src: f.Dst, Dst: f.Src, Payload: []byte(address)})
	return nil
}

// forward sends a frame from one of the process's ranks to another site.
func (p *process) forward(f *wire.Frame) error {
	l := p.layout
	site := l.siteOf(f.Dst)
	if f.Src < p.first || f.Src >= p.first+p.join.Count || f.Dst >= l.size() || site == l.site {
		return fmt.Errorf("%w: %v from rank %d to rank %d", wire.ErrMalformed, f.Kind, f.Src, f.Dst)
	}
	r := l.routes[site]
	answer := func(kind wire.Kind) { p.conn.Send(&wire.Frame{Kind: kind, Src: f.Dst, Dst: f.Src, ID: f.ID}) }

	w, stream := &p.windows[site].small, ordered
	switch f.Kind {
	case wire.KindMessage:
		if !r.credit.lend(f.Dst, wire.Cost(int64(len(f.Payload))), true) {
			answer(wire.KindFull)
		}
	case wire.KindOffer:
		f.Kind = wire.KindDeferred
		if r.credit.lend(f.Dst, wire.Cost(f.Size), false) {
			f.Kind = wire.KindEager
			answer(wire.KindGo)
		}
	case wire.KindSyncOffer:
		f.Kind = wire.KindDeferred
	case wire.KindBody:
		w = &p.windows[site].body
	case wire.KindLateBody:
		w, stream = &p.windows[site].body, late
	case wire.KindRecall:
		r.sendFree(f, ordered, p.header[:])
		return nil
	case wire.KindPull, wire.KindRecalled, wire.KindCredit:
		r.sendFree(f, answers, p.header[:])
		return nil
	default:
		return outOfTurn(f)
	}
	if w.used.Add(wire.Cost(int64(len(f.Payload)))) > w.size {
		return fmt.Errorf("%w: %v without room", wire.ErrMalformed, f.Kind)
	}
	r.send(f, stream, w, p.header[:])
	return nil
}

// A window is the room that a process has in one link's queue.
type window struct {
	conn  *wire.Conn
	route *route
	size  int64
	used  atomic.Int64

	mu    sync.Mutex
	grant wire.Frame // its Size is the room freed and not yet given back
}

var _ relay.Meter = (*window)(nil)

func (w *window) Sent(records, dataBytes, wireBytes int) {
	w.route.count(dataBytes, wireBytes)
	w.free(int64(records)*wire.Cost(0) + int64(dataBytes))
}

func (w *window) free(bytes int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.grant.Size += bytes
	if w.grant.Size < w.size/4 || w.grant.Kind == wire.KindBodyRoom && w.route.paused.Load() {
		return
	}
	w.used.Add(-w.grant.Size)
	w.conn.Send(&w.grant)
	w.grant.Size = 0
}
