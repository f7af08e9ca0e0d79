package reach

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/farspan-hpc/farspan/relay"
	"github.com/farspan-hpc/farspan/relay/carrier"
	"github.com/farspan-hpc/farspan/sites"
)

// Faults that take more than one connection to tell.
const (
	UDPBlocked  carrier.Fault = "udp_blocked"
	TCPBlocked  carrier.Fault = "tcp_blocked"
	SmallMTU    carrier.Fault = "small_mtu"
	FilesDiffer carrier.Fault = "site_files_differ"
)

// checksAtOnce is how many sites are checked side by side.
const checksAtOnce = 64

// A Verdict is what a check says of one site.
type Verdict struct {
	Site string `json:"site"`
	// Usable is false if a job would not get through as things stand.
	Usable bool `json:"usable"`
	// Hops is empty for a site that has to dial us.
	Hops []Hop `json:"hops"`
}

// A Hop is one connection that was tried.
type Hop struct {
	// Kind is a carrier's name or, for the site's own hops, the key of the site file: inside, exit or via.
	Kind       string  `json:"kind"`
	Address    string  `json:"address,omitempty"`
	Connects   bool    `json:"connects"`
	RTTSeconds float64 `json:"rtt_s,omitempty"`

	Fault  carrier.Fault `json:"fault,omitempty"`
	Detail string        `json:"detail,omitempty"`
	Fix    string        `json:"fix,omitempty"`
}

func (h *Hop) blame(err *carrier.DialError) { h.Fault, h.Detail = err.Fault, err.Text }

// refused reports a gateway's verdict on a key, which ends a link before it tries its next way.
func (h Hop) refused() bool { return h.Fault == carrier.WrongKey || h.Fault == carrier.KeyRefused }

// Check tries every hop of every path. The verdicts are in the order of the sites.
// Running gateways and their jobs are not disturbed.
func (m Map) Check(ctx context.Context) []Verdict {
	verdicts := make([]Verdict, len(m.Sites.Sites))
	var checks errgroup.Group
	checks.SetLimit(checksAtOnce)
	for i, site := range m.Sites.Sites {
		checks.Go(func() error {
			if site.Name == m.Own.Name {
				verdicts[i] = m.checkOwn(ctx)
			} else {
				verdicts[i] = m.checkOther(ctx, site)
			}
			for h := range verdicts[i].Hops {
				m.advise(&verdicts[i].Hops[h], site)
			}
			return nil
		})
	}
	_ = checks.Wait() // none fails
	blameExit(verdicts)
	return verdicts
}

// blameExit gives the exit's fix, if that has failed, to the hops that lead through it.
func blameExit(verdicts []Verdict) {
	var hops []*Hop
	for _, v := range verdicts {
		for i := range v.Hops {
			hops = append(hops, &v.Hops[i])
		}
	}
	exit := slices.IndexFunc(hops, func(h *Hop) bool { return h.Kind == "exit" && !h.Connects })
	for _, h := range hops {
		if exit >= 0 && !h.Connects && h.Kind != "inside" && h.Kind != relay.Tunnel.String() {
			h.Fix = hops[exit].Fix
		}
	}
}

func (m Map) checkOwn(ctx context.Context) Verdict {
	v := Verdict{Site: m.Own.Name, Usable: true, Hops: []Hop{}}
	try := func(kind, address string, check func(context.Context) error) {
		hop := Hop{Kind: kind, Address: address, Connects: true}
		if err := check(ctx); err != nil {
			hop.Connects = false
			hop.blame(carrier.Explain(err, "TCP", address))
		}
		// A job starts its gateway if need be.
		v.Usable = v.Usable && (hop.Connects || kind == "inside" && hop.Fault == carrier.ClosedPort)
		v.Hops = append(v.Hops, hop)
	}
	if m.Own.InsideHost() != "" {
		try("inside", m.Own.Inside, func(ctx context.Context) error {
			conn, err := m.TCP(ctx, m.Own.Inside)
			if err == nil {
				_ = conn.Close()
			}
			return err
		})
	}
	if m.Own.Exit != "" {
		try("exit", m.Own.Exit, m.exit().Check)
	}
	if meeting, ok := m.MeetingPoint(m.Own); ok {
		try("via", meeting.Address, meeting.Check)
	}
	return v
}

