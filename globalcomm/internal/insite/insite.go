// Package insite carries messages between the ranks of one site.
package insite

import "github.com/farspan-hpc/farspan/globalcomm/internal/message"

// A Transport joins the ranks of one process to the rest of their site.
type Transport interface {
	// Attach returns the endpoint and the bell of a rank. Every rank is attached before any endpoint is used.
	Attach(rank int32) (Endpoint, Bell)
	// NewBlock returns memory that the endpoints can send from and receive into.
	NewBlock(size int) *message.Block
	// Networked reports whether each rank has one link for all its messages, which
	// collectives should then load evenly. It is the same throughout the site.
	Networked() bool
	// Stop may be called from any goroutine. Once it has returned, no
	// transfer's data is touched except from within a call of its own endpoint.
	Stop()
}

// A Bell wakes a rank's waiting callers. Any goroutine may use it.
type Bell interface {
	Ring()
	// Rings returns a number that changes with every ring.
	Rings() uint64
	// Sleep returns when Rings differs from heard, when cancelled is closed, or when the
	// endpoint is due to be polled. naps is how often in a row the caller has slept without a ring.
	Sleep(heard uint64, naps int, cancelled <-chan struct{})
}

// An Endpoint is one rank's end of a Transport. It matches its own messages, by
// MPI's rules. Only the rank's own callers enter it, one at a time, so it can be
// a library that must not be entered from other threads. No method blocks.
type Endpoint interface {
	// Send starts a send. After an error, which ends the job, t never finishes.
	Send(t *message.Transfer) error
	Recv(t *message.Transfer)
	// Cancel withdraws a receive, unless a message has matched it.
	// A withdrawn receive does not finish.
	Cancel(t *message.Transfer) bool
	// Probe returns the message that a receive for pattern would get now.
	Probe(pattern message.Key) (message.Envelope, bool)
	// Poll advances the transfers that do not advance by themselves.
	Poll()
	// Retire says that the rank will post no more receives. A sender that waits
	// for one is an error, [message.Unreceived]: here, or in its later Send.
	Retire() error
}
