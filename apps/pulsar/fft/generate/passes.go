package main

import (
	"fmt"
	"math/bits"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A pass takes one row from each of radix streams at every turn. Radix 8 and 16 do not fit
// in AVX2's registers, so they take two stages, with the stack in between.

// rowsAhead is how far a pass prefetches. The processor alone does not keep up with 16 streams.
const rowsAhead = 3

// A pass is the state of a forward or an inverse one.
type pass struct {
	streams
	rows         reg.Register // in a stream
	outer, inner operand.Mem  // the twiddle of the block, and that of the first of its radix/4 pieces
}

func (s instructionSet) beginPass(direction string, radix int) pass {
	begin(fmt.Sprint(direction, radix, s.name), "x []row, w []twiddle, block int")
	p := pass{rows: length("x"), outer: start("w"), inner: start("w")}
	build.SHRQ(operand.U8(bits.TrailingZeros(uint(radix))), p.rows)
	build.ADDQ(scaled(integer("block"), twiddleBytes), p.outer.Base)
	build.ADDQ(scaled(integer("block"), twiddleBytes*radix/4), p.inner.Base)
	p.streams = newStreams(start("x"), scaled(p.rows, rowBytes), radix)
	return p
}

// prefetch asks for a row's two lines, sharing them out among the parts.
func (s instructionSet) prefetch(row operand.Mem, part int) {
	for line := part / s.vectorBytes; line < 2; line += len(s.parts()) {
		build.PREFETCHT0(row.Offset(line * lineBytes))
	}
}

// fetching is from, and prefetches each stream.
func (s instructionSet) fetching(t table) source {
	return func(row, part int) number {
		s.prefetch(t(row).Offset(rowsAhead*rowBytes), part)
		return s.from(t)(row, part)
	}
}

func (s instructionSet) emitForwardPass(radix int) {
	p := s.beginPass("forward", radix)
	scratch := scratchTile()
	repeat(p.rows, 1, func() {
		in := s.fetching(p.at)
		if radix > 4 {
			s.stage(apart(radix), in, func(x []number, _ int) { s.split(x, &p.outer) }, to(scratch))
			in = s.from(scratch)
		}
		s.stage(adjacent(radix), in, func(x []number, g int) { s.split(x, twiddleAt(p.inner, g)) }, to(p.at))
		p.advance(rowBytes)
	})
}

// mergeRows is one turn of an inverse pass.
func (s instructionSet) mergeRows(radix int, in, scratch table, inner func(group int) twiddle, outer twiddle, out sink) {
	mergeInner := func(x []number, g int) { s.merge(x, inner(g)) }
	if radix == 4 {
		s.stage(adjacent(radix), s.fetching(in), mergeInner, out)
		return
	}
	s.stage(adjacent(radix), s.fetching(in), mergeInner, to(scratch))
	s.stage(apart(radix), s.from(scratch), func(x []number, _ int) { s.merge(x, outer) }, out)
}

func (s instructionSet) emitInversePass(radix int) {
	p := s.beginPass("inverse", radix)
	scratch := scratchTile()
	repeat(p.rows, 1, func() {
		s.mergeRows(radix, p.at, scratch, func(g int) twiddle { return twiddleAt(p.inner, g) }, &p.outer, to(p.at))
		p.advance(rowBytes)
	})
}

func (s instructionSet) emitDetectPass(radix int) {
	begin(fmt.Sprint("detect", radix, s.name), "power []float32, powerStride int, x []row, stride, rows int")
	power := newStreams(start("power"), scaled(integer("powerStride"), floatBytes), radix)
	x := newStreams(start("x"), scaled(integer("stride"), rowBytes), radix)
	scratch := scratchTile()
	repeat(integer("rows"), 1, func() {
		s.mergeRows(radix, x.at, scratch, firstTwiddle, nil, func(z number, row, part int) {
			square := s.mul(z.re, z.re)
			build.VFMADD231PS(z.im, z.im, square)
			build.VMOVUPS(square, power.at(row).Offset(part))
		})
		x.advance(rowBytes)
		power.advance(lineBytes)
	})
}
