//go:build !purego

package gemm

import "golang.org/x/sys/cpu"

//go:generate go run -C generate . -pkg gemm -out ../tiles_amd64.s -stubs ../tiles_amd64.go

func vectorKernels[T Float]() []kernel[T] {
	var single []kernel[float32]
	var double []kernel[float64]
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ {
		single = append(single, kernel[float32]{"avx512", 64, []tile[float32]{
			{6, tile6AVX512Float32}, {4, tile4AVX512Float32}, {2, tile2AVX512Float32}, {1, tile1AVX512Float32},
		}, packAVX512Float32})
		double = append(double, kernel[float64]{"avx512", 32, []tile[float64]{
			{6, tile6AVX512Float64}, {4, tile4AVX512Float64}, {2, tile2AVX512Float64}, {1, tile1AVX512Float64},
		}, packAVX512Float64})
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		single = append(single, kernel[float32]{"avx2", 16, []tile[float32]{
			{6, tile6AVX2Float32}, {4, tile4AVX2Float32}, {2, tile2AVX2Float32}, {1, tile1AVX2Float32},
		}, packAVX2Float32})
		double = append(double, kernel[float64]{"avx2", 8, []tile[float64]{
			{6, tile6AVX2Float64}, {4, tile4AVX2Float64}, {2, tile2AVX2Float64}, {1, tile1AVX2Float64},
		}, packAVX2Float64})
	}
	if wanted, ok := any(single).([]kernel[T]); ok {
		return wanted
	}
	return any(double).([]kernel[T])
}
