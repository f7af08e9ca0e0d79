package route

import "time"

// Allreduce returns, for each segment, the one site that folds it and sends the
// result back. It returns nil if every site should get and fold every segment.
//
// On equal links the sites take turns, which is a reduce-scatter and an allgather
// with 2/sites of the bytes on each link. A site with slow links gets few turns or none.
func (n Network) Allreduce(segments, segmentSize int) []int {
	if len(n) < 3 {
		return nil
	}
	owners := make([]int, segments)
	s := n.simulate(segmentSize)
	for i := range owners {
		owners[i] = s.leastBusy()
		s.collect(owners[i])
		s.distribute(owners[i], 0)
	}

	// In the real exchange all the operands are queued before any result.
	s = n.simulate(segmentSize)
	folded := make([]time.Duration, segments)
	for i, owner := range owners {
		folded[i] = s.collect(owner)
	}
	for i, owner := range owners {
		s.distribute(owner, folded[i])
	}
	var direct time.Duration
	for site := range n {
		direct = max(direct, n.directFinish(site, segments, segmentSize))
	}
	if !clearlyWins(s.finish, direct) {
		return nil
	}
	return owners
}

// leastBusy returns the site that could soonest hear from all others; of equals, the one with the idlest links.
func (s *simulation) leastBusy() int {
	var best int
	var bestLatest, bestSum time.Duration
	for site := range s.links {
		var latest, sum time.Duration
		for from := range s.links {
			if from != site {
				arrival := s.arrival(from, site, 0)
				latest, sum = max(latest, arrival), sum+arrival
			}
		}
		if site == 0 || latest < bestLatest || latest == bestLatest && sum < bestSum {
			best, bestLatest, bestSum = site, latest, sum
		}
	}
	return best
}

// collect carries a segment from every other site to owner, and returns when it has them all.
func (s *simulation) collect(owner int) (done time.Duration) {
	for from := range s.links {
		if from != owner {
			done = max(done, s.carry(from, owner, 0))
		}
	}
	return done
}

func (s *simulation) distribute(owner int, ready time.Duration) {
	for to := range s.links {
		if to != owner {
			s.carry(owner, to, ready)
		}
	}
}
