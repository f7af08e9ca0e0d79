package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/relay"
	"github.com/farspan-hpc/farspan/sites"
)

const (
	// controlChannel carries notices. Every other channel is numbered after the job that receives on it.
	controlChannel = 0
	// maxParts is how many jobs one peer may have open with us.
	maxParts = 1 << 14
)

// A notice is what a gateway tells the others of its part of a job. Each part
// sends Offer, then Ranks, then Done, and Abort at any time after Offer.
//
// It travels as JSON on the control channel, cut into records. The last of them
// has a header, and the others have none.
type notice struct {
	Job    uint32      `json:"job"`              // the sender's number for it
	Offer  *wire.Job   `json:"offer,omitempty"`  // the job, as the sender's site file has it
	Ranks  int         `json:"ranks,omitempty"`  // all the sender's ranks have joined
	Traits string      `json:"traits,omitempty"` // with Ranks
	Done   bool        `json:"done,omitempty"`   // and all have returned
	Abort  *wire.Abort `json:"abort,omitempty"`
}

// A peer is another gateway, for as long as one link to it lives.
type peer struct {
	g       *gateway
	site    sites.Site
	link    *relay.Link
	control *relay.Channel
	close   context.CancelCauseFunc

	incoming []byte // the notice so far; touched by the link's handler alone

	// Guarded by the gateway's mu.
	connected bool             // the link has had a lane
	trouble   string           // why it has none, if we know
	parts     map[uint32]*part // by the peer's number, until they end
	unpaired  map[string]*part // by name: those that no job here has taken
}

// A part is a peer's part of a job.
type part struct {
	number  uint32
	offer   wire.Job
	ranks   int
	traits  string
	done    bool
	abort   *wire.Abort
	expires time.Time // if aborted
	job     *job      // that took it
}

// peer returns the peer for a site, and starts a link if there is none. The caller holds mu.
func (g *gateway) peer(site sites.Site) *peer {
	if p := g.peers[site.Name]; p != nil {
		return p
	}
	p := &peer{g: g, site: site, parts: map[uint32]*part{}, unpaired: map[string]*part{}}
	cfg := relay.Config{
		Connected: p.connect, DialFailed: p.dialFailed,
		MaxRate: g.cfg.MaxRate, NoCompression: g.cfg.NoCompression,
	}
	if site.Address != "" {
		cfg.Dial = func(ctx context.Context) (relay.Lane, error) { return g.quic.Dial(ctx, site.Address, site.Key) }
	}
	p.link = relay.New(cfg)
	p.control = p.link.Channel(controlChannel)
	p.link.Handle(controlChannel, p.receive)
	var ctx context.Context
	ctx, p.close = context.WithCancelCause(g.links)
	g.peers[site.Name] = p
	g.running.Go(func() {
		err := p.link.Run(ctx)
		p.close(nil)
		g.log.Info("link ended", "peer", site.Name, "reason", err.Error())
		g.mu.Lock()
		defer g.mu.Unlock()
		p.lost(err)
	})
	return p
}

// connect tells the site of the jobs as they stand now. Had notices queued while
// it was away, it would act on runs that ended hours ago.
func (p *peer) connect() {
	p.g.log.Info("link up", "peer", p.site.Name)
	p.g.mu.Lock()
	defer p.g.mu.Unlock()
	p.connected, p.trouble = true, ""
	for _, j := range p.g.jobs {
		if j.member(p) != nil {
			j.announce(p)
		}
	}
}

func (p *peer) dialFailed(err error) {
	p.g.mu.Lock()
	defer p.g.mu.Unlock()
	if p.trouble == err.Error() {
		return
	}
	p.trouble = err.Error()
	p.g.log.Warn("cannot reach a site", "peer", p.site.Name, "error", err)
	for _, j := range p.g.jobs {
		j.advance()
	}
}

