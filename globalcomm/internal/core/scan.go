package core

// Iscan starts a prefix reduction, of the ranks up to this one or, if exclusive, before it.
//
// Totals go up each run's tree, and from its head to the head of every site that
// has a later run. That head folds the prefix of each of its site's runs, and
// prefixes come down the trees. Wide-area cost: α + n·β for each run at a site.
func (c *Comm) Iscan(send, recv Buffer, op Op, exclusive bool) *Request {
	call := "scan"
	if exclusive {
		call = "exscan"
	}
	if err := checkSameLength(send, recv); err != nil {
		return c.Refused(call, err)
	}
	size := len(send.Bytes)
	s := c.newSchedule(call, send.Elem, size)
	s.reduce = op.Reduce
	g, run := c.group, c.group.runOf(c.me)
	within, leader := treeOf(run, run.head(), c.me), g.siteOf(c.me).head()

	own := s.apart(send.Bytes, recv.Bytes)
	total := own
	var before []value // by child, what this subtree has ahead of it
	for child := range within.children() {
		before = append(before, total)
		next := s.recv(s.space(size), child)
		total = s.fold(next.data, total, next)
	}
	above := leader
	if within.isTop() {
		for _, site := range g.sites {
			if site.last() > run.last() {
				s.send(total, site.head())
			}
		}
	} else {
		above = within.parent()
		s.send(total, above)
	}
	if c.me == leader {
		s.prefixRuns(size)
	}

	var prefix value
	if c.me > 0 {
		s.relaysFar = run.head() > 0
		prefix = s.recvRelayed(s.space(size), above)
	}
	for child := range within.children() {
		ahead := before[0]
		if before = before[1:]; c.me > 0 {
			ahead = s.fold(s.space(size), prefix, ahead)
		}
		s.send(ahead, child)
	}
	switch {
	case c.me > 0 && exclusive:
		s.copy(recv.Bytes, prefix)
	case c.me > 0:
		s.fold(recv.Bytes, prefix, own)
	case !exclusive:
		s.copy(recv.Bytes, own)
	}
	return s.launch()
}

// prefixRuns sends the head of each run at this site the total of all the runs before it.
func (s *schedule) prefixRuns(size int) {
	g := s.comm.group
	home := g.siteOf(s.comm.me)
	var prefix value
	for i, run := range g.runs {
		if run.site == home.site && i > 0 {
			s.send(prefix, run.head())
		}
		if run.last() == home.last() {
			return
		}
		total := s.recv(s.space(size), run.head())
		if i > 0 {
			total = s.fold(total.data, prefix, total)
		}
		prefix = total
	}
}
