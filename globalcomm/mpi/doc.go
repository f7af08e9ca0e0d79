// Package mpi puts the communicator under MPI programs. Programs do not import it:
// farspan run preloads a layer of C (package preload), which loads this package as a
// shared library (libcore) once the site's own MPI has started. docs/mpi.md is the manual.
//
// # Handles
//
// A communicator within one site is the native MPI's, and this package never sees it.
// One that spans sites is a native communicator of its ranks at this site, which keeps its
// attributes, name and error handler and carries its messages within the site, and beside
// that a core communicator. A group, request or message that involves another site is a
// token: a native object that stands for nothing, so that conversions to Fortran still work.
//
// # Calls
//
// [Functions] is the one table of what is implemented here. The layer is generated from it and
// from the site's mpi.h. It keeps whatever stays within the site, and refuses any
// function that the table lacks when it is given a communicator or group that spans sites.
//
// Each method named in the table takes its MPI function's arguments, in order. It reports an
// error by way of reject or raise, which unwind to [Layer.Call].
//
// The native MPI is entered only on the program's own threads. No lock is held across a call
// that can run the program's callbacks, but for a reduction's operation, which may not communicate.
package mpi
