// Command generate writes package gemm's vector kernels: one template, for each instruction set,
// element type and height of tile. It is a module of its own, so that farspan does not depend on avo.
package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// unrolled is the rows of the strip that one turn of the main loop takes.
const unrolled = 4

type instructionSet struct {
	name        string
	vector      func() reg.VecVirtual
	vectorBytes int
	vectors     int // across a tile
}

// Six rows of sums, a row of the strip and an element of A take 15 of AVX2's 16 registers, and 29 of AVX-512's 32.
var (
	instructionSets = []instructionSet{{"AVX2", build.YMM, 32, 2}, {"AVX512", build.ZMM, 64, 4}}
	heights         = []int{6, 4, 2, 1}
)

type element struct {
	bits                        int
	broadcast, multiplyAdd, add func(...operand.Op)
}

var elements = []element{
	{32, build.VBROADCASTSS, build.VFMADD231PS, build.VADDPS},
	{64, build.VBROADCASTSD, build.VFMADD231PD, build.VADDPD},
}

func main() {
	build.ConstraintExpr("amd64,!purego")
	for _, set := range instructionSets {
		for _, e := range elements {
			emitPack(set, e)
			for _, rows := range heights {
				(&tile{set: set, element: e, rows: rows}).emit()
			}
		}
	}
	build.Generate()
}

// emitPack writes gemm's packStrip, for another width.
func emitPack(set instructionSet, e element) {
	build.TEXT(fmt.Sprintf("pack%sFloat%d", set.name, e.bits), build.NOSPLIT, fmt.Sprintf("func(strip, b []float%d, bStride int)", e.bits))
	build.Pragma("noescape")
	strip := build.Load(build.Param("strip").Base(), build.GP64())
	left := build.Load(build.Param("strip").Len(), build.GP64())
	b := build.Load(build.Param("b").Base(), build.GP64())
	stride := build.Load(build.Param("bStride"), build.GP64())
	rowBytes := set.vectors * set.vectorBytes
	build.Label("row")
	for offset := 0; offset < rowBytes; offset += set.vectorBytes {
		v := set.vector()
		build.VMOVUPS(operand.Mem{Base: b, Disp: offset}, v)
		build.VMOVUPS(v, operand.Mem{Base: strip, Disp: offset})
	}
	build.LEAQ(operand.Mem{Base: b}.Idx(stride, uint8(e.bits/8)), b)
	build.ADDQ(operand.U32(rowBytes), strip)
	build.SUBQ(operand.U32(rowBytes*8/e.bits), left)
	build.JG(operand.LabelRef("row"))
	build.VZEROUPPER()
	build.RET()
}

// A tile is one function: gemm's twoRows, for another shape.
type tile struct {
	set instructionSet
	element
	rows int

	a     matrix
	strip reg.Register
	sums  [][]reg.VecVirtual // by row, then vector
}

func (t *tile) elementBytes() int { return t.bits / 8 }
func (t *tile) rowBytes() int     { return t.set.vectors * t.set.vectorBytes }

func (t *tile) emit() {
	build.TEXT(fmt.Sprintf("tile%d%sFloat%d", t.rows, t.set.name, t.bits), build.NOSPLIT,
		fmt.Sprintf("func(c []float%[1]d, cStride int, a []float%[1]d, aStride int, strip []float%[1]d, add bool)", t.bits))
	build.Pragma("noescape")
	c := t.loadMatrix("c")
	t.a = t.loadMatrix("a")
	t.strip = build.Load(build.Param("strip").Base(), build.GP64())
	left := build.Load(build.Param("strip").Len(), build.GP64())

	build.Comment("Clear the sums, and fetch C while they grow.")
	t.sums = make([][]reg.VecVirtual, t.rows)
	for row := range t.sums {
		for range t.set.vectors {
			sum := t.set.vector()
			build.VXORPS(sum, sum, sum)
			t.sums[row] = append(t.sums[row], sum)
		}
		for offset := 0; offset <= t.rowBytes(); offset += 64 {
			build.PREFETCHT0(c.at(row, min(offset, t.rowBytes()-1)))
		}
	}
	t.loop("many", unrolled, left)
	t.loop("single", 1, left)

	build.CMPB(mustResolve("add"), operand.Imm(0))
	build.JE(operand.LabelRef("store"))
	t.eachSum(c, func(sum reg.VecVirtual, place operand.Mem) { t.add(place, sum, sum) })
	build.Label("store")
	t.eachSum(c, func(sum reg.VecVirtual, place operand.Mem) { build.VMOVUPS(sum, place) })
	build.VZEROUPPER()
	build.RET()
}

// loop takes so many rows of the strip at a time, while that many are among the elements left.
func (t *tile) loop(label string, steps int, left reg.Register) {
	elements := operand.U32(steps * t.rowBytes() / t.elementBytes())
	build.JMP(operand.LabelRef(label + "_test"))
	build.Label(label)
	for step := range steps {
		t.step(step)
	}
	t.a.advance(steps * t.elementBytes())
	build.ADDQ(operand.U32(steps*t.rowBytes()), t.strip)
	build.SUBQ(elements, left)
	build.Label(label + "_test")
	build.CMPQ(left, elements)
	build.JGE(operand.LabelRef(label))
}

// step adds the product of a column of A and a row of the strip to the sums.
func (t *tile) step(step int) {
	b := make([]reg.VecVirtual, t.set.vectors)
	for v := range b {
		b[v] = t.set.vector()
		build.VMOVUPS(operand.Mem{Base: t.strip, Disp: step*t.rowBytes() + v*t.set.vectorBytes}, b[v])
	}
	for row, sums := range t.sums {
		a := t.set.vector()
		t.broadcast(t.a.at(row, step*t.elementBytes()), a)
		for v, sum := range sums {
			t.multiplyAdd(b[v], a, sum)
		}
	}
}

func (t *tile) eachSum(c matrix, emit func(sum reg.VecVirtual, place operand.Mem)) {
	for row, sums := range t.sums {
		for v, sum := range sums {
			emit(sum, c.at(row, v*t.set.vectorBytes))
		}
	}
}

// A matrix is addressed by a pointer to every third row, and its stride in bytes.
type matrix struct {
	thirds []reg.Register
	stride reg.Register
}

func (t *tile) loadMatrix(name string) matrix {
	m := matrix{thirds: []reg.Register{build.Load(build.Param(name).Base(), build.GP64())}}
	if t.rows > 1 {
		m.stride = build.Load(build.Param(name+"Stride"), build.GP64())
		build.IMUL3Q(operand.Imm(uint64(t.elementBytes())), m.stride, m.stride)
	}
	for row := 3; row < t.rows; row += 3 {
		next := build.GP64()
		build.LEAQ(m.at(row-1, 0), next)
		build.ADDQ(m.stride, next)
		m.thirds = append(m.thirds, next)
	}
	return m
}

func (m matrix) at(row, offset int) operand.Mem {
	place := operand.Mem{Base: m.thirds[row/3], Disp: offset}
	if row%3 != 0 {
		place = place.Idx(m.stride, uint8(row%3))
	}
	return place
}

func (m matrix) advance(bytes int) {
	for _, pointer := range m.thirds {
		build.ADDQ(operand.Imm(uint64(bytes)), pointer)
	}
}

func mustResolve(parameter string) operand.Mem {
	basic, err := build.Param(parameter).Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}
