package globalcomm

import (
	"context"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
)

// A Comm is one rank's view of a communicator: an ordered group of ranks whose
// messages and collectives are kept apart from those of all other communicators.
type Comm core.Comm

func (c *Comm) core() *core.Comm { return (*core.Comm)(c) }

// A Site is one of the sites that a communicator covers:
//
//	Name   string
//	Ranks  []int   // the communicator's ranks there, ascending; shared, so do not change it
//	Speed  float64 // of one rank, relative to other sites
//	Memory int64   // bytes at the whole site; 0 if unknown
type Site = core.Site

// A Link gives the site file's figures for a pair of sites. Zero means unknown.
//
//	Latency        time.Duration // one way
//	BytesPerSecond float64       // in each direction
type Link = core.Link

// Traffic is what one site has sent to another during a job.
type Traffic struct {
	To        string
	Bytes     int64 // messages, before compression
	WireBytes int64 // the same after compression, with their framing
}

// Undefined is the color with which a rank joins no communicator in [Comm.Split].
const Undefined = core.Undefined

// Rank returns the caller's rank in c, from 0 to Size()-1.
func (c *Comm) Rank() int { return c.core().Rank() }

// Size returns the number of ranks in c.
func (c *Comm) Size() int { return c.core().Size() }

// Sites returns the sites at which c has ranks, in the job's order.
func (c *Comm) Sites() []Site { return c.core().Sites() }

// SiteOf returns the index in [Comm.Sites] of a rank's site. It panics if c has no such rank.
func (c *Comm) SiteOf(rank int) int { return c.core().SiteOf(rank) }

// Link returns the figures for two indices in [Comm.Sites]. They are the same
// at every site. It panics if an index is out of range.
func (c *Comm) Link(siteA, siteB int) Link { return c.core().Link(siteA, siteB) }

// Traffic returns what this site has sent to each other site of the job, on all
// communicators. It asks only this site's gateway, and is not a collective.
func (c *Comm) Traffic(ctx context.Context) ([]Traffic, error) {
	sent, err := c.core().Owner().Process().Traffic(ctx)
	var traffic []Traffic
	for _, t := range sent {
		traffic = append(traffic, Traffic(t))
	}
	return traffic, err
}

// Split is a collective that returns a communicator of the ranks that give the
// same color, ordered by key and then by their rank in c. A color is 0 or more,
// or [Undefined], for which the result is nil.
func (c *Comm) Split(ctx context.Context, color, key int) (*Comm, error) {
	part, err := c.core().Split(ctx, color, key)
	return (*Comm)(part), err
}

// SplitBySite is a collective that returns a communicator of c's ranks at the
// caller's site, in their order. Nothing crosses the wide area.
func (c *Comm) SplitBySite(ctx context.Context) (*Comm, error) {
	part, err := c.core().SplitBySite(ctx)
	return (*Comm)(part), err
}

// Dup is a collective that returns a new communicator with the same ranks.
// A library uses one to keep its messages apart from its caller's.
func (c *Comm) Dup(ctx context.Context) (*Comm, error) {
	twin, err := c.core().Dup(ctx)
	return (*Comm)(twin), err
}

// Free makes the caller's later communication on c an error; what has been
// started goes on. It is local and optional: the garbage collector reclaims a communicator.
func (c *Comm) Free() { c.core().Free() }
