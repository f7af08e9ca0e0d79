//go:build !amd64 || purego

package codec

func accelerate(k [numArithmetics]kernel) [numArithmetics]kernel { return k }
