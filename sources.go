// Package farspan holds the sources that the command builds at a site.
package farspan

import "embed"

// Sources are the packages of the MPI layer's core, which import nothing but each other and the standard library.
//
//go:embed globalcomm/internal globalcomm/mpi internal/lobby internal/wire
var Sources embed.FS
