package pulsar

import "slices"

// A stretch is the contiguous records of one worker, as the root keeps track of them.
//
// The balancer sizes it, but speeds change after they have been measured. So a
// worker is dealt its records from the middle outwards, which leaves both ends
// free until late, and a worker that is ahead takes the records at its ends from
// a neighbour that is behind.
type stretch struct {
	worker      int
	first, end  int64
	dealt       edges
	left, right *stretch // nil at the ends of the recording

	window   int     // the most records to have pending
	pending  []int64 // dealt and not yet answered, oldest first
	answered int64
}

// edges bounds the records that a worker has been dealt: from low, up to high.
type edges struct{ low, high int64 }

// grow adds the record before or after e, and returns it.
func (e *edges) grow(backwards bool) int64 {
	if backwards {
		e.low--
		return e.low
	}
	e.high++
	return e.high - 1
}

// A seat is what a worker is told of its stretch. With no window it has none.
type seat struct {
	Start  int64 // where its edges begin
	Window int
}

// A share is what the balancer gives one worker.
type share struct {
	worker  int
	records int64
	window  int
}

// layOut returns stretches, end to end, for the shares that have any records.
func layOut(shares []share) []*stretch {
	shares = slices.DeleteFunc(slices.Clone(shares), func(s share) bool { return s.records == 0 })
	stretches := make([]*stretch, len(shares))
	for i, share := range shares {
		s := &stretch{worker: share.worker, end: share.records, window: int(min(int64(share.window), share.records))}
		// Nobody can take from the recording's own ends, so the outermost workers start there.
		if i > 0 {
			s.left, stretches[i-1].right = stretches[i-1], s
			s.first, s.end = s.left.end, s.left.end+share.records
			start := (s.first + s.end) / 2
			if i == len(shares)-1 {
				start = s.end
			}
			s.dealt = edges{start, start}
		}
		stretches[i] = s
	}
	return stretches
}

func (s *stretch) records() int64 { return s.end - s.first }

// deal makes another record pending, if the window has room and one is left.
func (s *stretch) deal() (record int64, backwards, ok bool) {
	before, after := s.dealt.low-s.first, s.end-s.dealt.high
	if len(s.pending) == s.window || before+after == 0 {
		return 0, false, false
	}
	backwards = before > after
	record = s.dealt.grow(backwards)
	s.pending = append(s.pending, record)
	return record, backwards, true
}

// answer returns the oldest pending record, which is done, and moves the
// stretch's ends outwards as far as that helps the job to end sooner.
func (s *stretch) answer() int64 {
	record := s.pending[0]
	s.pending = s.pending[1:]
	s.answered++
	for moved := true; moved; {
		moved = false
		if n := s.left; n != nil && n.dealt.high < n.end && s.canRelieve(n) {
			s.first, n.end, moved = s.first-1, n.end-1, true
		}
		if n := s.right; n != nil && n.first < n.dealt.low && s.canRelieve(n) {
			s.end, n.first, moved = s.end+1, n.first+1, true
		}
	}
	return record
}

// canRelieve reports whether s, with one more record, would still end before n
// does, at the pace that each has kept so far. n is credited with the record
// that it is working on, so the plan stands until the evidence is against it.
func (s *stretch) canRelieve(n *stretch) bool {
	return n.answered > 0 && (s.records()+1)*(n.answered+1) < n.records()*s.answered
}
