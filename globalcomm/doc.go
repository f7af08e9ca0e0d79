// Package globalcomm is message passing for one parallel job that spans several
// sites. It keeps MPI's words and rules, and lets a slice supply count and type.
//
// [Main] runs a function once for each of this site's ranks. Under farspan run
// they join the ranks of the other sites; started by itself, a program runs alone.
// A site's ranks are goroutines, or one in each process that srun or mpirun starts.
// Ranks in the world follow the order of the job's sites.
//
// # Promises
//
// Messages from one rank to another on one communicator do not overtake each
// other: a receive gets the oldest that it matches, and a message goes to the
// oldest receive that matches it. Nothing is promised between different senders.
//
// Sends are eager. Up to a bound, a message travels before its receive is posted.
// Beyond it the sender waits for the match, but the message keeps its place, and a
// flooded rank can still receive a later one first.
//
// Traffic within a site never touches the gateway. A collective waits for one
// crossing of the wide area, and no byte crosses a link twice. Only a large broadcast or
// allreduce may go through a third site, if the links' figures say that it is faster.
//
// A reduction gives the same bits on every rank, and on every run with the same
// ranks at each site. A non-commutative operation combines consecutive ranks only.
//
// A failure anywhere ends every blocked call everywhere, with an [AbortError].
//
// # Buffers
//
// An element is any type without pointers: numbers, booleans, and arrays and
// structs of them. It travels as it lies in memory. A blocking call never touches
// its buffers after it returns, even with an error. A [Request] owns its buffers
// until it has finished or the job has failed. In [Sendrecv] and in every
// collective, the buffers to send and to receive may overlap.
//
// # Progress and goroutines
//
// Sends and receives move in the background, with one exception: a message from
// another site is given to a receive from [AnySource] when the rank next waits,
// tests or probes. Collectives advance at those times too, all of a rank's at once.
//
// Any number of goroutines may act for one rank, as with MPI_THREAD_MULTIPLE. All
// ranks must start a communicator's collectives in the same order, so goroutines
// that run collectives independently need a communicator each.
//
// # Contexts
//
// A blocking call whose context has already ended starts nothing. If it ends later:
//
//   - Waiting and probing stop. A request goes on, and can be waited for again.
//   - [Recv] withdraws its receive. If a message has matched it, Recv delivers that instead.
//   - A blocked send or collective cannot be taken back from the other ranks, so
//     it ends the job. For a time limit, start a request and wait for that.
package globalcomm
