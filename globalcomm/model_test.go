package globalcomm_test

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/farspan-hpc/farspan/globalcomm"
)

// A call is one rank's view of one collective in a random program. Every rank
// can work out every other's input, so it can say what a sequential program gets.
type call struct {
	comm     *globalcomm.Comm
	members  []int // world ranks
	seed     int
	n, root  int
	combine  func(a, b uint64) uint64
	commutes bool
	inPlace  bool
}

// compose composes two affine maps of 32-bit words, which is associative but not commutative.
func compose(f, g uint64) uint64 {
	scale, shift := uint32(g>>32)|1, uint32(g)
	return uint64(scale*(uint32(f>>32)|1))<<32 | uint64(scale*uint32(f)+shift)
}

func add(a, b uint64) uint64 { return a + b }

func (c call) me() int                   { return c.comm.Rank() }
func (c call) op() globalcomm.Op[uint64] { return globalcomm.NewOp(c.combine, c.commutes) }

// block returns what the rank from has for the rank to.
func (c call) block(from, to, n int) []uint64 { return noise(n, c.seed, c.members[from], to) }

// count returns a length of up to n, and often 0, on which all ranks agree.
func (c call) count(from, to int) int {
	return max(0, rand.New(sourceOf(c.seed, from, to)).IntN(c.n+c.n/2+1)-c.n/2)
}

// joined returns f's blocks for all ranks end to end, and their lengths.
func (c call) joined(f func(rank int) []uint64) (all []uint64, counts []int) {
	for rank := range c.members {
		block := f(rank)
		all, counts = append(all, block...), append(counts, len(block))
	}
	return all, counts
}

// folded combines the inputs of the first few ranks, from left to right.
func (c call) folded(ranks, n int) []uint64 {
	sum := c.block(0, 0, n)
	for rank := 1; rank < ranks; rank++ {
		for i, v := range c.block(rank, 0, n) {
			sum[i] = c.combine(sum[i], v)
		}
	}
	return sum
}

// buffers returns a buffer with input, and one for n results. They overlap if the call is in place.
func (c call) buffers(input []uint64, n int) (send, recv []uint64) {
	if !c.inPlace {
		return input, make([]uint64, n)
	}
	both := make([]uint64, max(len(input), n))
	return both[:copy(both, input)], both[:n]
}

func (c call) atRoot(words []uint64) []uint64 {
	if c.me() != c.root {
		return nil
	}
	return words
}

// A started collective will leave want in got.
type started struct {
	request   *globalcomm.Request
	got, want []uint64
}

// gathered returns a call's buffers and result where each rank gives a block of the given size.
func (c call) gathered(size func(from, to int) int) (send, recv, want []uint64, counts []int) {
	want, counts = c.joined(func(rank int) []uint64 { return c.block(rank, 0, size(rank, 0)) })
	send, recv = c.buffers(c.block(c.me(), 0, counts[c.me()]), len(want))
	return send, recv, want, counts
}

// scattered is the same where the root has a block for each rank.
func (c call) scattered(size func(from, to int) int) (send, recv, want []uint64, counts []int) {
	all, counts := c.joined(func(rank int) []uint64 { return c.block(c.root, rank, size(c.root, rank)) })
	send, recv = c.buffers(all, counts[c.me()])
	return c.atRoot(send), recv, c.block(c.root, c.me(), counts[c.me()]), counts
}

// exchanged is the same where every rank has a block for each rank.
func (c call) exchanged(size func(from, to int) int) (send, recv, want []uint64, sendCounts, recvCounts []int) {
	input, sendCounts := c.joined(func(rank int) []uint64 { return c.block(c.me(), rank, size(c.me(), rank)) })
	want, recvCounts = c.joined(func(rank int) []uint64 { return c.block(rank, c.me(), size(rank, c.me())) })
	send, recv = c.buffers(input, len(want))
	return send, recv, want, sendCounts, recvCounts
}

func (c call) equalSize(int, int) int { return c.n }

// reduced returns the buffers of a reduction of n elements to n.
func (c call) reduced() (send, recv []uint64) { return c.buffers(c.block(c.me(), 0, c.n), c.n) }

