package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type instruction func(...operand.Op)

type instructionSet struct {
	name                      string
	vector                    func() reg.VecVirtual
	vectorBytes               int
	broadcastQuad, insertQuad instruction
}

var (
	avx2 = instructionSet{"AVX2", build.YMM, 32,
		func(o ...operand.Op) { build.VBROADCASTF128(o[0], o[1]) },
		func(o ...operand.Op) { build.VINSERTF128(o[0], o[1], o[2], o[3]) }}
	avx512 = instructionSet{"AVX512", build.ZMM, 64, build.VBROADCASTF32X4, build.VINSERTF32X4}
)

// parts returns the offsets of the vectors that make up a line.
func (s instructionSet) parts() (offsets []int) {
	for offset := 0; offset < lineBytes; offset += s.vectorBytes {
		offsets = append(offsets, offset)
	}
	return offsets
}

// do emits an instruction, and returns the new register that takes its result.
func (s instructionSet) do(emit instruction, sources ...operand.Op) operand.Op {
	result := s.vector()
	emit(append(sources, result)...)
	return result
}

// A number is a vector of complex values, in registers or, where it is the second operand, in memory.
type number struct{ re, im operand.Op }

func inRow(place operand.Mem) number { return number{place, place.Offset(lineBytes)} }

func (s instructionSet) load(place operand.Mem) number {
	return number{s.do(build.VMOVUPS, place), s.do(build.VMOVUPS, place.Offset(lineBytes))}
}

func store(x number, place operand.Mem) {
	build.VMOVUPS(x.re, place)
	build.VMOVUPS(x.im, place.Offset(lineBytes))
}

// broadcast gives every lane the complex64 at place.
func (s instructionSet) broadcast(place operand.Mem) number {
	return number{s.do(build.VBROADCASTSS, place), s.do(build.VBROADCASTSS, place.Offset(floatBytes))}
}

func (s instructionSet) add(a, b operand.Op) operand.Op { return s.do(build.VADDPS, b, a) }
func (s instructionSet) sub(a, b operand.Op) operand.Op { return s.do(build.VSUBPS, b, a) }
func (s instructionSet) mul(a, b operand.Op) operand.Op { return s.do(build.VMULPS, b, a) }

// cross returns a+b and a-b.
func (s instructionSet) cross(a, b number) (plus, minus number) {
	plus.re, minus.re = s.add(a.re, b.re), s.sub(a.re, b.re)
	plus.im, minus.im = s.add(a.im, b.im), s.sub(a.im, b.im)
	return plus, minus
}

// turn returns a+ib and a-ib.
func (s instructionSet) turn(a, b number) (plus, minus number) {
	plus.re, minus.re = s.sub(a.re, b.im), s.add(a.re, b.im)
	plus.im, minus.im = s.add(a.im, b.re), s.sub(a.im, b.re)
	return plus, minus
}

func (s instructionSet) times(a, b number) number {
	product := number{s.mul(a.re, b.re), s.mul(a.im, b.re)}
	build.VFNMADD231PS(b.im, a.im, product.re)
	build.VFMADD231PS(b.im, a.re, product.im)
	return product
}

func (s instructionSet) timesConjugate(a, b number) number {
	product := number{s.mul(a.re, b.re), s.mul(a.im, b.re)}
	build.VFMADD231PS(b.im, a.im, product.re)
	build.VFNMADD231PS(b.im, a.re, product.im)
	return product
}

// A twiddle is the address of one of package fft's. Nil is that of block 0, whose factors are all 1.
type twiddle *operand.Mem

func twiddleAt(first operand.Mem, i int) twiddle { return new(first.Offset(i * twiddleBytes)) }

// firstTwiddle returns the twiddle of one of the first four blocks.
func firstTwiddle(block int) twiddle {
	if block == 0 {
		return nil
	}
	return twiddleAt(global("firstTwiddles"), block)
}

// rotate multiplies the inputs or outputs of a butterfly by w, w² and w³, or the second of only two by w².
func (s instructionSet) rotate(x []number, w twiddle, times func(a, b number) number) {
	for i := 1; i < len(x) && w != nil; i++ {
		power := i * 4 / len(x)
		x[i] = times(x[i], s.broadcast((*w).Offset((power-1)*complexBytes)))
	}
}

// split is a forward butterfly of two or four numbers, in place.
func (s instructionSet) split(x []number, w twiddle) {
	s.rotate(x, w, s.times)
	if len(x) == 2 {
		x[0], x[1] = s.cross(x[0], x[1])
		return
	}
	even, a := s.cross(x[0], x[2])
	odd, b := s.cross(x[1], x[3])
	x[0], x[1] = s.cross(even, odd)
	x[3], x[2] = s.turn(a, b)
}

// merge undoes split, but for a factor of len(x).
func (s instructionSet) merge(x []number, w twiddle) {
	x[0], x[1] = s.cross(x[0], x[1])
	if len(x) == 4 {
		a, b := s.cross(x[2], x[3])
		x[0], x[2] = s.cross(x[0], a)
		x[1], x[3] = s.turn(x[1], b)
	}
	s.rotate(x, w, s.timesConjugate)
}

// A source gives, and a sink takes, the vector at an offset in a row.
type (
	source func(row, part int) number
	sink   func(x number, row, part int)
)

func (s instructionSet) from(t table) source {
	return func(row, part int) number { return s.load(t(row).Offset(part)) }
}

func to(t table) sink { return func(x number, row, part int) { store(x, t(row).Offset(part)) } }

// stage emits a butterfly for each group of rows, and each part of them.
func (s instructionSet) stage(groups [][]int, in source, butterfly func(x []number, group int), out sink) {
	for g, rows := range groups {
		for _, part := range s.parts() {
			x := make([]number, len(rows))
			for i, row := range rows {
				x[i] = in(row, part)
			}
			butterfly(x, g)
			for i, row := range rows {
				out(x[i], row, part)
			}
		}
		hop()
	}
}

// adjacent groups count rows in fours: 0 1 2 3, 4 5 6 7 and so on.
func adjacent(count int) [][]int {
	groups := make([][]int, count/4)
	for row := range count {
		groups[row/4] = append(groups[row/4], row)
	}
	return groups
}

// apart groups count rows four apart: 0 4 8 12, 1 5 9 13 and so on.
func apart(count int) [][]int {
	groups := make([][]int, 4)
	for row := range count {
		groups[row%4] = append(groups[row%4], row)
	}
	return groups
}
