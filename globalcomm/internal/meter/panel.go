package meter

import (
	"cmp"
	"sync"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// maxLedgers bounds the timelines of one process. Any more ranks share them.
const maxLedgers = 256

// A Panel holds the meters of one process's ranks.
type Panel struct {
	formed  time.Time
	meters  []Meter
	ledgers []ledger
	coarse  coarseClock
}

// A ledger is what some meters share. Its lock is theirs too.
type ledger struct {
	sync.Mutex
	timeline wire.Timeline
	unit     string
	_        [64]byte // keeps the next one's lock off this cache line
}

// NewPanel returns the meters for a job that has just formed. The caller must call Close.
func NewPanel(ranks int) *Panel {
	p := &Panel{formed: time.Now(), meters: make([]Meter, ranks), ledgers: make([]ledger, min(ranks, maxLedgers))}
	for i := range p.meters {
		p.meters[i].panel, p.meters[i].ledger = p, &p.ledgers[i%len(p.ledgers)]
	}
	return p
}

// Meter returns that of the process's i-th rank.
func (p *Panel) Meter(i int) *Meter { return &p.meters[i] }

func (p *Panel) now() time.Duration { return time.Since(p.formed) }

// Close returns what the meters have counted. The first is that of the job's rank first,
// and list says whether the usage should list the process's i-th rank.
func (p *Panel) Close(first int, list func(i int) bool) wire.Usage {
	p.coarse.stop()
	u := wire.Usage{Ranks: len(p.meters)}
	for i := range p.meters {
		effort := p.meters[i].close()
		if u.Effort.Add(effort); list(i) {
			u.Listed = append(u.Listed, wire.Listing{Rank: first + i, Effort: effort})
		}
	}
	for i := range p.ledgers { // which closed meters leave alone
		u.Timeline.Add(p.ledgers[i].timeline)
		u.Unit = cmp.Or(u.Unit, p.ledgers[i].unit)
	}
	return u
}
