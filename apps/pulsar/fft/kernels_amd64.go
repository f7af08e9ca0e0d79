//go:build !purego

package fft

import "golang.org/x/sys/cpu"

//go:generate go run -C generate . -out ../vector_amd64.s

var avx2 = kernels{
	"avx2", [3]pass{
		{forward4AVX2, inverse4AVX2, detect4AVX2},
		{forward8AVX2, inverse8AVX2, detect8AVX2},
		{forward16AVX2, inverse16AVX2, detect16AVX2},
	},
	forwardTilesAVX2, inverseTilesAVX2, multiplyAVX2, untangleAVX2, decodeAVX2, addBinsAVX2,
}

var avx512 = kernels{
	"avx512", [3]pass{
		{forward4AVX512, inverse4AVX512, detect4AVX512},
		{forward8AVX512, inverse8AVX512, detect8AVX512},
		{forward16AVX512, inverse16AVX512, detect16AVX512},
	},
	forwardTilesAVX512, inverseTilesAVX512, multiplyAVX2, untangleAVX2, decodeAVX2, addBinsAVX2,
}

func vectorKernels() []*kernels {
	switch {
	case !cpu.X86.HasAVX2 || !cpu.X86.HasFMA:
		return nil
	case cpu.X86.HasAVX512F:
		return []*kernels{&avx512, &avx2}
	}
	return []*kernels{&avx2}
}

// decodeAVX2 leaves to the portable kernel what would take gathers, which are no faster.
func decodeAVX2(x []row, data []byte, s *Samples) {
	reShift, imShift := uint32(24-8*s.Real), uint32(24-8*s.Imag)
	switch l := s.Levels; {
	case l.linear && s.Stride == 2:
		decode2AVX2(x, data, reShift, imShift, uint32(l.flip)*0x01010101, l.offset)
	case l.linear && s.Stride == 4:
		decode4AVX2(x, data, reShift, imShift, uint32(l.flip)*0x01010101, l.offset)
	default:
		decode(x, data, s)
	}
}

func addBinsAVX2(bins, power []float32, width int, scale float32) {
	switch width {
	case 1:
		bins1AVX2(bins, power, width, scale)
	case 2:
		bins2AVX2(bins, power, width, scale)
	case 4:
		bins4AVX2(bins, power, width, scale)
	default:
		binsAVX2(bins, power, width, scale)
	}
}