func (m Map) checkOther(ctx context.Context, site sites.Site) Verdict {
	paths := m.To(site)
	v := Verdict{Site: site.Name, Usable: len(paths) == 0 && site.Key != nil && m.Own.Reachable(), Hops: make([]Hop, len(paths))}
	var largest int
	var tries sync.WaitGroup
	for i, path := range paths {
		tries.Go(func() { v.Hops[i] = m.try(ctx, path) })
		if path.Carrier == relay.QUIC {
			tries.Go(func() { largest = largestPacket(ctx, path.Address) })
		}
	}
	tries.Wait()
	works := slices.ContainsFunc(v.Hops, func(h Hop) bool { return h.Connects && h.Fault == "" })
	v.Usable = v.Usable || works && !slices.ContainsFunc(v.Hops, Hop.refused)
	if len(paths) > 0 && paths[0].Carrier == relay.QUIC {
		compare(&v.Hops[0], &v.Hops[1], largest)
	}
	return v
}

func (m Map) try(ctx context.Context, path Path) Hop {
	hop := Hop{Kind: path.Carrier.String(), Address: path.Address}
	lane, err := path.open(ctx, carrier.ForCheck)
	var theirs card
	var rtt time.Duration
	if err == nil {
		theirs, rtt, err = askForCard(ctx, lane)
	}
	if err != nil {
		hop.blame(carrier.Explain(err, hop.Kind, path.Address))
		return hop
	}
	hop.Connects, hop.RTTSeconds = true, rtt.Seconds()
	if err := cardOf(m.Sites).disagreement(theirs); err != nil {
		hop.blame(err)
	}
	return hop
}

// largestPacket returns the largest UDP payload that reaches address, or 0.
func largestPacket(ctx context.Context, address string) (size int) {
	if addrs, err := carrier.Resolve(ctx, address); err == nil { // if not, QUIC's own dial says why
		size, _ = carrier.LargestPacket(ctx, addrs[0])
	}
	return size
}

// compare refines what UDP and TCP have each said of one address by what the other has.
func compare(udp, tcp *Hop, largest int) {
	// These are a gateway's own answers, so it is there.
	answered := func(h *Hop) bool { return h.Connects || h.refused() }
	dropped := func(h *Hop) bool {
		return h.Fault == carrier.Silent || h.Fault == carrier.ClosedPort || h.Fault == carrier.NoRoute
	}
	switch {
	case dropped(udp) && largest > 0 && largest < carrier.MinPacket:
		udp.blame(carrier.Errorf(SmallMTU, "UDP packets of over %d bytes are lost, and QUIC needs %d", largest, carrier.MinPacket))
	case udp.Fault == "" && largest > 0 && largest < carrier.MaxPacket:
		udp.blame(carrier.Errorf(SmallMTU, "UDP packets of over %d bytes are lost, so lanes cannot use their full %d", largest, carrier.MaxPacket))
	case dropped(udp) && answered(tcp):
		udp.blame(carrier.Errorf(UDPBlocked, "the gateway answers by TCP, but UDP does not get through"))
	case udp.Fault == carrier.Silent && tcp.Fault == carrier.ClosedPort:
		udp.Fault = carrier.ClosedPort
	}
	switch {
	case tcp.Fault == carrier.Stalled && udp.Fault == SmallMTU:
		tcp.blame(carrier.Errorf(SmallMTU, "TCP connects, but its full packets are lost and nothing tells it so"))
	case dropped(tcp) && answered(udp):
		tcp.blame(carrier.Errorf(TCPBlocked, "the gateway answers by UDP, but not by TCP: %s", tcp.Detail))
	}
}
