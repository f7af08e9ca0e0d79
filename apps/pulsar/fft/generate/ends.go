package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// The kernels at the two ends of a convolution: bytes come in, and binned power goes out.

const binsAtOnce = 8

// emitDecode writes decodeLinear for points of stride bytes. Each gets a lane, from which two shifts pick either byte.
func emitDecode(stride int) {
	s := avx2
	begin(fmt.Sprint("decode", stride, "AVX2"), "x []row, data []byte, reShift, imShift, flip uint32, offset float32")
	x, data := start("x"), start("data")
	spread := func(parameter string) operand.Op { return s.do(build.VBROADCASTSS, argument(parameter)) }
	reShift, imShift, flip, offset := spread("reShift"), spread("imShift"), spread("flip"), spread("offset")
	widen := map[int]instruction{2: build.VPMOVZXWD, 4: build.VMOVUPS}[stride]
	repeat(length("x"), 1, func() {
		for _, part := range s.parts() {
			points := s.do(build.VXORPS, flip, s.do(widen, data.Offset(part/floatBytes*stride)))
			level := func(shift operand.Op) operand.Op {
				signed := s.do(build.VPSRAD, operand.U8(24), s.do(build.VPSLLVD, shift, points))
				return s.add(s.do(build.VCVTDQ2PS, signed), offset)
			}
			store(number{level(reShift), level(imShift)}, x.Offset(part))
		}
		advance(x, rowBytes)
		advance(data, lanes*stride)
	})
}

// pairSums returns, in each quad, the sums of the two pairs of that quad of a, and then of b.
func pairSums(a, b operand.Op) operand.Op {
	return avx2.add(avx2.do(build.VSHUFPS, operand.U8(0b10_00_10_00), b, a), avx2.do(build.VSHUFPS, operand.U8(0b11_01_11_01), b, a))
}

// binLoop writes a twin of addBins around sums, which adds up the next binsAtOnce bins of power and moves past them.
func binLoop(name string, prepare func(power operand.Mem) (sums func() operand.Op)) {
	begin(name, "bins, power []float32, width int, scale float32")
	bins, scale := start("bins"), avx2.do(build.VBROADCASTSS, argument("scale"))
	sums := prepare(start("power"))
	repeat(length("bins"), binsAtOnce, func() {
		build.VMOVUPS(avx2.add(avx2.mul(sums(), scale), bins), bins)
		advance(bins, avx2.vectorBytes)
	})
}

// emitNarrowBins serves a width that divides a vector.
func emitNarrowBins(width int) {
	s := avx2
	var sum func(power operand.Mem, width int) operand.Op
	sum = func(power operand.Mem, width int) operand.Op {
		if width == 1 {
			return s.do(build.VMOVUPS, power)
		}
		pairs := pairSums(sum(power, width/2), sum(power.Offset(width/2*s.vectorBytes), width/2))
		return s.do(build.VPERMPD, operand.U8(0b11_01_10_00), pairs)
	}
	binLoop(fmt.Sprint("bins", width, "AVX2"), func(power operand.Mem) func() operand.Op {
		return func() operand.Op {
			defer advance(power, width*s.vectorBytes)
			return sum(power, width)
		}
	})
}

// emitBins serves any width. Each bin is summed into a vector of its own: first the 1 to 8
// values that whole vectors would leave over, under a mask, and then those whole vectors.
func emitBins() {
	s := avx2
	masks := build.GLOBL("masks", build.RODATA|build.NOPTR) // row i has its first i+1 lanes set
	for i := range 8 * 8 {
		build.DATA(i*floatBytes, operand.U32(map[bool]uint32{true: 1<<32 - 1}[i%8 <= i/8]))
	}
	binLoop("binsAVX2", func(power operand.Mem) func() operand.Op {
		width, last, maskRows := integer("width"), build.GP64(), operand.Mem{Base: build.GP64()}
		build.LEAQ(operand.Mem{Base: width, Disp: -1}, last)
		build.ANDQ(operand.U8(7), last) // the last lane under the mask
		build.LEAQ(masks, maskRows.Base)
		mask := s.do(build.VMOVUPS, maskRows.Idx(scaled(last, s.vectorBytes), 1))
		stride := scaled(width, floatBytes)
		return func() operand.Op {
			bin, sums := newStreams(power, stride, binsAtOnce), make([]operand.Op, binsAtOnce)
			for i := range sums {
				sums[i] = s.do(build.VANDPS, bin.at(i), mask)
			}
			end := build.GP64()
			build.LEAQ(bin.at(1), end)
			for _, pointer := range bin.fourths {
				build.LEAQ(pointer.Idx(last, floatBytes).Offset(floatBytes), pointer.Base)
			}
			build.JMP(operand.LabelRef("test"))
			build.Label("vector")
			for i, sum := range sums {
				build.VADDPS(bin.at(i), sum, sum)
			}
			bin.advance(s.vectorBytes)
			build.Label("test")
			build.CMPQ(power.Base, end)
			build.JB(operand.LabelRef("vector"))
			build.LEAQ(bin.at(binsAtOnce-1), power.Base)

			low := pairSums(pairSums(sums[0], sums[1]), pairSums(sums[2], sums[3]))
			high := pairSums(pairSums(sums[4], sums[5]), pairSums(sums[6], sums[7]))
			quads := func(choice uint8) operand.Op {
				v := s.vector()
				build.VPERM2F128(operand.U8(choice), high, low, v)
				return v
			}
			return s.add(quads(0x20), quads(0x31))
		}
	})
}
