package codec

import "testing"

// A slowLink carries stored blocks from a ledger to a Decoder, as late as ReorderWindow allows.
type slowLink struct {
	*testing.T
	ledger  ledger
	decoder Decoder
	late    []lateBlock
	wire    int
	block   []byte
}

type lateBlock struct {
	flow   uint64
	header header
	due    int
}

// send offers a block that counts for wire bytes on the link, and returns its series' depth.
func (l *slowLink) send(flow uint64, hint uint32, wire int, late bool) int {
	for len(l.late) > 0 && l.late[0].due < l.wire+wire {
		l.deliver(l.late[0].flow, l.late[0].header)
		l.late = l.late[1:]
	}
	const gap = 8 << 20
	l.ledger.clock += MaxBlock
	key, h := seriesKey{flow: flow, hint: hint, size: MaxBlock}, header{size: MaxBlock}
	if l.block == nil {
		l.block = make([]byte, MaxBlock)
	}
	if s := l.ledger.find(key); s != nil {
		l.ledger.extend(s, l.block, 8, &h)
	} else {
		l.ledger.open(key, gap, l.block, &h)
	}
	l.ledger.sent(wire)
	l.wire += wire
	if l.ledger.held > EncoderHistory {
		l.Fatalf("the encoder holds %d bytes", l.ledger.held)
	}
	if late {
		l.late = append(l.late, lateBlock{flow, h, l.wire + ReorderWindow})
	} else {
		l.deliver(flow, h)
	}
	return h.keep
}

func (l *slowLink) deliver(flow uint64, h header) {
	if _, err := l.decoder.Decode(flow, append(h.append(nil), l.block...)); err != nil {
		l.Fatal(err)
	}
}

// Each wave of flows wants all the space, and then falls silent. Every other
// wave is late, so the decoder hears of its drops long after their space was reused.
func TestSilentFlowsMakeWayWithinTheBounds(t *testing.T) {
	l := slowLink{T: t}
	// The first waves send so little that no epoch ends, and the third finds both bounds reached.
	for wave, wire := range []int{1, 1, 1, 1, 1, ReorderWindow / 128, MaxBlock} {
		depth := 0
		for i := range 1280 {
			depth = l.send(uint64(wave*8+i%8), uint32(i%64), wire, wave%2 == 1)
		}
		if served := wave < 2 || wave > 4; served && depth < 4 {
			t.Errorf("wave %d ends with a history of %d blocks", wave, depth)
		}
	}
}

func TestLatecomerGetsAShareOfBusyFlows(t *testing.T) {
	l := slowLink{T: t}
	depth := 0
	for step := range 16 {
		for hint := range uint32(80) {
			l.send(1, hint, MaxBlock, false)
			if step >= 8 && hint < 20 {
				depth = l.send(2, hint, MaxBlock, false)
			}
		}
	}
	if depth < 3 {
		t.Errorf("the latecomer has a history of %d blocks", depth)
	}
}

func TestOneOffBlocksLeaveRoom(t *testing.T) {
	p, data := newPair(), orbits(MaxBlock, 0)
	for hint := range uint32(160) {
		p.send(t, Block{Hint: hint, Elem: 8, Data: data}, 5e8)
	}
	if held := p.ledger.held; held == 0 || held > untriedLimit {
		t.Errorf("blocks that never recur hold %d bytes", held)
	}
}

// Particle codes change their message sizes at each neighbour-list rebuild.
func TestStaleSeriesAreDropped(t *testing.T) {
	p, data := newPair(), orbits(MaxBlock, 0)
	for i := range 200 {
		p.send(t, Block{Elem: 8, Data: data[:MaxBlock-i/10*8]}, 0)
	}
	if p.held > 20*MaxBlock {
		t.Errorf("the decoder holds %d bytes for one live series", p.held)
	}
}

func TestSizeClasses(t *testing.T) {
	lastClass, lastCapacity := 0, MinBlock
	for size := MinBlock; size <= MaxBlock; size++ {
		class, capacity := sizeClass(size)
		if capacity < size || capacity > size+size/4 || class >= len(spareBuffers) || (class == lastClass) != (capacity == lastCapacity) {
			t.Fatalf("size %d has class %d and capacity %d", size, class, capacity)
		}
		lastClass, lastCapacity = class, capacity
	}
}
