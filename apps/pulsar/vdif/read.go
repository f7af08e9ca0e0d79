package vdif

import (
	"encoding/binary"
	"slices"

	"github.com/farspan-hpc/farspan/apps/pulsar/internal/stored"
)

// read fills dst with whole rows from number first. Frames go where their headers
// say, so their order does not matter, and what none covers stays lost.
func (f *frames) read(dst []byte, first int64) error {
	f.format.Coding.Silence(dst)
	rows, end := int64(f.rows()), first+int64(len(dst)/f.rowSize)
	values, release := stored.Borrow(f.values())
	defer release()
	perRow := int64(f.channels * f.parts())
	firstTick, lastTick := first/rows, (end-1)/rows
	for _, s := range f.spans(firstTick, lastTick) {
		err := f.each(f.file, s.from, s.to, func(_ int64, frame header) error {
			tick, t := f.tick(frame), f.used[frame.thread()]
			if t == nil || tick < firstTick || tick > lastTick || frame.invalid() || frame.shape() != f.shape {
				return nil
			}
			f.unpack(values, frame[f.headerSize():])
			start := tick * rows
			from, to := max(start, first), min(start+rows, end)
			f.place(dst[int(from-first)*f.rowSize+t.at:], values[(from-start)*perRow:(to-start)*perRow])
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// place puts rows of one thread among those of the others.
func (f *frames) place(dst, values []byte) {
	parts, perRow := f.parts(), f.channels*f.parts()
	switch {
	case !f.paired || f.channels == 1:
		stored.Scatter(dst, values, perRow, f.rowSize)
	case len(f.all) == 2:
		stored.Scatter(dst, values, parts, 2*parts)
	default:
		for i := 0; i*perRow < len(values); i++ {
			stored.Scatter(dst[i*f.rowSize:], values[i*perRow:][:perRow], parts, 2*parts)
		}
	}
}

// unpacker returns the function that gives each value of a payload a byte.
func (s shape) unpacker() func(dst, payload []byte) {
	if !s.oddBits() {
		return stored.NewUnpacker(s.bits).Unpack
	}
	// No coding has these depths, but their levels, the odd numbers about 0, fit signed bytes.
	top := uint32(1)<<s.bits - 1
	return func(dst, payload []byte) {
		for values := range slices.Chunk(dst, s.wordValues()) {
			word := binary.LittleEndian.Uint32(payload)
			for i := range values {
				values[i] = byte(2*(word&top) - top)
				word >>= s.bits
			}
			payload = payload[4:]
		}
	}
}
