package core

import (
	"cmp"
	"encoding/binary"

	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
)

// largestPooledBlock is the size up to which a message's overhead outweighs
// copying its data three more times, so that Ialltoall pools blocks by site.
const largestPooledBlock = 256

// Ialltoall starts an exchange of equal blocks between all pairs of ranks.
// Wide-area cost: α + β·(the bytes between the two largest sites).
func (c *Comm) Ialltoall(send, recv Buffer) *Request {
	err := checkSameLength(send, recv)
	if err == nil && send.Len()%c.Size() != 0 {
		err = Invalid("send has %d elements, which do not divide among %d ranks", send.Len(), c.Size())
	}
	if err != nil {
		return c.Refused("alltoall", err)
	}
	s := c.newSchedule("alltoall", send.Elem, len(send.Bytes))
	if blocks := (layout{each: len(send.Bytes) / c.Size()}); blocks.each <= largestPooledBlock {
		s.alltoallPooled(send.Bytes, recv.Bytes, blocks)
	} else {
		s.alltoallDirect(send.Bytes, blocks, recv.Bytes, blocks)
	}
	return s.launch()
}

// Ialltoallv starts an exchange of blocks of any size between all pairs of ranks.
// Empty blocks are not sent, so an exchange among neighbours costs only what it moves.
func (c *Comm) Ialltoallv(send Buffer, sendCounts []int, recv Buffer, recvCounts []int) *Request {
	sendBlocks, sendErr := c.countedBlocks("send", send, sendCounts)
	recvBlocks, recvErr := c.countedBlocks("recv", recv, recvCounts)
	if err := cmp.Or(sendErr, recvErr); err != nil {
		return c.Refused("alltoallv", err)
	}
	r := c.newReduction("alltoallv", send.Elem, Op{Reduce: xorBytes, Commutative: true})
	r.compareCounts(sendBlocks, recvBlocks)
	r.alltoallDirect(send.Bytes, sendBlocks, recv.Bytes, recvBlocks)
	return r.launch()
}

// compareCounts ends the job if a block's sender and receiver differ on its size. Where
// one takes it for empty, no message would show that: data would be lost, or awaited for
// ever. Both hash the block, and an allreduce beside the data checks that all hashes cancel.
func (r reduction) compareCounts(sendBlocks, recvBlocks layout) {
	hash := func(from, to int, block region) uint32 {
		return message.Mix(message.Mix(uint32(from), uint64(to)), uint64(block.size()))
	}
	var own uint32
	me := r.comm.me
	for rank := range r.comm.Size() {
		own ^= hash(me, rank, sendBlocks.block(rank)) ^ hash(rank, me, recvBlocks.block(rank))
	}
	operand := binary.LittleEndian.AppendUint32(nil, own)
	rest := r.space(len(operand))
	r.then(func() {
		if binary.LittleEndian.Uint32(rest) != 0 {
			r.mismatch("some rank's send count differs from its receiver's receive count")
		}
	}, r.allreduce(Buffer{operand, len(operand)}, rest))
}

func xorBytes(into, left, right []byte) {
	for i := range into {
		into[i] = left[i] ^ right[i]
	}
}

// alltoallDirect sends each block that is not empty straight to its rank.
func (s *schedule) alltoallDirect(send []byte, sendBlocks layout, recv []byte, recvBlocks layout) {
	input := s.apart(send, recv)
	for rank := range s.comm.Size() {
		if block := recvBlocks.block(rank); block.size() > 0 {
			s.recv(block.of(recv), rank)
		}
	}
	for rank := range s.comm.group.homeLast(s.comm.me) {
		if block := sendBlocks.block(rank); block.size() > 0 {
			s.send(input.part(block), rank)
		}
	}
}

// alltoallPooled takes all blocks through the heads of the sites, which exchange
// one message for each pair of sites: a number of messages linear in the ranks.
func (s *schedule) alltoallPooled(send, recv []byte, blocks layout) {
	g, me := s.comm.group, s.comm.me
	home := g.siteOf(me)
	s.send(given(send), home.head())
	if me == home.head() {
		s.exchangePools(home, blocks)
	} else {
		s.announce(0)
	}
	s.recvRelayed(recv, home.head())
}

func (s *schedule) exchangePools(home team, blocks layout) {
	// A row holds a rank's outgoing blocks, and later its incoming ones.
	rows, arrived := make([][]byte, len(home.ranks)), make([]stepID, len(home.ranks))
	for i, rank := range home.ranks {
		rows[i] = s.space(s.comm.Size() * blocks.each)
		arrived[i] = s.recv(rows[i], rank).ready
	}
	collected := s.then(nil, arrived...)

	// A pool is ordered by sender, and then by receiver.
	var unpacked []stepID
	for _, site := range s.comm.group.sites {
		size := len(home.ranks) * len(site.ranks) * blocks.each
		out := s.space(size)
		packed := value{out, s.then(func() {
			rest := out
			for _, row := range rows {
				for _, to := range site.ranks {
					rest = rest[copy(rest, blocks.block(to).of(row)):]
				}
			}
		}, collected)}
		in := packed
		if site.site != home.site {
			s.send(packed, site.head())
			in = s.recv(s.space(size), site.head())
		}
		unpacked = append(unpacked, s.then(func() {
			rest := in.data
			for _, from := range site.ranks {
				for _, row := range rows {
					rest = rest[copy(blocks.block(from).of(row), rest):]
				}
			}
		}, packed.ready, in.ready))
	}
	s.announce(collected)
	filled := s.then(nil, unpacked...)
	for i, rank := range home.ranks {
		s.send(value{rows[i], filled}, rank)
	}
}
