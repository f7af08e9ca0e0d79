package vdif

import (
	"encoding/binary"
	"slices"

	"github.com/farspan-hpc/farspan/apps/pulsar/internal/stored"
)

// read fills dst with whole rows from number first. Frames go where their headers say, so their order does not matter.
func (f *frames) read(dst []byte, first int64) error {
	rows, end := int64(f.rows()), first+int64(len(dst)/f.rowSize)
	values, release := stored.Borrow(f.values())
	defer release()
	perRow := int64(f.channels * f.parts())
	firstTick, lastTick := first/rows, (end-1)/rows
	threads := int64(len(f.all))
	found := make([]bool, (lastTick-firstTick+1)*threads)
	put := func(t *thread, tick int64) {
		start := tick * rows
		from, to := max(start, first), min(start+rows, end)
		f.place(dst[int(from-first)*f.rowSize+t.at:], values[(from-start)*perRow:(to-start)*perRow])
		found[(tick-firstTick)*threads+int64(t.index)] = true
	}
	for _, s := range f.spans(firstTick, lastTick) {
		err := f.each(f.file, s.from, s.to, func(_ int64, frame header) error {
			tick, t := f.tick(frame), f.used[frame.thread()]
			if t != nil && tick >= firstTick && tick <= lastTick && !frame.invalid() && frame.shape() == f.shape {
				f.unpack(values, frame[f.headerSize():])
				put(t, tick)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for i, ok := range found {
		if t, tick := f.all[int64(i)%threads], firstTick+int64(i)/threads; !ok {
			f.makeUp(values, t, tick)
			put(t, tick)
		}
	}
	return nil
}

// makeUp fills in the values of a lost frame. It draws only on frames that
// came before, so that a growing file gives what the finished one does.
func (f *frames) makeUp(values []byte, t *thread, tick int64) {
	f.mu.RLock()
	earlier, _ := slices.BinarySearch(t.noiseEnds, tick+1)
	noise := t.noise
	f.mu.RUnlock()
	if len(noise) == 0 {
		f.format.Coding.Silence(values)
		return
	}
	stored.FillNoise(values, noise[:max(1, earlier)*len(values)], f.channels*f.parts(), tick*int64(f.rows()), uint64(t.index))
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
