package insite

import "github.com/farspan-hpc/farspan/globalcomm/internal/message"

// Memory is the Transport between goroutines of one process. Whichever of the
// sender and the receiver comes second copies the data.
type Memory struct {
	first int32
	ranks []neighbour
}

// NewMemory returns a transport for count ranks, from the global rank first on.
func NewMemory(first, count int) *Memory {
	return &Memory{first: int32(first), ranks: make([]neighbour, count)}
}

// Attach implements Transport.
func (m *Memory) Attach(rank int32) (Endpoint, Bell) {
	n := &m.ranks[rank-m.first]
	n.site = m
	return n, &n.bell
}

// NewBlock implements Transport.
func (m *Memory) NewBlock(size int) *message.Block { return message.NewBlock(size) }

// Networked implements Transport.
func (m *Memory) Networked() bool { return false }

// Stop implements Transport.
func (m *Memory) Stop() {
	for i := range m.ranks {
		m.ranks[i].stop()
	}
}

// A neighbour is the Endpoint of a Memory.
type neighbour struct {
	mailbox
	site *Memory
}

func (n *neighbour) Send(t *message.Transfer) error { return n.site.ranks[t.To-n.site.first].accept(t) }
