package core

import "cmp"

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
func (c *Comm) Ialltoallv(send Buffer, sendCounts []int, recv Buffer, recvCounts []int) *Request {
	sendBlocks, sendErr := c.countedBlocks("send", send, sendCounts)
	recvBlocks, recvErr := c.countedBlocks("recv", recv, recvCounts)
	if err := cmp.Or(sendErr, recvErr); err != nil {
		return c.Refused("alltoallv", err)
	}
	s := c.newSchedule("alltoallv", send.Elem)
	s.alltoallDirect(send.Bytes, sendBlocks, recv.Bytes, recvBlocks)
	return s.launch()
}

// alltoallDirect sends each block straight to its rank.
func (s *schedule) alltoallDirect(send []byte, sendBlocks layout, recv []byte, recvBlocks layout) {
	input := s.apart(send, recv)
	for rank := range s.comm.Size() {
		s.recv(recvBlocks.block(rank).of(recv), rank)
	}
	s.sendBlocks(input, sendBlocks)
}

// alltoallPooled takes all blocks through the heads of the sites, which exchange
// one message for each pair of sites: a number of messages linear in the ranks.
func (s *schedule) alltoallPooled(send, recv []byte, blocks layout) {
	g, me := s.comm.group, s.comm.me
	home := g.siteOf(me)
	s.send(given(send), home.head())
	if me == home.head() {
		s.exchangePools(home, blocks)
	}
	s.recv(recv, home.head())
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
	filled := s.then(nil, unpacked...)
	for i, rank := range home.ranks {
		s.send(value{rows[i], filled}, rank)
	}
}
