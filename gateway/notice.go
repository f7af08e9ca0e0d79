package gateway

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/relay"
)

// controlChannel carries notices. Every other channel is numbered after the job that receives on it.
const controlChannel = 0

// A notice is what a gateway tells another of its part of a job. A part sends Offer
// first and Done or Abort last, though Usage or Abort may follow Done. In between it sends
// Ranks once, and Accept and Roster whenever they change, until the job forms. pair.go says what for.
//
// It travels as JSON on the control channel, cut into records. The last of them
// has a header, and the others have none.
type notice struct {
	Job uint32 `json:"job"` // the sender's number for it

	Offer *wire.Job `json:"offer,omitempty"` // the job, as the sender's site file has it
	ID    string    `json:"id,omitempty"`    // with Offer: unlike the number, no restart repeats it
	Proof string    `json:"proof,omitempty"` // with Offer and Late: of the job's token, if it has one

	Accept uint32 `json:"accept,omitempty"` // it has paired with the receiver's job of this number
	Roster string `json:"roster,omitempty"` // it has met a part at every site: a digest of their IDs
	Ranks  int    `json:"ranks,omitempty"`  // all the sender's ranks have joined
	Traits string `json:"traits,omitempty"` // with Ranks
	Done   bool   `json:"done,omitempty"`   // and all have returned

	Usage *wire.Usage `json:"usage,omitempty"` // a piece of the sender's; see usage.go

	Abort *wire.Abort `json:"abort,omitempty"`
	Late  uint32      `json:"late,omitempty"` // with Abort: the receiver's job that came too late to pair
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
	pt := p.parts[n.Job]
	switch {
	case n.Offer != nil:
		return p.takeOffer(n)
	case n.Abort != nil && n.Late != 0:
		p.takeLate(n)
		return nil
	case pt == nil: // it has ended
		return nil
	case n.Abort != nil:
		p.takeAbort(pt, *n.Abort)
	case n.Done && pt.ranks > 0 && !pt.met():
		p.drop(pt)
	case n.Done && pt.ranks > 0:
		pt.done = true
	case n.Usage != nil && pt.done && pt.job != nil:
		pt.job.passUsage(pt.job.member(p), *n.Usage)
	case n.Accept != 0 && (pt.job == nil || pt.job.layout == nil): // a job that has formed counts on its parts
		pt.accepted = n.Accept
	case n.Roster != "" && len(n.Roster) <= maxName:
		pt.roster = n.Roster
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