// A collective starts one kind of call. If perRank, its n counts for each rank.
type collective struct {
	name    string
	perRank bool
	start   func(c call) started
}

var collectives = []collective{
	{"barrier", false, func(c call) started { return started{request: c.comm.Ibarrier()} }},
	{"bcast", false, func(c call) started {
		buf := c.block(c.me(), 0, c.n)
		return started{globalcomm.Ibcast(c.comm, buf, c.root), buf, c.block(c.root, 0, c.n)}
	}},
	{"reduce", false, func(c call) started {
		send, recv := c.reduced()
		recv = c.atRoot(recv)
		return started{globalcomm.Ireduce(c.comm, send, recv, c.op(), c.root), recv, c.folded(len(c.members), len(recv))}
	}},
	{"allreduce", false, func(c call) started {
		send, recv := c.reduced()
		return started{globalcomm.Iallreduce(c.comm, send, recv, c.op()), recv, c.folded(len(c.members), c.n)}
	}},
	{"scan", false, func(c call) started {
		send, recv := c.reduced()
		return started{globalcomm.Iscan(c.comm, send, recv, c.op()), recv, c.folded(c.me()+1, c.n)}
	}},
	{"exscan", false, func(c call) started {
		send, recv := c.reduced()
		want := slices.Clone(recv)
		if c.me() > 0 {
			want = c.folded(c.me(), c.n)
		}
		return started{globalcomm.Iexscan(c.comm, send, recv, c.op()), recv, want}
	}},
	{"reduce-scatter", true, func(c call) started {
		all, counts := c.joined(func(rank int) []uint64 { return make([]uint64, c.count(rank, 0)) })
		want := c.folded(len(c.members), len(all))
		for _, count := range counts[:c.me()] {
			want = want[count:]
		}
		send, recv := c.buffers(c.block(c.me(), 0, len(all)), counts[c.me()])
		return started{globalcomm.IreduceScatter(c.comm, send, recv, counts, c.op()), recv, want[:len(recv)]}
	}},
	{"gather", true, func(c call) started {
		send, recv, want, _ := c.gathered(c.equalSize)
		return started{globalcomm.Igather(c.comm, send, c.atRoot(recv), c.root), c.atRoot(recv), c.atRoot(want)}
	}},
	{"gatherv", true, func(c call) started {
		send, recv, want, counts := c.gathered(c.count)
		return started{globalcomm.Igatherv(c.comm, send, c.atRoot(recv), counts, c.root), c.atRoot(recv), c.atRoot(want)}
	}},
	{"allgather", true, func(c call) started {
		send, recv, want, _ := c.gathered(c.equalSize)
		return started{globalcomm.Iallgather(c.comm, send, recv), recv, want}
	}},
	{"allgatherv", true, func(c call) started {
		send, recv, want, counts := c.gathered(c.count)
		return started{globalcomm.Iallgatherv(c.comm, send, recv, counts), recv, want}
	}},
	{"scatter", true, func(c call) started {
		send, recv, want, _ := c.scattered(c.equalSize)
		return started{globalcomm.Iscatter(c.comm, send, recv, c.root), recv, want}
	}},
	{"scatterv", true, func(c call) started {
		send, recv, want, counts := c.scattered(c.count)
		return started{globalcomm.Iscatterv(c.comm, send, recv, counts, c.root), recv, want}
	}},
	{"alltoall", true, func(c call) started {
		send, recv, want, _, _ := c.exchanged(c.equalSize)
		return started{globalcomm.Ialltoall(c.comm, send, recv), recv, want}
	}},
	{"alltoallv", true, func(c call) started {
		send, recv, want, sendCounts, recvCounts := c.exchanged(c.count)
		return started{globalcomm.Ialltoallv(c.comm, send, recv, sendCounts, recvCounts), recv, want}
	}},
}

func (s started) check(ctx context.Context) {
	must(s.request.Wait(ctx))
	equalSlices(s.got, s.want)
}

func allRanks(c *globalcomm.Comm) []int {
	ranks := make([]int, c.Size())
	for i := range ranks {
		ranks[i] = i
	}
	return ranks
}