// lost ends the jobs that cannot do without p's link. The caller holds mu.
func (p *peer) lost(err error) {
	if p.g.peers[p.site.Name] == p {
		delete(p.g.peers, p.site.Name)
	}
	_, refused := errors.AsType[*relay.RefusalError](err)
	for _, j := range p.g.jobs {
		m := j.member(p)
		switch {
		case m == nil || j.ended():
		case refused || errors.Is(err, relay.ErrMalformed):
			j.fail(fmt.Errorf("cannot talk to site %q: %w", p.site.Name, err))
		case m.part == nil:
			j.invite(m) // nothing is lost: wait for its next gateway
		case !m.part.done || !j.done:
			j.fail(fmt.Errorf("lost site %q: %w", p.site.Name, err))
		}
	}
}

// closeIfUnwanted stops dialling a site that no job waits for. The caller holds mu.
func (p *peer) closeIfUnwanted() {
	for _, j := range p.g.numbered {
		if j.member(p) != nil {
			return
		}
	}
	if !p.connected && p.g.peers[p.site.Name] == p {
		delete(p.g.peers, p.site.Name)
		p.close(errors.New("no job needs it"))
	}
}

func (p *peer) tell(n notice) {
	if !p.connected {
		return
	}
	text, err := json.Marshal(n)
	if err != nil {
		panic(err) // all of a notice was once decoded from JSON
	}
	for len(text) > relay.MaxData {
		p.control.Send(relay.Record{Data: text[:relay.MaxData]})
		text = text[relay.MaxData:]
	}
	p.control.Send(relay.Record{Header: []byte{1}, Data: text})
}

// receive handles the control channel.
func (p *peer) receive(_ uint64, header, data []byte) {
	var err error
	if p.incoming = append(p.incoming, data...); len(p.incoming) > 2*wire.MaxControl {
		err = errors.New("too long")
	} else if len(header) == 0 {
		return
	}
	var n notice
	if err == nil {
		err = json.Unmarshal(p.incoming, &n)
	}
	p.incoming = nil
	if err == nil {
		p.g.mu.Lock()
		err = p.take(n)
		p.g.mu.Unlock()
	}
	if err != nil {
		p.close(fmt.Errorf("%w: notice: %w", relay.ErrMalformed, err))
	}
}

// take acts on a notice. The caller holds mu.
func (p *peer) take(n notice) error {
	if n.Offer != nil {
		return p.takeOffer(n.Job, *n.Offer)
	}
	pt := p.parts[n.Job]
	switch {
	case pt == nil: // its job has ended here
		return nil
	case n.Abort != nil:
		delete(p.parts, n.Job)
		pt.abort, pt.expires = n.Abort, time.Now().Add(lingerTime)
		if !lingers(n.Abort, p.site.Name) && p.unpaired[pt.offer.Name] == pt {
			delete(p.unpaired, pt.offer.Name)
		}
	case n.Done && pt.ranks > 0:
		pt.done = true
	case n.Ranks > 0 && n.Ranks <= wire.MaxRanks && len(n.Traits) <= wire.MaxTraits && pt.ranks == 0:
		pt.ranks, pt.traits = n.Ranks, n.Traits
	default:
		return errors.New("out of turn")
	}
	if pt.job != nil {
		pt.job.advance()
	}
	return nil
}

func (p *peer) takeOffer(number uint32, offer wire.Job) error {
	if err := validate(offer); err != nil {
		return err
	}
	maps.DeleteFunc(p.unpaired, func(_ string, pt *part) bool { return pt.stale() })
	if number == controlChannel || p.parts[number] != nil || len(p.parts)+len(p.unpaired) >= 2*maxParts {
		return fmt.Errorf("job number %d is taken, or there are over %d jobs", number, maxParts)
	}
	pt := &part{number: number, offer: offer}
	p.parts[number], p.unpaired[offer.Name] = pt, pt
	if j := p.g.jobs[offer.Name]; j != nil {
		if m := j.member(p); m != nil && m.part == nil {
			j.pair(m)
			j.advance()
		}
	}
	return nil
}

func (pt *part) stale() bool { return pt.abort != nil && time.Now().After(pt.expires) }
