// Command generate writes package dedisperse's vector kernel. It is a module of its own, so that farspan does not depend on avo.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	lineBytes   = 64
	vectorBytes = 32
	vectors     = 8 // of sums, which stay in registers while every row is added
)

func main() {
	build.ConstraintExpr("amd64,!purego")
	build.TEXT("addRowsAVX2", build.NOSPLIT, "func(sums *[64]float32, values []float32, starts []int32)")
	build.Doc("addRowsAVX2 is addRowsGo, for starts that are not empty. It checks no bounds.")
	build.Pragma("noescape")
	sums := build.Load(build.Param("sums"), build.GP64())
	values := build.Load(build.Param("values").Base(), build.GP64())
	starts := build.Load(build.Param("starts").Base(), build.GP64())
	rows := build.Load(build.Param("starts").Len(), build.GP64())
	row, run := build.GP64(), build.GP64()

	// The sums come from memory, and have arrived by the time that they are needed.
	for offset := 0; offset < vectors*vectorBytes; offset += lineBytes {
		build.PREFETCHT0(operand.Mem{Base: sums, Disp: offset})
	}
	var held [vectors]reg.VecVirtual
	for i := range held {
		held[i] = build.YMM()
		build.VXORPS(held[i], held[i], held[i])
	}
	build.XORQ(row, row)

	build.Label("row")
	build.MOVLQSX(operand.Mem{Base: starts}.Idx(row, 4), run)
	build.LEAQ(operand.Mem{Base: values}.Idx(run, 4), run)
	for i, sum := range held {
		build.VADDPS(operand.Mem{Base: run, Disp: i * vectorBytes}, sum, sum)
	}
	build.INCQ(row)
	build.CMPQ(row, rows)
	build.JL(operand.LabelRef("row"))

	for i, sum := range held {
		build.VADDPS(operand.Mem{Base: sums, Disp: i * vectorBytes}, sum, sum)
		build.VMOVUPS(sum, operand.Mem{Base: sums, Disp: i * vectorBytes})
	}
	build.VZEROUPPER()
	build.RET()
	build.Generate()
}
