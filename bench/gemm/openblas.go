//go:build openblas

package main

// #cgo LDFLAGS: -lopenblas
// #include <cblas.h>
import "C"

import "github.com/farspan-hpc/farspan/apps/matmul/gemm"

// startOpenBLAS keeps OpenBLAS to one thread, and describes its build and kernel.
func startOpenBLAS() string {
	C.openblas_set_num_threads(1)
	return C.GoString(C.openblas_get_config())
}

func sgemm(c, a, b gemm.Matrix[float32]) {
	C.cblas_sgemm(C.CblasRowMajor, C.CblasNoTrans, C.CblasNoTrans, C.blasint(c.Rows), C.blasint(c.Cols), C.blasint(a.Cols),
		1, (*C.float)(&a.Data[0]), C.blasint(a.Stride), (*C.float)(&b.Data[0]), C.blasint(b.Stride),
		0, (*C.float)(&c.Data[0]), C.blasint(c.Stride))
}

func dgemm(c, a, b gemm.Matrix[float64]) {
	C.cblas_dgemm(C.CblasRowMajor, C.CblasNoTrans, C.CblasNoTrans, C.blasint(c.Rows), C.blasint(c.Cols), C.blasint(a.Cols),
		1, (*C.double)(&a.Data[0]), C.blasint(a.Stride), (*C.double)(&b.Data[0]), C.blasint(b.Stride),
		0, (*C.double)(&c.Data[0]), C.blasint(c.Stride))
}
