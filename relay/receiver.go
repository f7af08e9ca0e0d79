package relay

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/farspan-hpc/farspan/relay/codec"
)

const (
	// maxEncoded is the most that a record's data may take on a lane.
	maxEncoded = MaxData + codec.MaxOverhead
	// maxHeld bounds the memory for what cannot be delivered yet. Only a sender that
	// ignores maxSpanBytes can reach it.
	maxHeld = 8 * maxSpanBytes
	// heldOverhead stands for the bookkeeping of one held buffer.
	heldOverhead = 128
)

// A receiver turns pieces, in any order and with repeats, into each flow's records in order.
type receiver struct {
	channelsMu sync.Mutex // apart from mu, so that a handler may call handle
	channels   map[uint32]*inlet

	mu          sync.Mutex
	recent      *inlet              // of the last fragment
	floor       uint64              // every piece below it has arrived
	above       map[uint64]struct{} // the later ones that have
	parked      map[flowKey][]parkedRun
	parkedBytes int
	unblocked   []flowKey // scratch: parked flows that the current piece has advanced
}

// An inlet is the receiving end of a channel. The receiver's mu guards it.
type inlet struct {
	channel    uint32
	replaced   atomic.Bool
	handler    Handler
	decoder    *codec.Decoder
	unfinished map[uint64]*buffer // by flow: the fragments of a record so far
	heldBytes  int                // by those
}

type flowKey struct {
	channel uint32
	flow    uint64
}

// A parkedRun is one piece's fragments of a flow, waiting for an earlier piece.
type parkedRun struct {
	piece, after uint64
	fragments    *buffer
}

func (p *parkedRun) memory() int { return cap(p.fragments.bytes) + heldOverhead }

func newReceiver() *receiver {
	return &receiver{
		channels: map[uint32]*inlet{},
		floor:    1,
		above:    map[uint64]struct{}{},
		parked:   map[flowKey][]parkedRun{},
	}
}

func (r *receiver) handle(channel uint32, h Handler) {
	r.channelsMu.Lock()
	defer r.channelsMu.Unlock()
	if old := r.channels[channel]; old != nil {
		old.replaced.Store(true)
	}
	if h == nil {
		delete(r.channels, channel)
		return
	}
	r.channels[channel] = &inlet{channel: channel, handler: h, unfinished: map[uint64]*buffer{}}
}

// take delivers what it can of a piece and parks the rest.
// It returns the piece's number and the new floor.
func (r *receiver) take(body []byte) (number, floor uint64, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := cursor{rest: body}
	number = c.uint()
	switch {
	case c.bad || number >= r.floor+maxSpanPieces:
		return 0, 0, malformed("piece %d when %d is due", number, r.floor)
	case r.has(number):
		return number, r.floor, nil
	}

	r.unblocked = r.unblocked[:0]
	var coder fragmentCoder
	var f fragment
	for len(c.rest) > 0 {
		if err := coder.read(&c, &f); err != nil {
			return 0, 0, err
		}
		if err := r.takeFragment(number, &f); err != nil {
			return 0, 0, err
		}
	}
	// Only now may later pieces count on this one: it can hold several fragments of a flow.
	r.mark(number)
	for _, key := range r.unblocked {
		if err := r.drain(key); err != nil {
			return 0, 0, err
		}
	}
	return number, r.floor, nil
}

func (r *receiver) has(piece uint64) bool {
	if piece < r.floor {
		return true
	}
	_, ok := r.above[piece]
	return ok
}

func (r *receiver) mark(piece uint64) {
	if piece != r.floor {
		r.above[piece] = struct{}{}
		return
	}
	for r.floor++; r.has(r.floor); r.floor++ {
		delete(r.above, r.floor)
	}
}

// due reports whether what a piece's fragment follows has arrived.
func (r *receiver) due(piece, after uint64) bool { return after == 0 || r.has(piece-after) }

func (r *receiver) takeFragment(piece uint64, f *fragment) error {
	if f.after >= piece {
		return malformed("piece %d follows one before the first", piece)
	}
	key := flowKey{f.channel, f.flow}
	waiting := r.parked[key]
	place, found := slices.BinarySearchFunc(waiting, piece, func(p parkedRun, piece uint64) int { return cmp.Compare(p.piece, piece) })
	if place == 0 && !found && r.due(piece, f.after) {
		if n := len(r.unblocked); len(waiting) > 0 && (n == 0 || r.unblocked[n-1] != key) {
			r.unblocked = append(r.unblocked, key)
		}
		return r.deliver(f)
	}

	size := maxFragmentOverhead + len(f.header) + len(f.data)
	if found {
		r.parkedBytes -= waiting[place].memory()
	} else {
		waiting = slices.Insert(waiting, place, parkedRun{piece, f.after, newBuffer(size)})
		r.parked[key] = waiting
	}
	run := &waiting[place]
	run.fragments = run.fragments.grow(size) // never past the pools: a fragment is no longer here than in its piece
	run.fragments.bytes = (&fragmentCoder{f.channel, f.flow}).append(run.fragments.bytes, f)
	if r.parkedBytes += run.memory(); r.parkedBytes > maxHeld {
		return malformed("over %d MiB out of order", maxHeld>>20)
	}
	return nil
}

// drain delivers the parked fragments of a flow that no longer wait for anything.
func (r *receiver) drain(key flowKey) error {
	waiting := r.parked[key]
	for ; len(waiting) > 0 && r.due(waiting[0].piece, waiting[0].after); waiting = waiting[1:] {
		coder := fragmentCoder(key)
		var f fragment
		for c := (cursor{rest: waiting[0].fragments.bytes}); len(c.rest) > 0; {
			_ = coder.read(&c, &f) // we wrote it
			if err := r.deliver(&f); err != nil {
				return err // and the link ends, so what is left does not matter
			}
		}
		r.parkedBytes -= waiting[0].memory()
		waiting[0].fragments.release()
		waiting[0].fragments = nil
	}
	if len(waiting) == 0 {
		delete(r.parked, key)
	} else {
		r.parked[key] = waiting
	}
	return nil
}

// deliver takes the next fragment of a flow, and hands over the record that it completes.
func (r *receiver) deliver(f *fragment) error {
	in := r.recent
	if in == nil || in.channel != f.channel || in.replaced.Load() {
		r.channelsMu.Lock()
		in = r.channels[f.channel]
		r.channelsMu.Unlock()
		r.recent = in
	}
	if in == nil {
		return nil
	}

	data := f.data
	if whole := in.unfinished[f.flow]; whole != nil || f.more {
		if whole == nil {
			whole = newBuffer(len(data))
		} else {
			in.heldBytes -= cap(whole.bytes) + heldOverhead
		}
		if len(whole.bytes)+len(data) > maxEncoded {
			return malformed("a record of over %d bytes", MaxData)
		}
		if f.more && len(whole.bytes) >= MaxData/8 {
			whole = whole.grow(MaxData - len(whole.bytes)) // it will probably be full
		}
		whole = whole.append(data)
		if f.more {
			in.unfinished[f.flow] = whole
			if in.heldBytes += cap(whole.bytes) + heldOverhead; in.heldBytes > maxHeld {
				return malformed("over %d MiB in unfinished records", maxHeld>>20)
			}
			return nil
		}
		delete(in.unfinished, f.flow)
		defer whole.release()
		data = whole.bytes
	}

	if f.encoded {
		if in.decoder == nil {
			in.decoder = codec.NewDecoder()
		}
		var err error
		if data, err = in.decoder.Decode(f.flow, data); err != nil {
			return malformed("%v", err)
		}
	}
	in.handler(f.flow, f.header, data)
	return nil
}
