package mpi

import (
	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/internal/meter"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// A claim is what a message's token stands for.
type claim struct {
	*core.Claim
	comm *comm
	send native.Request // of the token
}

// looker returns a function that probes once. If message is not 0, it claims what it finds.
// nativeWork says that the message may come from within the site.
func (l *Layer) looker(from source, tag int, handle native.Comm, message messages, status native.Status) (nativeWork bool, look func() bool, awaits func() meter.Cause) {
	lookNear := func(from int) bool {
		found, err := handle.Iprobe(from, tag, message, status)
		raise(err)
		return found
	}
	c := l.lookup(handle)
	if !c.far(int(from)) {
		return true, func() bool { return lookNear(int(from)) }, onSite
	}
	peer, coreTag := l.pattern(c, from, tag)
	matched := peer
	return peer == core.AnySource, func() bool {
		s, found := c.core.Peek(peer, coreTag)
		if found {
			matched = s.Source
		}
		if found && message != 0 {
			if sender := c.receipt(s).Source; !c.far(sender) {
				return lookNear(sender)
			}
			var m *core.Claim
			if m, found = c.core.Claim(s.Source, coreTag); found { // unless another thread was faster
				s = m.Status
				message.Set(l.newMessage(m, c))
			}
		}
		if found {
			status.Set(c.receipt(s))
		}
		return found
	}, func() meter.Cause { return c.core.Awaits(matched) }
}

func (l *Layer) probe(from source, tag int, handle native.Comm, status native.Status) {
	l.await(l.looker(from, tag, handle, 0, status))
}

func (l *Layer) mprobe(from source, tag int, handle native.Comm, message messages, status native.Status) {
	l.await(l.looker(from, tag, handle, message, status))
}

func (l *Layer) iprobe(from source, tag int, handle native.Comm, found ints, status native.Status) {
	l.improbe(from, tag, handle, found, 0, status)
}

func (l *Layer) improbe(from source, tag int, handle native.Comm, found ints, message messages, status native.Status) {
	_, look, awaits := l.looker(from, tag, handle, message, status)
	found.SetFlag(l.attempt(look, awaits))
}

func (l *Layer) newMessage(m *core.Claim, c *comm) native.Message {
	token, send := l.self.EmptyMessage(l.selfTag())
	l.mu.Lock()
	defer l.mu.Unlock()
	l.claims[token] = claim{m, c, send}
	mpi.Messages.Set(int(token), mpi.Token)
	return token
}

func (t *task) mrecv(at address, n int, typ native.Datatype, message messages) {
	b, token := t.output(t.part(at, n, typ)), message.Get()
	t.mu.Lock()
	c := t.claims[token]
	delete(t.claims, token)
	mpi.Messages.Set(int(token), 0)
	t.mu.Unlock()
	token.Discard(c.send)
	message.Set(mpi.MessageNull)
	t.comm, t.receives = c.comm, true
	t.launch = func() operation { return t.core(c.Irecv(b.in(1))) }
}
