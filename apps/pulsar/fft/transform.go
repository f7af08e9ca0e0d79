package fft

import "math/bits"

// A transform is the memory in which a plan works.
type transform struct {
	*Plan
	work     []row // in time, as the layout has it
	spectrum []row
	unit     []row // a run's worth of the filter that changes nothing
}

func (p *Plan) newTransform() *transform {
	top := p.top()
	t := &transform{p, make([]row, top.radix*top.stride), make([]row, p.rows), make([]row, p.runRows)}
	for i := range len(t.unit) * lanes {
		t.unit[i/lanes].set(i%lanes, 1)
	}
	return t
}

// fill has write set so many points, and clears the rest. Each call is to put count of them, from first on, in run.
func (t *transform) fill(points int, write func(run []row, first, count int)) {
	for i := 0; i < t.rows; i += t.runRows {
		run := t.work[t.offset(i):][:t.runRows]
		count := max(0, min(points-i*lanes, len(run)*lanes))
		if clear(run[count/lanes:]); count > 0 {
			write(run, i*lanes, count)
		}
	}
}

// forward transforms work into spectrum.
func (t *transform) forward() { t.split(len(t.levels)-1, t.work, 0) }

// split transforms the block of level l that starts x.
func (t *transform) split(l int, x []row, block int) {
	v := t.levels[l]
	x = x[:v.radix*v.stride]
	t.pass(v).forward(x, t.twiddles, block)
	if l == 0 {
		tile := block * len(x) / lanes
		t.forwardTiles(t.spectrum[tile*lanes:][:len(x)], x, t.twiddles[4*tile:], t.twists[tile:])
		return
	}
	for i := range v.radix {
		t.split(l-1, x[i*v.stride:], block*v.radix+i)
	}
}

// inverse undoes split, having multiplied the block's spectrum by filter, if there is one.
func (t *transform) inverse(filter []row, l int, x []row, block int) {
	v := t.levels[l]
	t.inverseBelow(filter, l, x, block)
	t.pass(v).inverse(x[:v.radix*v.stride], t.twiddles, block)
}

// inverseBelow is inverse without its last pass.
func (t *transform) inverseBelow(filter []row, l int, x []row, block int) {
	if v := t.levels[l]; l > 0 {
		for i := range v.radix {
			t.inverse(filter, l-1, x[i*v.stride:], block*v.radix+i)
		}
		return
	}
	first, h := block*t.runRows, t.unit
	if filter != nil {
		h = filter[first:][:t.runRows]
	}
	tile := first / lanes
	t.inverseTiles(x[:t.runRows], t.spectrum[first:][:t.runRows], h, t.twiddles[4*tile:], t.twists[tile:])
}

// detect multiplies the spectrum by filter, and writes the power of its inverse transform, in order.
func (t *transform) detect(power []float32, filter []row) {
	t.inverseBelow(filter, len(t.levels)-1, t.work, 0)
	top := t.top()
	rows := t.rows / top.radix // in each stream
	for i := 0; i < rows; i += t.runRows {
		t.pass(top).detect(power[i*lanes:], rows*lanes, t.work[t.offset(i):], top.stride, min(rows, t.runRows))
	}
}

// separate turns the spectrum of n points, whose real and imaginary parts were successive real values,
// into twice the first n bins of the spectrum of those 2n values. That takes bins k and n-k together,
// and in bit-reversed order they mirror each other within each range of positions from 2ʲ to 2ʲ⁺¹.
func (t *transform) separate() {
	mirror := func(i int) int { return i ^ (1<<bits.Len(uint(i/2)) - 1) }
	for i := range min(t.n, tilePoints) {
		if i <= mirror(i) {
			a, aLane := position(t.spectrum, i)
			b, bLane := position(t.spectrum, mirror(i))
			w, wLane := position(laneTurns[:], i)
			p, q := untanglePair(a.at(aLane), b.at(bLane), w.at(wLane))
			b.set(bLane, q)
			a.set(aLane, p) // last, since bin 0 is its own mirror
		}
	}
	for tile := 1; tile < len(t.turns); tile++ {
		a, b := t.spectrum[tile*lanes:][:lanes], t.spectrum[mirror(tile)*lanes:][:lanes]
		if tile == 1 {
			t.untangle(a[:lanes/2], a[lanes/2:], &t.turns[tile])
		} else if tile < mirror(tile) {
			t.untangle(a, b, &t.turns[tile])
		}
	}
}
