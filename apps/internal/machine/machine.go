// Package machine describes a communicator to the partitioners.
package machine

import (
	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/loadbalance/partition"
)

// Of returns c's sites, in the order of c.Sites, and the links between them.
// It is the same at every rank, and sends nothing. Each site counts with its
// whole memory, even if c has only some of its ranks.
func Of(c *globalcomm.Comm) partition.Machine {
	m := partition.Machine{Link: func(a, b int) partition.Link {
		link := c.Link(a, b)
		return partition.Link{Latency: link.Latency.Seconds(), BytesPerSecond: link.BytesPerSecond}
	}}
	for _, s := range c.Sites() {
		m.Sites = append(m.Sites, partition.Site{Name: s.Name, Ranks: s.Ranks, Speed: s.Speed, Memory: s.Memory})
	}
	return m
}
