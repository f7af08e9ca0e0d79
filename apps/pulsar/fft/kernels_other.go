//go:build !amd64 || purego

package fft

func vectorKernels() []*kernels { return nil }
