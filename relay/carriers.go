package relay

import (
	"context"
	"time"
)

// A Carrier is a kind of lane. A link uses the best that works, and the lower is the better.
type Carrier uint8

// The carriers. All but QUIC are streams: their lanes cannot see the congestion
// control beneath them, and the link must find out for itself when one has died.
const (
	None      Carrier = iota // the link has no lanes
	QUIC                     // a connection of its own
	TCP                      // to the other end's own port, perhaps through a proxy
	Forwarded                // TCP to a meeting point
	Tunnel                   // a command's standard input and output
	carriers
)

func (c Carrier) String() string {
	return [carriers]string{"none", "quic", "tcp", "forwarded", "tunnel"}[c]
}

// A Way is one means of opening a lane.
type Way struct {
	Carrier Carrier
	Dial    func(context.Context) (Lane, error)
}

const (
	// Silence is how long a lane outlives hearing nothing. TCP and QUIC back off
	// exponentially, so after a longer outage a new lane is quicker than the old one.
	Silence = 15 * time.Second
	// KeepAlive is how often a lane that has nothing to carry shows that it lives.
	KeepAlive = 5 * time.Second
	// tunnelSilence outlasts a minute's outage: a new tunnel may need a person to log in.
	tunnelSilence = 75 * time.Second
)

func (c Carrier) silence() time.Duration {
	if c == Tunnel {
		return tunnelSilence
	}
	return Silence
}

// A laneCount is a number of lanes of each kind.
type laneCount struct{ express, bulk int }

func (n *laneCount) of(express bool) *int {
	if express {
		return &n.express
	}
	return &n.bulk
}

// wants returns the lanes to keep open, when the link could use so many for bulk.
func (c Carrier) wants(bulk int) laneCount {
	switch c {
	case QUIC:
		return laneCount{expressLanes, bulk}
	case Tunnel:
		return laneCount{bulk: 1}
	default:
		return laneCount{expressLanes, minBulkLanes}
	}
}

// A census counts the lanes in service by carrier.
type census [carriers]laneCount

// best returns the best carrier that has a lane.
func (c *census) best() Carrier {
	for carrier, n := range c {
		if n != (laneCount{}) {
			return Carrier(carrier)
		}
	}
	return None
}

// outclassed reports whether a better carrier has all that it needs to take over.
func (c *census) outclassed(carrier Carrier) bool {
	for _, n := range c[:carrier] {
		if n.express > 0 && n.bulk > 0 {
			return true
		}
	}
	return false
}
