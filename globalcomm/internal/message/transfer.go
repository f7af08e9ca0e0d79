// Package message holds what the in-site and wide-area transports share:
// transfers, MPI's matching rules, and recycled memory.
package message

import "fmt"

// Any stands for every source or every tag in the Key of a receive.
const Any = -1

// A Key is what matching looks at. Ranks here are always the job's global ranks.
type Key struct {
	Context     uint64
	Source, Tag int32
}

// CollectiveTagBits bounds the tags of collectives, so that every native MPI can carry them.
const CollectiveTagBits = 28

// Collective reports whether k belongs to a collective. A communicator has two
// contexts: an even one for its user's messages, and the next for its collectives.
func (k Key) Collective() bool { return k.Context&1 == 1 }

// Accepts reports whether a receive for k matches a message with the key m.
func (k Key) Accepts(m Key) bool {
	return k.Context == m.Context &&
		(k.Source == m.Source || k.Source == Any) &&
		(k.Tag == m.Tag || k.Tag == Any)
}

// An Envelope describes a message.
type Envelope struct {
	Key
	Size int
	// Stamp sums up the call that sent a collective's message, so that the
	// receiver can tell if its own call differs. It plays no part in matching.
	Stamp uint32
}

// A Mode says when a send may finish.
type Mode uint8

// The modes of sending.
const (
	Standard    Mode = iota // as soon as the data is safe elsewhere
	Frugal                  // the same, but the receive is due: large data is not worth an extra copy
	Synchronous             // only once a receive has matched it
)

// An Owner is told, from any goroutine and only once, that its transfer has finished.
// The transport may hold its own locks meanwhile, and never touches the transfer afterwards.
type Owner interface{ Finished() }

// A Transfer is one send or receive in the hands of a transport.
type Transfer struct {
	// Envelope is the message to send, or the pattern to receive. When a
	// receive finishes it describes the message, which may be longer than Data.
	Envelope
	Data  []byte
	Owner Owner

	// For sends.
	To   int32
	Mode Mode
	Elem uint8  // bytes in an element, or 0 if unknown
	Hint uint32 // equal for messages that are likely to resemble each other

	// Recalled is set, before it finishes, on a send that was taken back unreceived.
	Recalled bool

	// For receives: their places among those posted within the site and across
	// the wide area. A Contested receive is posted in both.
	Near, Far Entry[*Transfer]
	Contested bool
}

// Received finishes a receive whose Data now holds as much of the message as fits.
func (t *Transfer) Received(e Envelope) {
	t.Envelope = e
	t.Owner.Finished()
}

// Mix folds v into the hash h. It is the same on every machine.
func Mix(h uint32, v uint64) uint32 {
	z := (v + uint64(h)<<32 + 1) * 0x9e3779b97f4a7c15
	z = (z ^ z>>32) * 0xbf58476d1ce4e5b9
	return uint32(z >> 32)
}

// Unreceived is the error for a message whose sender waits for a rank that has returned.
func Unreceived(e Envelope, receiver int32) error {
	what := fmt.Sprintf("a message with tag %d", e.Tag)
	if e.Collective() {
		what = "its part of a collective"
	}
	return fmt.Errorf("rank %d returned without receiving %s (%d bytes) from rank %d", receiver, what, e.Size, e.Source)
}
