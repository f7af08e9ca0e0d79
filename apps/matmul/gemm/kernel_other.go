//go:build !amd64 || purego

package gemm

func vectorKernels[T Float]() []kernel[T] { return nil }
