package globalcomm_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

var (
	firstSeed = flag.Int("seed", 1, "seed of the first random program")
	programs  = flag.Int("programs", 6, "number of random programs")
)

// TestRandomPrograms runs each program in a single process, over lossy sites, and with a node for each rank.
// Each time every rank checks every result against the sequential model.
func TestRandomPrograms(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*programs; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			layout, ranks := randomLayout(seed)
			t.Logf("%+v", layout)
			run(t, sitesOf(ranks), randomProgram(seed))
			run(t, layout, randomProgram(seed))
			if seed%2 == 0 {
				run(t, asNodes(layout), randomProgram(seed))
			} else {
				run(t, slowNodes(ranks), randomProgram(seed))
			}
		})
	}
}

// Only real sockets take part of a write, and are polled.
func TestRandomProgramsOverTCP(t *testing.T) {
	bed := testbed.New(t, testbed.Layout{Ranks: []int{5, 2}, Nodes: true, NodesOverTCP: true})
	for seed := *firstSeed; seed < *firstSeed+*programs/3; seed++ {
		if err := bed.Run(t.Context(), randomProgram(seed)); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func randomLayout(seed int) (layout testbed.Layout, ranks int) {
	r := rand.New(sourceOf(seed))
	layout = testbed.Layout{Seed: uint64(seed), Shapes: map[[2]int]emulate.Shape{}, CreditPool: pick(r, int64(0), 256<<10)}
	for site := range 2 + r.IntN(3) {
		layout.Ranks = append(layout.Ranks, pick(r, 1, 1, 2, 2, 3, 4, 10))
		ranks += layout.Ranks[site]
		for other := range site {
			// Slow, short links make the routes through a third site pay.
			layout.Shapes[[2]int{other, site}] = emulate.Shape{
				Delay:          pick(r, time.Millisecond, 5*time.Millisecond, 30*time.Millisecond),
				BytesPerSecond: pick(r, 1e6, 5e6, 5e6, 50e6),
				Loss:           pick(r, 0.001, 0.01, 0.03),
				Reorder:        pick(r, 0, 0.05),
			}
		}
	}
	return layout, ranks
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomLength straddles the sizes at which the protocol changes: a Message, a chunk, the credit.
func randomLength(r *rand.Rand) int {
	return pick(r, 0, 1, 1, 2, 7, 32, 33, 300, 2048, 2049, 8192, 8193, 20_000+r.IntN(10_000))
}

// A team is a communicator, and its world ranks according to the model.
type team struct {
	comm    *globalcomm.Comm // nil where the rank has no part in it
	members []int
}

func randomProgram(seed int) program {
	return func(ctx context.Context, world *globalcomm.Comm) error {
		teams := []team{{world, allRanks(world)}}
		var pending []started
		for step := range 30 {
			stepSeed := seed*1000 + step
			r := rand.New(sourceOf(stepSeed)) // the same at every rank
			t := pick(r, teams[0], teams[len(teams)-1], pick(r, teams...))
			switch choice := r.IntN(10); {
			case choice == 0 || step == 2:
				teams = append(teams, t.derive(ctx, r))
			case t.comm == nil:
			case choice < 3:
				t.exchange(ctx, r, stepSeed)
			default:
				pending = append(pending, t.startCollective(r, stepSeed))
			}
			// Each rank finishes its collectives when, and in whatever order, it likes.
			own := rand.New(sourceOf(stepSeed, world.Rank()))
			for len(pending) > 0 && own.IntN(2) == 0 {
				i := own.IntN(len(pending))
				pending[i].check(ctx)
				pending = slices.Delete(pending, i, i+1)
			}
			time.Sleep(pick(own, 0, 0, 0, 3*time.Millisecond, 40*time.Millisecond))
		}
		for _, s := range pending {
			s.check(ctx)
		}
		return nil
	}
}

func (t team) startCollective(r *rand.Rand, seed int) started {
	kind := pick(r, collectives...)
	c := call{comm: t.comm, members: t.members, seed: seed, n: randomLength(r), root: r.IntN(len(t.members)), inPlace: r.IntN(3) == 0}
	if c.combine, c.commutes = compose, r.IntN(2) == 0; c.commutes {
		c.combine = add
	}
	if kind.perRank {
		c.n = min(c.n, 20_000/len(t.members))
	}
	return kind.start(c)
}

// derive duplicates the team, or splits it with its ranks shuffled across the sites.
func (t team) derive(ctx context.Context, r *rand.Rand) team {
	if t.comm == nil {
		return t
	}
	if r.IntN(4) == 0 {
		return team{must(t.comm.Dup(ctx)), t.members}
	}
	colors, keys := map[int]int{}, map[int]int{}
	choices := pick(r, []int{0}, []int{0, 7}, []int{3, 3, 3, 1 << 40, globalcomm.Undefined})
	for _, member := range t.members {
		colors[member], keys[member] = pick(r, choices...), r.IntN(7)-3
	}
	me := t.members[t.comm.Rank()]
	part := team{comm: must(t.comm.Split(ctx, colors[me], keys[me]))}
	equal(part.comm == nil, colors[me] == globalcomm.Undefined)
	if part.comm != nil {
		part.members = slices.DeleteFunc(slices.Clone(t.members), func(m int) bool { return colors[m] != colors[me] })
		slices.SortStableFunc(part.members, func(a, b int) int { return keys[a] - keys[b] })
		equal(part.comm.Size(), len(part.members))
		equal(part.members[part.comm.Rank()], me)
	}
	return part
}

type letter struct{ id, from, to, tag, n int }

// exchange sends random messages, and receives them in a random order with
// random wildcards. Each receive must get the oldest message that it could.
func (t team) exchange(ctx context.Context, r *rand.Rand, seed int) {
	c := t.comm
	var sends []*globalcomm.Request
	var incoming []letter
	longest := 0
	for id := range r.IntN(30) {
		l := letter{id, r.IntN(c.Size()), pick(r, 0, r.IntN(c.Size())), r.IntN(3), pick(r, 1, 3, randomLength(r))}
		send := pick(r, globalcomm.Isend[uint64], globalcomm.Isend[uint64], globalcomm.Issend[uint64])
		if l.from == c.Rank() {
			sends = append(sends, send(c, noise(l.n, seed, id), l.to, l.tag))
		}
		if l.to == c.Rank() {
			incoming, longest = append(incoming, l), max(longest, l.n)
		}
	}

	// Exact receives come first, so that wildcards cannot take their messages.
	exact, wildcards := r.IntN(len(incoming)+1), 1+r.IntN(3)
	var buffers [][]uint64
	var receives []*globalcomm.Request
	var tags []int
	for i, index := range r.Perm(len(incoming)) {
		src, tag := incoming[index].from, incoming[index].tag
		if i >= exact && wildcards&1 != 0 {
			src = globalcomm.AnySource
		}
		if i >= exact && wildcards&2 != 0 {
			tag = globalcomm.AnyTag
		}
		buffers, tags = append(buffers, make([]uint64, longest)), append(tags, tag)
		receives = append(receives, globalcomm.Irecv(c, buffers[i], src, tag))
		time.Sleep(pick(r, 0, 0, 0, 10*time.Millisecond))
	}
	for i, receive := range receives {
		status := must(receive.Wait(ctx))
		oldest := slices.IndexFunc(incoming, func(l letter) bool {
			return l.from == status.Source && (l.tag == tags[i] || tags[i] == globalcomm.AnyTag)
		})
		equal(status.Tag, incoming[oldest].tag)
		equalSlices(buffers[i][:status.Count], noise(incoming[oldest].n, seed, incoming[oldest].id))
		incoming = slices.Delete(incoming, oldest, oldest+1)
	}
	ok(globalcomm.WaitAll(ctx, sends...))
	ok(c.Barrier(ctx)) // keeps the next exchange from these wildcards
}
