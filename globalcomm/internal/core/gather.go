package core

// The blocks of a run lie side by side, so they cross the wide area as one
// message, to or from the run's head. Where only the root knows the counts, each
// block travels by itself, and the gateways bundle them. Wide-area cost, either
// way: α + β·(the bytes of the largest site), for latency α and β seconds a byte.

// collect brings the blocks of this rank's run into the head's buffer for them.
// The result is meaningful at the head.
func (s *schedule) collect(blocks layout, own value, into []byte) value {
	me := s.comm.me
	run := s.comm.group.runOf(me)
	if me != run.head() {
		s.send(own, run.head())
		return value{}
	}
	whole := blocks.run(run)
	arrived := []stepID{s.copy(blocks.block(me).within(whole).of(into), own).ready}
	for _, rank := range run.ranks[1:] {
		arrived = append(arrived, s.recv(blocks.block(rank).within(whole).of(into), rank).ready)
	}
	return value{into, s.then(nil, arrived...)}
}

// handOut is the reverse of collect. Only the head gives the blocks of its run.
func (s *schedule) handOut(blocks layout, ofRun value, into []byte) {
	me := s.comm.me
	run := s.comm.group.runOf(me)
	if me != run.head() {
		s.recvRelayed(into, run.head())
		return
	}
	whole := blocks.run(run)
	for _, rank := range run.ranks[1:] {
		s.send(ofRun.part(blocks.block(rank).within(whole)), rank)
	}
	s.copy(into, ofRun.part(blocks.block(me).within(whole)))
}

// runSpace returns a buffer for the blocks of this rank's run if it is the head, and otherwise nil.
func (s *schedule) runSpace(blocks layout) []byte {
	if run := s.comm.group.runOf(s.comm.me); s.comm.me == run.head() {
		return s.space(blocks.run(run).size())
	}
	return nil
}

// rootMessages calls f for each message that the root exchanges: one with each
// rank of its own site, and one with the head of each run elsewhere.
func (c *Comm) rootMessages(blocks layout, f func(r region, rank int)) {
	home := c.group.siteOf(c.me)
	for _, run := range c.group.runs {
		if run.site != home.site {
			f(blocks.run(run), run.head())
		}
	}
	for _, rank := range home.ranks {
		f(blocks.block(rank), rank)
	}
}

// rootedBlocks checks a gather or scatter of equal blocks. Only the root's whole counts.
func (c *Comm) rootedBlocks(name string, whole, one Buffer, root int) (layout, error) {
	if err := c.checkRank("root", root); err != nil || c.me != root {
		return layout{each: len(one.Bytes)}, err
	}
	return c.equalBlocks(name, whole, one)
}

// rootedCounts is the same for blocks by counts, which only the root gives.
func (c *Comm) rootedCounts(name string, whole Buffer, counts []int, ownName string, own Buffer, root int) (layout, error) {
	if err := c.checkRank("root", root); err != nil || c.me != root {
		return layout{}, err
	}
	return c.ownBlock(name, whole, counts, ownName, own)
}

// Igather starts a gather of equal blocks.
func (c *Comm) Igather(send, recv Buffer, root int) *Request {
	blocks, err := c.rootedBlocks("recv", recv, send, root)
	if err != nil {
		return c.Refused("gather", err)
	}
	s := c.newSchedule("gather", send.Elem, root, len(send.Bytes))
	if c.SiteOf(c.me) == c.SiteOf(root) {
		s.send(s.apart(send.Bytes, recv.Bytes), root)
	} else if ofRun := s.collect(blocks, given(send.Bytes), s.runSpace(blocks)); c.me == c.group.runOf(c.me).head() {
		s.send(ofRun, root)
	}
	if c.me == root {
		c.rootMessages(blocks, func(r region, rank int) { s.recv(r.of(recv.Bytes), rank) })
	}
	return s.launch()
}

