package tune

import (
	"context"
	"math"
	"time"

	"github.com/farspan-hpc/farspan/apps/internal/probe"
	"github.com/farspan-hpc/farspan/globalcomm"
)

// A figure that a measurement confirms stays as it is, or each tuning would add its own error to the file.
const (
	precision = 0.1
	hostDelay = 250 * time.Microsecond // between ranks and gateways, which the path's own latency leaves out
)

// LinkOptions say how to measure links.
type LinkOptions struct {
	// After Limit no further links are begun, unless it is zero. Those that lack a figure go first.
	Limit time.Duration
	// Emulated links are made from the site file, so they confirm it whatever a busy machine gets out of them.
	Emulated bool
	// Progress, if set, is called at each site's first rank with the links that are next, as indices of sites.
	Progress func(round, rounds int, pairs [][2]int)
}

// A Link is what is known of the path between two sites.
type Link struct {
	Between  [2]string
	Measured globalcomm.Link // in the slower direction
	Goodput  float64         // the bytes a second that messages get of it
	Figures  globalcomm.Link // for the site file: the job's own where they were confirmed
}

// MeasureLinks is a collective that gives every rank the same links.
func MeasureLinks(ctx context.Context, world *globalcomm.Comm, o LinkOptions) ([]Link, error) {
	results, err := probe.Survey{Effort: probe.Thorough, Limit: o.Limit, OneAtATime: o.Emulated, Progress: o.Progress}.Run(ctx, world)
	links := make([]Link, len(results))
	for i, r := range results {
		a, b := r.Sites[0], r.Sites[1]
		links[i] = Link{
			Between:  [2]string{world.Sites()[a].Name, world.Sites()[b].Name},
			Measured: r.Link, Goodput: r.Goodput, Figures: o.figures(world.Link(a, b), r.Link),
		}
	}
	return links, err
}

func (o LinkOptions) figures(told, measured globalcomm.Link) globalcomm.Link {
	confirms := func(told, measured, slack float64) bool {
		return told > 0 && (o.Emulated || math.Abs(measured-told) <= max(precision*told, slack))
	}
	if confirms(told.Latency.Seconds(), measured.Latency.Seconds(), hostDelay.Seconds()) {
		measured.Latency = told.Latency
	}
	if confirms(told.BytesPerSecond, measured.BytesPerSecond, 0) {
		measured.BytesPerSecond = told.BytesPerSecond
	}
	return measured
}
