package mpi

import (
	"reflect"

	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// Every argument of an MPI function fits a word, so binding a method takes only a conversion for each.

func bind1[R any, A ~int](f func(R, A)) binding[R] {
	return binding[R]{reflect.TypeOf(f), func(r R, a *native.Args) {
		f(r, A(a[0]))
	}}
}

func bind2[R any, A, B ~int](f func(R, A, B)) binding[R] {
	return binding[R]{reflect.TypeOf(f), func(r R, a *native.Args) {
		f(r, A(a[0]), B(a[1]))
	}}
}

func bind3[R any, A, B, C ~int](f func(R, A, B, C)) binding[R] {
	return binding[R]{reflect.TypeOf(f), func(r R, a *native.Args) {
		f(r, A(a[0]), B(a[1]), C(a[2]))
	}}
}

func bind4[R any, A, B, C, D ~int](f func(R, A, B, C, D)) binding[R] {
	return binding[R]{reflect.TypeOf(f), func(r R, a *native.Args) {
		f(r, A(a[0]), B(a[1]), C(a[2]), D(a[3]))
	}}
}

func bind5[R any, A, B, C, D, E ~int](f func(R, A, B, C, D, E)) binding[R] {
	return binding[R]{reflect.TypeOf(f), func(r R, a *native.Args) {
		f(r, A(a[0]), B(a[1]), C(a[2]), D(a[3]), E(a[4]))
	}}
}

func bind6[R any, A, B, C, D, E, F ~int](f func(R, A, B, C, D, E, F)) binding[R] {
	return binding[R]{reflect.TypeOf(f), func(r R, a *native.Args) {
		f(r, A(a[0]), B(a[1]), C(a[2]), D(a[3]), E(a[4]), F(a[5]))
	}}
}

func bind7[R any, A, B, C, D, E, F, G ~int](f func(R, A, B, C, D, E, F, G)) binding[R] {
	return binding[R]{reflect.TypeOf(f), func(r R, a *native.Args) {
		f(r, A(a[0]), B(a[1]), C(a[2]), D(a[3]), E(a[4]), F(a[5]), G(a[6]))
	}}
}

func bind8[R any, A, B, C, D, E, F, G, H ~int](f func(R, A, B, C, D, E, F, G, H)) binding[R] {
	return binding[R]{reflect.TypeOf(f), func(r R, a *native.Args) {
		f(r, A(a[0]), B(a[1]), C(a[2]), D(a[3]), E(a[4]), F(a[5]), G(a[6]), H(a[7]))
	}}
}

func bind9[R any, A, B, C, D, E, F, G, H, I ~int](f func(R, A, B, C, D, E, F, G, H, I)) binding[R] {
	return binding[R]{reflect.TypeOf(f), func(r R, a *native.Args) {
		f(r, A(a[0]), B(a[1]), C(a[2]), D(a[3]), E(a[4]), F(a[5]), G(a[6]), H(a[7]), I(a[8]))
	}}
}

func bind11[R any, A, B, C, D, E, F, G, H, I, J, K ~int](f func(R, A, B, C, D, E, F, G, H, I, J, K)) binding[R] {
	return binding[R]{reflect.TypeOf(f), func(r R, a *native.Args) {
		f(r, A(a[0]), B(a[1]), C(a[2]), D(a[3]), E(a[4]), F(a[5]), G(a[6]), H(a[7]), I(a[8]), J(a[9]), K(a[10]))
	}}
}
