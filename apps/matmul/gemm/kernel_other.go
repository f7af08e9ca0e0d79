package gemm

func vectorKernels[T Float]() []kernel[T] { return nil }
