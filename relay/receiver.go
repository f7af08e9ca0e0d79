package relay

import (
	"slices"
	"sync"

	"github.com/farspan-hpc/farspan/relay/codec"
)

// maxEncoded is the most that a record's data may take on a lane. The codec may
// spend a few bytes to get a block into its history.
const maxEncoded = MaxData + 1<<10

// A receiver turns pieces, in any order and with repeats, into each flow's records in order.
type receiver struct {
	channelsMu sync.RWMutex // apart from mu, so that a handler may call handle
	channels   map[uint32]*inlet

	mu          sync.Mutex
	floor       uint64              // every piece below it has arrived
	above       map[uint64]struct{} // the later ones that have
	parked      map[flowKey][]parkedFragment
	parkedBytes int
	unblocked   []flowKey // scratch: parked flows that the current piece has advanced
}

// An inlet is the receiving end of a channel. The receiver's mu guards it.
type inlet struct {
	handler    Handler
	decoder    *codec.Decoder
	unfinished map[uint64]*buffer // by flow: the fragments of a record so far
}

type flowKey struct {
	channel uint32
	flow    uint64
}

// A parkedFragment waits for an earlier one of its flow.
type parkedFragment struct {
	fragment
	piece  uint64
	memory *buffer
}

func newReceiver() *receiver {
	return &receiver{
		channels: map[uint32]*inlet{},
		floor:    1,
		above:    map[uint64]struct{}{},
		parked:   map[flowKey][]parkedFragment{},
	}
}

func (r *receiver) handle(channel uint32, h Handler) {
	r.channelsMu.Lock()
	defer r.channelsMu.Unlock()
	if h == nil {
		delete(r.channels, channel)
		return
	}
	r.channels[channel] = &inlet{handler: h, unfinished: map[uint64]*buffer{}}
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

// due reports whether the piece before f in its flow has arrived.
func (r *receiver) due(piece uint64, f *fragment) bool { return f.after == 0 || r.has(piece-f.after) }

func (r *receiver) takeFragment(piece uint64, f *fragment) error {
	if f.after >= piece {
		return malformed("piece %d follows one before the first", piece)
	}
	key := flowKey{f.channel, f.flow}
	waiting := r.parked[key]
	place := len(waiting)
	for place > 0 && waiting[place-1].piece > piece {
		place--
	}
	if place == 0 && r.due(piece, f) {
		if len(waiting) > 0 {
			r.unblocked = append(r.unblocked, key)
		}
		return r.deliver(f)
	}

	p := parkedFragment{fragment: *f, piece: piece, memory: newBuffer(len(f.header) + len(f.data))}
	p.memory.bytes = append(append(p.memory.bytes, f.header...), f.data...)
	p.header, p.data = p.memory.bytes[:len(f.header)], p.memory.bytes[len(f.header):]
	r.parked[key] = slices.Insert(waiting, place, p)
	if r.parkedBytes += p.size(); r.parkedBytes > maxSpanBytes {
		return malformed("over %d MiB out of order", maxSpanBytes>>20)
	}
	return nil
}

// size is the least that p took in its piece.
func (p *parkedFragment) size() int { return len(p.memory.bytes) + 4 }

// drain delivers the parked fragments of a flow that no longer wait for anything.
func (r *receiver) drain(key flowKey) error {
	waiting := r.parked[key]
	n := 0
	for ; n < len(waiting) && r.due(waiting[n].piece, &waiting[n].fragment); n++ {
		p := &waiting[n]
		if err := r.deliver(&p.fragment); err != nil {
			return err // and the link ends, so what is left does not matter
		}
		r.parkedBytes -= p.size()
		p.memory.release()
	}
	if n == len(waiting) {
		delete(r.parked, key)
	} else {
		r.parked[key] = slices.Delete(waiting, 0, n)
	}
	return nil
}

// deliver takes the next fragment of a flow, and hands over the record that it completes.
func (r *receiver) deliver(f *fragment) error {
	r.channelsMu.RLock()
	in := r.channels[f.channel]
	r.channelsMu.RUnlock()
	if in == nil {
		return nil
	}

	data := f.data
	if whole := in.unfinished[f.flow]; whole != nil || f.more {
		if whole == nil {
			whole = newBuffer(len(data))
		}
		if len(whole.bytes)+len(data) > maxEncoded {
			return malformed("a record of over %d bytes", MaxData)
		}
		whole = whole.append(data)
		if f.more {
			in.unfinished[f.flow] = whole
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