// Iscatter starts a scatter of equal blocks.
func (c *Comm) Iscatter(send, recv Buffer, root int) *Request {
	blocks, err := c.rootedBlocks("send", send, recv, root)
	if err != nil {
		return c.Refused("scatter", err)
	}
	s := c.newSchedule("scatter", recv.Elem, root, len(recv.Bytes))
	if c.me == root {
		input := s.apart(send.Bytes, recv.Bytes)
		c.rootMessages(blocks, func(r region, rank int) { s.send(input.part(r), rank) })
	}
	if c.SiteOf(c.me) == c.SiteOf(root) {
		s.recv(recv.Bytes, root)
		return s.launch()
	}
	var ofRun value
	if c.me == c.group.runOf(c.me).head() {
		ofRun = s.recv(s.runSpace(blocks), root)
	}
	s.handOut(blocks, ofRun, recv.Bytes)
	return s.launch()
}

// Igatherv starts a gather of blocks whose counts the root gives.
func (c *Comm) Igatherv(send, recv Buffer, counts []int, root int) *Request {
	blocks, err := c.rootedCounts("recv", recv, counts, "send", send, root)
	if err != nil {
		return c.Refused("gatherv", err)
	}
	s := c.newSchedule("gatherv", send.Elem, root)
	s.send(s.apart(send.Bytes, recv.Bytes), root)
	if c.me == root {
		for rank := range c.Size() {
			s.recv(blocks.block(rank).of(recv.Bytes), rank)
		}
	}
	return s.launch()
}

// Iscatterv starts a scatter of blocks whose counts the root gives.
func (c *Comm) Iscatterv(send, recv Buffer, counts []int, root int) *Request {
	blocks, err := c.rootedCounts("send", send, counts, "recv", recv, root)
	if err != nil {
		return c.Refused("scatterv", err)
	}
	s := c.newSchedule("scatterv", recv.Elem, root)
	if c.me == root {
		input := s.apart(send.Bytes, recv.Bytes)
		for rank := range c.group.homeLast(c.me) {
			s.send(input.part(blocks.block(rank)), rank)
		}
	}
	s.recv(recv.Bytes, root)
	return s.launch()
}

// Iallgather starts a gather of equal blocks to all ranks.
func (c *Comm) Iallgather(send, recv Buffer) *Request {
	blocks, err := c.equalBlocks("recv", recv, send)
	if err != nil {
		return c.Refused("allgather", err)
	}
	return c.newSchedule("allgather", send.Elem, len(send.Bytes)).allgather(blocks, send.Bytes, recv.Bytes)
}

// Iallgatherv starts a gather to all ranks of blocks whose counts they all give.
func (c *Comm) Iallgatherv(send, recv Buffer, counts []int) *Request {
	blocks, err := c.ownBlock("recv", recv, counts, "send", send)
	if err != nil {
		return c.Refused("allgatherv", err)
	}
	return c.newSchedule("allgatherv", send.Elem, blocks.starts...).allgather(blocks, send.Bytes, recv.Bytes)
}

func (s *schedule) allgather(blocks layout, send, recv []byte) *Request {
	g, me := s.comm.group, s.comm.me
	home := g.siteOf(me)
	within, own := s.spreading(treeOf(home, home.head(), me), len(recv)), s.apart(send, recv)
	if within.chain && len(g.runs) == len(g.sites) && len(home.ranks) <= maxPieces {
		s.allgatherInRing(within, blocks, own, recv)
	} else {
		s.spread(within, s.gatherAtSiteHeads(blocks, own, recv))
	}
	return s.launch()
}

// gatherAtSiteHeads brings all blocks to the head of every site. No other rank's into is touched.
func (s *schedule) gatherAtSiteHeads(blocks layout, own value, into []byte) value {
	g, me := s.comm.group, s.comm.me
	ownRun, headsSite := g.runOf(me), me == g.siteOf(me).head()
	var ofRun value
	if headsSite {
		ofRun = s.collect(blocks, own, blocks.run(ownRun).of(into))
	} else {
		ofRun = s.collect(blocks, own, s.runSpace(blocks))
	}
	if me == ownRun.head() {
		for _, site := range g.sites {
			if site.head() != me {
				s.send(ofRun, site.head())
			}
		}
	}
	s.announce(ofRun.ready)
	if !headsSite {
		return given(into)
	}
	arrived := []stepID{ofRun.ready}
	for _, run := range g.runs {
		if run.head() != me {
			arrived = append(arrived, s.recv(blocks.run(run).of(into), run.head()).ready)
		}
	}
	return value{into, s.then(nil, arrived...)}
}
