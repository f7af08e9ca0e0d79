package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// A tile is transposed in two steps that need no stage of their own: within quads by
// shuffles, next to a butterfly of four adjacent rows, and among quads as they are loaded.

// tilesAhead is how far the inverse prefetches the spectrum and the filter.
const tilesAhead = 1

// transposeWithinQuads swaps lane i of each quad of x[j] with lane j of that quad of x[i].
func (s instructionSet) transposeWithinQuads(x []number) {
	transpose := func(a, b, c, d operand.Op) (_, _, _, _ operand.Op) {
		ab01, ab23 := s.do(build.VUNPCKLPS, b, a), s.do(build.VUNPCKHPS, b, a)
		cd01, cd23 := s.do(build.VUNPCKLPS, d, c), s.do(build.VUNPCKHPS, d, c)
		return s.do(build.VUNPCKLPD, cd01, ab01), s.do(build.VUNPCKHPD, cd01, ab01),
			s.do(build.VUNPCKLPD, cd23, ab23), s.do(build.VUNPCKHPD, cd23, ab23)
	}
	x[0].re, x[1].re, x[2].re, x[3].re = transpose(x[0].re, x[1].re, x[2].re, x[3].re)
	x[0].im, x[1].im, x[2].im, x[3].im = transpose(x[0].im, x[1].im, x[2].im, x[3].im)
}

// transposingQuads reads a tile as if quad q of row 4g+j were swapped with quad g of row 4q+j.
func (s instructionSet) transposingQuads(t table) source {
	return func(row, part int) number {
		gather := func(line int) operand.Op {
			quad := func(i int) operand.Mem { return t(4*(part/quadBytes+i) + row%4).Offset(line + row/4*quadBytes) }
			v := s.do(s.broadcastQuad, quad(0))
			for i := 1; i < s.vectorBytes/quadBytes; i++ {
				s.insertQuad(operand.U8(i), quad(i), v, v)
			}
			return v
		}
		return number{gather(0), gather(lineBytes)}
	}
}

// twist multiplies row of a transposed tile by the tile's own factor, and by each lane's.
func (s instructionSet) twist(x number, twists operand.Mem, row, part int, times func(a, b number) number) number {
	if row == 0 {
		return x
	}
	factor := s.times(s.broadcast(twists.Offset(row*complexBytes)), inRow(global("laneTwists").Offset(row*rowBytes+part)))
	return times(x, factor)
}

// filtering multiplies spectrum by filter as it reads it, and writes the product back.
func (s instructionSet) filtering(spectrum, filter table) source {
	return func(row, part int) number {
		product := s.times(s.from(spectrum)(row, part), inRow(filter(row).Offset(part)))
		to(spectrum)(product, row, part)
		return product
	}
}

func (s instructionSet) emitForwardTiles() {
	begin("forwardTiles"+s.name, "spectrum, x []row, w []twiddle, twists []twist")
	spectrum, x, w, twists, scratch := start("spectrum"), start("x"), start("w"), start("twists"), scratchTile()
	repeat(length("x"), lanes, func() {
		tile := consecutive(spectrum)
		s.stage(adjacent(lanes), s.from(consecutive(x)), func(x []number, g int) {
			s.split(x, twiddleAt(w, g))
			s.transposeWithinQuads(x)
		}, to(scratch))
		s.stage(apart(lanes), func(row, part int) number {
			return s.twist(s.transposingQuads(scratch)(row, part), twists, row, part, s.times)
		}, func(x []number, _ int) { s.split(x, nil) }, to(tile))
		s.stage(adjacent(lanes), s.from(tile), func(x []number, g int) { s.split(x, firstTwiddle(g)) }, to(tile))
		advance(spectrum, tileBytes)
		advance(x, tileBytes)
		advance(w, 4*twiddleBytes)
		advance(twists, twistBytes)
	})
}

func (s instructionSet) emitInverseTiles() {
	begin("inverseTiles"+s.name, "x, spectrum, filter []row, w []twiddle, twists []twist")
	x, spectrum, filter, w, twists := start("x"), start("spectrum"), start("filter"), start("w"), start("twists")
	scratch := scratchTile()
	// Only the first stage reads from far away, so the other two fetch for the next tile.
	fetching := func(in source, far operand.Mem) source {
		return func(row, part int) number {
			s.prefetch(consecutive(far)(tilesAhead*lanes+row), part)
			return in(row, part)
		}
	}
	repeat(length("x"), lanes, func() {
		s.stage(adjacent(lanes), s.filtering(consecutive(spectrum), consecutive(filter)),
			func(x []number, g int) { s.merge(x, firstTwiddle(g)) }, to(scratch))
		s.stage(apart(lanes), fetching(s.from(scratch), spectrum), func(x []number, _ int) { s.merge(x, nil) }, func(x number, row, part int) {
			to(scratch)(s.twist(x, twists, row, part, s.timesConjugate), row, part)
		})
		s.stage(adjacent(lanes), fetching(s.transposingQuads(scratch), filter), func(x []number, g int) {
			s.transposeWithinQuads(x)
			s.merge(x, twiddleAt(w, g))
		}, to(consecutive(x)))
		for _, pointer := range []operand.Mem{x, spectrum, filter} {
			advance(pointer, tileBytes)
		}
		advance(w, 4*twiddleBytes)
		advance(twists, twistBytes)
	})
}

func emitMultiply() {
	begin("multiplyAVX2", "spectrum, filter []row")
	spectrum, filter := start("spectrum"), start("filter")
	repeat(length("spectrum"), 1, func() {
		for _, part := range avx2.parts() {
			avx2.filtering(consecutive(spectrum), consecutive(filter))(0, part)
		}
		advance(spectrum, rowBytes)
		advance(filter, rowBytes)
	})
}

func emitUntangle() {
	s := avx2
	begin("untangleAVX2", "a, b []row, w *complex64")
	a, b, turns := start("a"), start("b"), operand.Mem{Base: build.GP64()}
	build.ADDQ(scaled(length("b"), rowBytes), b.Base)
	build.LEAQ(global("laneTurns"), turns.Base)
	w := s.broadcast(operand.Mem{Base: integer("w")})
	reverse := func(v operand.Op) operand.Op {
		return s.do(build.VPERMPD, operand.U8(0b01_00_11_10), s.do(build.VPERMILPS, operand.U8(0b00_01_10_11), v))
	}
	repeat(length("a"), 1, func() {
		advance(b, -rowBytes)
		for _, part := range s.parts() {
			here, mirror := a.Offset(part), b.Offset(lineBytes-s.vectorBytes-part)
			p, q := s.load(here), number{reverse(inRow(mirror).re), reverse(inRow(mirror).im)}
			even := number{s.add(p.re, q.re), s.sub(p.im, q.im)}
			odd := s.times(number{s.add(p.im, q.im), s.sub(q.re, p.re)}, s.times(w, inRow(turns.Offset(part))))
			store(number{s.add(even.re, odd.re), s.add(even.im, odd.im)}, here)
			store(number{reverse(s.sub(even.re, odd.re)), reverse(s.sub(odd.im, even.im))}, mirror)
		}
		advance(a, rowBytes)
		advance(turns, rowBytes)
	})
}
