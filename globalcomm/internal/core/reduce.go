package core

// A Reducer sets each element of into to that of left combined with that of
// right. The three are equally long and not empty; into may be either operand.
type Reducer func(into, left, right []byte)

// An Op is an associative operation.
type Op struct {
	Reduce      Reducer
	Commutative bool
}

// A reduction first combines within teams, and then folds the teams' results in
// order. The teams are the sites if the operation is commutative, and otherwise
// the runs. The order never depends on timing, route or root, nor do the bits.
type reduction struct {
	*schedule
	teams []team
	own   tree
}

func (c *Comm) newReduction(call string, elem int, op Op, facts ...int) reduction {
	teams, own := c.group.runs, c.group.runOf(c.me)
	if op.Commutative {
		teams, own = c.group.sites, c.group.siteOf(c.me)
	}
	s := c.newSchedule(call, elem, facts...)
	s.reduce = op.Reduce
	return reduction{s, teams, treeOf(own, own.head(), c.me)}
}

// contribute sends the team's result, if this rank is its head, to another rank that folds.
func (r reduction) contribute(combined value, folder int) {
	if r.own.isTop() && folder != r.comm.me {
		r.send(combined, folder)
	}
}

// foldTeams gets every team's result, and folds them into a buffer.
func (r reduction) foldTeams(into []byte, combined value) value {
	var sum value
	for i, t := range r.teams {
		operand := combined
		if t.head() != r.comm.me {
			landing := into
			if i > 0 {
				landing = r.space(len(into))
			}
			operand = r.recv(landing, t.head())
		}
		if i == 0 {
			sum = operand
		} else {
			sum = r.fold(into, sum, operand)
		}
	}
	if len(r.teams) == 1 && r.own.isTop() {
		return r.copy(into, sum)
	}
	return sum
}

func checkSameLength(send, recv Buffer) error {
	if len(send.Bytes) != len(recv.Bytes) {
		return Invalid("send has %d elements, but recv has %d", send.Len(), recv.Len())
	}
	return nil
}

// Ireduce starts a reduction to one rank, which every team's head sends to.
// Wide-area cost: α + n·β, for latency α and β seconds a byte.
func (c *Comm) Ireduce(send, recv Buffer, op Op, root int) *Request {
	err := c.checkRank("root", root)
	if c.me != root {
		recv.Bytes = nil
	} else if err == nil {
		err = checkSameLength(send, recv)
	}
	if err != nil {
		return c.Refused("reduce", err)
	}
	r := c.newReduction("reduce", send.Elem, op, root, len(send.Bytes))
	r.own = r.combining(r.own, len(send.Bytes))
	input, segments := r.apart(send.Bytes, recv.Bytes), segmentsOf(send)
	for i := range segments.count {
		segment := segments.region(i)
		combined := r.combine(r.own, input.part(segment))
		r.contribute(combined, root)
		if c.me == root {
			r.foldTeams(segment.of(recv.Bytes), combined)
		}
	}
	return r.launch()
}

// Ibarrier starts a barrier, which is an allreduce of nothing.
func (c *Comm) Ibarrier() *Request {
	r := c.newReduction("barrier", 1, Op{Commutative: true})
	r.allreduce(Buffer{Elem: 1}, nil)
	return r.launch()
}

// Iallreduce starts a reduction to all ranks. The head of every site gets every
// team's result, folds them and spreads the outcome. Wide-area cost: α + n·β.
// For large data, package route may give each segment to one site, which folds it
// for all: at best 2α + n·β/sites.
func (c *Comm) Iallreduce(send, recv Buffer, op Op) *Request {
	if err := checkSameLength(send, recv); err != nil {
		return c.Refused("allreduce", err)
	}
	r := c.newReduction("allreduce", send.Elem, op, len(send.Bytes))
	r.allreduce(send, recv.Bytes)
	return r.launch()
}

// allreduce returns the step after which the last segment of recv is there.
func (r reduction) allreduce(send Buffer, recv []byte) (last stepID) {
	g, me := r.comm.group, r.comm.me
	home := g.siteOf(me)
	r.own = r.combining(r.own, len(recv))
	within := r.spreading(treeOf(home, home.head(), me), len(recv))
	input, segments := r.apart(send.Bytes, recv), segmentsOf(send)
	var owners []int
	if within.isTop() && segments.worthRouting() && len(r.teams) == len(g.sites) {
		owners = g.network().Allreduce(segments.count, segments.meanSize())
	}
	if owners != nil {
		// Sites that disagree on the size may plan differently. An empty exchange
		// where the direct route has its first lets them find out.
		r.foldEverywhere(nil, given(nil))
	}
	for i := range segments.count {
		segment := segments.region(i)
		combined := r.combine(r.own, input.part(segment))
		var result value
		if owners == nil {
			result = r.foldEverywhere(segment.of(recv), combined)
		} else {
			result = r.foldAt(g.sites[owners[i]].head(), segment.of(recv), combined)
		}
		if i == 0 {
			r.announce(combined.ready)
		}
		last = r.spread(within, result).ready
	}
	return last
}

// foldEverywhere has the head of every site fold.
func (r reduction) foldEverywhere(into []byte, combined value) value {
	g, me := r.comm.group, r.comm.me
	for _, site := range g.sites {
		r.contribute(combined, site.head())
	}
	if me != g.siteOf(me).head() {
		return given(into)
	}
	return r.foldTeams(into, combined)
}

// foldAt has the head of one site fold, and send the result to the other heads, who alone call it.
func (r reduction) foldAt(owner int, into []byte, combined value) value {
	if r.comm.me != owner {
		r.send(combined, owner)
		return r.recv(into, owner)
	}
	result := r.foldTeams(into, combined)
	for _, site := range r.comm.group.sites {
		if site.head() != owner {
			r.send(result, site.head())
		}
	}
	return result
}

// IreduceScatter starts a reduction whose result is divided among the ranks.
// The head of each run gets that run's blocks from every team, folds them and
// hands them out. Wide-area cost: α + β·(the bytes for the largest site).
func (c *Comm) IreduceScatter(send, recv Buffer, counts []int, op Op) *Request {
	blocks, err := c.ownBlock("send", send, counts, "recv", recv)
	if err != nil {
		return c.Refused("reduce-scatter", err)
	}
	r := c.newReduction("reduce-scatter", send.Elem, op, blocks.starts...)
	combined := r.combine(r.combining(r.own, len(send.Bytes)), r.apart(send.Bytes, recv.Bytes))
	for _, run := range c.group.runs {
		r.contribute(combined.part(blocks.run(run)), run.head())
	}
	var result value
	if run := c.group.runOf(c.me); c.me == run.head() {
		result = r.foldTeams(r.space(blocks.run(run).size()), combined.part(blocks.run(run)))
	}
	r.handOut(blocks, result, recv.Bytes)
	return r.launch()
}
