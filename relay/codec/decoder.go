package codec

import (
	"errors"
	"fmt"
	"slices"
)

// A Decoder reverses one Encoder. It is not safe for concurrent use.
type Decoder struct {
	series map[uint64]*followed
	spare  []*followed
	held   int // bytes of history
	out    []byte
}

// followed is a series as the decoder knows it. A drop that overtakes all of
// its blocks makes one with no size yet.
type followed struct {
	history
	flow   uint64
	dropAt uint64 // forget it once this many blocks have joined; 0 until a drop arrives
}

// NewDecoder returns a Decoder with no history.
func NewDecoder() *Decoder { return &Decoder{} }

// Decode returns the block that was encoded for flow, valid until the next call.
// It distrusts its input, but holds no checksum: damage in transit is for the link to detect.
// After an error the two ends disagree about history, and the pair must be dropped.
func (d *Decoder) Decode(flow uint64, encoded []byte) ([]byte, error) {
	if err := d.decode(flow, encoded); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return d.out, nil
}

func (d *Decoder) decode(flow uint64, encoded []byte) error {
	if len(encoded) > MaxBlock+MaxOverhead {
		return fmt.Errorf("it has %d bytes, and the limit is %d", len(encoded), MaxBlock+MaxOverhead)
	}
	r := reader{rest: encoded}
	var h header
	if err := h.read(&r); err != nil {
		return err
	}
	for _, drop := range h.drops[:h.nDrops] {
		s, err := d.follow(drop.series)
		if err != nil {
			return err
		}
		s.dropAt = drop.blocks
		d.forgetIfDue(drop.series, s)
	}
	d.out = slices.Grow(d.out[:0], h.size)[:h.size]
	if h.series == 0 {
		return d.readBody(h.method, &r, &history{})
	}

	s, err := d.follow(h.series)
	if err != nil {
		return err
	}
	if s.joined == 0 {
		s.flow, s.size = flow, h.size
	}
	if s.flow != flow || s.size != h.size || h.keep > s.depth()+1 {
		return fmt.Errorf("it does not continue series %d", h.series)
	}
	if err := d.readBody(h.method, &r, &s.history); err != nil {
		return err
	}
	if err := d.hold(s.footprint(h.keep) - s.footprint(s.depth())); err != nil {
		return err
	}
	s.add(d.out, h.keep)
	d.forgetIfDue(h.series, s)
	return nil
}

func (d *Decoder) readBody(m method, r *reader, past *history) error {
	s := getScratch()
	defer s.release()
	switch m {
	case methodBytes:
		if err := s.readPacked(d.out, r); err != nil {
			return err
		}
		return r.copyRest(nil)
	case methodPlanes:
		return s.readPlanes(d.out, r)
	case methodSpatial:
		return s.readResiduals(d.out, r, nil)
	case methodZstd:
		return s.readZstd(d.out, r.rest)
	case methodTemporal:
		return s.readResiduals(d.out, r, past)
	default:
		return r.copyRest(d.out)
	}
}

// follow returns the series with this id, making it if need be.
func (d *Decoder) follow(id uint64) (*followed, error) {
	if s := d.series[id]; s != nil {
		return s, nil
	}
	if err := d.hold(seriesOverhead); err != nil {
		return nil, err
	}
	if d.series == nil {
		d.series = map[uint64]*followed{}
	}
	s := reuse(&d.spare)
	*s = followed{history: history{size: MinBlock, blocks: s.blocks}}
	d.series[id] = s
	return s, nil
}

func (d *Decoder) forgetIfDue(id uint64, s *followed) {
	if s.dropAt == s.joined {
		d.held -= s.footprint(s.depth())
		s.trim(0)
		delete(d.series, id)
		retire(&d.spare, s)
	}
}

var errHistoryFull = errors.New("it takes history past its bound")

func (d *Decoder) hold(more int) error {
	if d.held+more > DecoderHistory {
		return errHistoryFull
	}
	d.held += more
	return nil
}
