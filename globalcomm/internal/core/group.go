package core

import (
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm/internal/route"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// A group is the ordered ranks of a communicator. It never changes, and all of
// a process's ranks share it, so that memory does not grow with ranks squared.
type group struct {
	job     *wire.Job
	globals []int32         // by rank
	ranks   map[int32]int32 // by global rank; nil if those are consecutive
	places  []place         // by rank

	sites []team // the ranks at each site that has any, in the job's order
	runs  []team // the longest stretches of consecutive ranks at one site, in order

	jobSites []int                // by site, its index in the job
	network  func() route.Network // the links between those sites
	public   func() []Site
	bySite   []func() *group
}

// A team is some of a group's ranks, ascending, all at one site. The first is its head.
type team struct {
	site  int
	ranks []int
}

func (t team) head() int { return t.ranks[0] }
func (t team) last() int { return t.ranks[len(t.ranks)-1] }

type place struct{ site, run int32 }

// A Site is one of the sites that a communicator covers.
type Site struct {
	Name   string
	Ranks  []int   // the communicator's ranks there, ascending; shared, so do not change it
	Speed  float64 // of one rank, relative to other sites
	Memory int64   // bytes at the whole site; 0 if unknown
}

// A Link gives the site file's figures for a pair of sites. Zero means unknown.
type Link struct {
	Latency        time.Duration // one way
	BytesPerSecond float64       // in each direction
}

func worldGroup(job *wire.Job) *group {
	var globals []int32
	var jobSites []int
	for i, site := range job.Sites {
		for range site.Ranks {
			globals, jobSites = append(globals, int32(len(globals))), append(jobSites, i)
		}
	}
	return newGroup(job, globals, jobSites)
}

// subgroup returns the group of the given ranks of g, in that order.
func (g *group) subgroup(ranks []int) *group {
	globals, jobSites := make([]int32, len(ranks)), make([]int, len(ranks))
	for i, rank := range ranks {
		globals[i], jobSites[i] = g.globals[rank], g.jobSites[g.places[rank].site]
	}
	return newGroup(g.job, globals, jobSites)
}

// newGroup is given each rank's global rank, and its site's index in the job.
func newGroup(job *wire.Job, globals []int32, jobSiteOf []int) *group {
	g := &group{job: job, globals: globals, places: make([]place, len(globals))}
	g.jobSites = slices.Clone(slices.Compact(slices.Sorted(slices.Values(jobSiteOf))))
	g.sites = make([]team, len(g.jobSites))
	consecutive := true
	for rank, jobSite := range jobSiteOf {
		site, _ := slices.BinarySearch(g.jobSites, jobSite)
		if rank == 0 || jobSite != jobSiteOf[rank-1] {
			g.runs = append(g.runs, team{site: site})
		}
		run := len(g.runs) - 1
		g.runs[run].ranks = append(g.runs[run].ranks, rank)
		g.sites[site] = team{site, append(g.sites[site].ranks, rank)}
		g.places[rank] = place{int32(site), int32(run)}
		consecutive = consecutive && globals[rank] == globals[0]+int32(rank)
	}
	if !consecutive {
		g.ranks = make(map[int32]int32, len(globals))
		for rank, global := range globals {
			g.ranks[global] = int32(rank)
		}
	}
	g.network, g.public = sync.OnceValue(g.newNetwork), sync.OnceValue(g.describe)
	for _, site := range g.sites {
		g.bySite = append(g.bySite, sync.OnceValue(func() *group { return g.subgroup(site.ranks) }))
	}
	return g
}

func (g *group) newNetwork() route.Network {
	network := make(route.Network, len(g.sites))
	for i := range network {
		network[i] = make([]route.Link, len(g.sites))
	}
	for _, l := range g.job.Links {
		a, hasA := slices.BinarySearch(g.jobSites, l.Between[0])
		b, hasB := slices.BinarySearch(g.jobSites, l.Between[1])
		if hasA && hasB {
			link := route.Link{Latency: l.Latency, BytesPerSecond: l.BytesPerSecond}
			network[a][b], network[b][a] = link, link
		}
	}
	return network
}

// describe copies the ranks, so that a user's mistake cannot derail a collective.
func (g *group) describe() []Site {
	sites := make([]Site, len(g.sites))
	for i, jobSite := range g.jobSites {
		s := g.job.Sites[jobSite]
		sites[i] = Site{Name: s.Name, Ranks: slices.Clip(slices.Clone(g.sites[i].ranks)), Speed: s.Speed, Memory: s.Memory}
	}
	return sites
}

// rankOf returns the rank of a member, given its global rank.
func (g *group) rankOf(global int32) int {
	if g.ranks == nil {
		return int(global - g.globals[0])
	}
	return int(g.ranks[global])
}

// homeLast yields all ranks, those at the site of me last: their messages have the shortest way.
func (g *group) homeLast(me int) iter.Seq[int] {
	return func(yield func(int) bool) {
		home := g.siteOf(me).site
		for i := range g.sites {
			for _, rank := range g.sites[(home+1+i)%len(g.sites)].ranks {
				if !yield(rank) {
					return
				}
			}
		}
	}
}

func (g *group) siteOf(rank int) team { return g.sites[g.places[rank].site] }
func (g *group) runOf(rank int) team  { return g.runs[g.places[rank].run] }
