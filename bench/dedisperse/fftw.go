//go:build fftw

package main

// #cgo CFLAGS: -O3 -march=native -ffast-math
// #cgo LDFLAGS: -lfftw3f
// #include <fftw3.h>
// #include "loop.h"
// static const char *version(void) { return fftwf_version; }
import "C"

import (
	"math"
	"math/cmplx"
	"unsafe"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

func fftwVersion() string { return C.GoString(C.version()) }

// A loop does an Engine's work on FFTW.
type loop struct{ c *C.loop }

func newLoop(p dedisperse.Plan, filters []complex64, inPlace bool) loop {
	flag := map[bool]C.int{true: 1}
	shape := C.shape{
		size: C.int(p.BlockSize), real: flag[p.Format.Real], trials: C.int(p.Trials.Count),
		guard: C.int(p.Guard), width: C.int(p.BinSamples), bins: C.int(p.BlockBins),
	}
	return loop{C.new_loop(shape, (*C.float)(unsafe.Pointer(&filters[0])), flag[inPlace])}
}

func (l loop) process(dst []float32, raw []byte, blocks int) {
	C.run_loop(l.c, (*C.float)(&dst[0]), (*C.int8_t)(unsafe.Pointer(&raw[0])), C.int(blocks))
}

func (l loop) free() { C.free_loop(l.c) }

// filters returns each trial's response in FFTW's order, for the upper sideband. It shares no code with the Engine's.
func filters(p dedisperse.Plan) []complex64 {
	f, n := p.Format, float64(p.BlockSize)
	gain := 1 / (n * math.Sqrt(float64(f.SampleValues())))
	var h []complex64
	for trial := range p.Trials.Count {
		for bin := range p.BlockSize {
			above := float64(bin) / n // the bottom, in bandwidths
			if !f.Real {
				above = math.Mod(above+0.5, 1)
			}
			sky := f.Bottom() + above*f.Bandwidth
			turns := 1e6 * recording.DispersionConstant * p.Trials.DM(trial) * math.Pow(sky/f.Top()-1, 2) / sky
			h = append(h, complex64(cmplx.Rect(gain, -2*math.Pi*math.Mod(turns, 1))))
		}
	}
	return h
}
