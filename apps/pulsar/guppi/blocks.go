package guppi

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sort"
	"sync"

	"github.com/farspan-hpc/farspan/apps/pulsar/internal/stored"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// A run is blocks that follow each other in time and lie at even steps in one file.
// A file that lost nothing is one run, however long.
type run struct {
	file           stored.File
	block, blocks  int64 // the first one's number, and how many there are
	offset, stride int64 // of their data
	rows           int64 // in each: all, unless it is a single block that is cut off
}

// blocks knows where each block is, and reads them.
type blocks struct {
	layout
	first part
	step  int64
	given recording.Given

	mu       sync.RWMutex
	runs     []run
	parts    []part // those not listed to their end; the last may always grow
	offset   int64  // of the next header in parts[0]
	unended  bool   // the last run is the block at offset, as far as it was written
	next     int64  // the number of the block after the last
	lost     int64  // blocks
	held     int64  // rows, from the first to the last
	noise    []byte // the first rows, which stand in for lost ones; set before any row is counted
	cuts     []string
	finalCut string
}

func (b *blocks) count() int64 {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.held
}

func (b *blocks) grow() (int64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for {
		cut, err := b.list(b.parts[0].file)
		if err != nil {
			return 0, err
		}
		if len(b.parts) == 1 {
			b.finalCut = cut
			return b.held / int64(b.format.SampleValues()), nil
		}
		if cut != "" {
			b.cuts = append(b.cuts, cut)
		}
		b.parts, b.offset, b.unended = b.parts[1:], 0, false
	}
}

// list adds the blocks that file has gained, and says how it is cut off, if it is.
func (b *blocks) list(file stored.File) (cut string, err error) {
	size, err := stored.Size(file)
	for err == nil && b.offset < size {
		var h header
		h, err = readHeader(file, b.offset, b.given.Header)
		_, unreadable := errors.AsType[*fs.PathError](err)
		switch {
		case errors.Is(err, recording.ErrTooShort):
			return fmt.Sprintf("%s is cut off inside a header; it is used up to the cut", file.Name()), nil
		case err != nil && (unreadable || b.given.Growing):
			return "", stored.Named(file, err)
		case err != nil:
			return fmt.Sprintf("%s is used only up to byte %d of %d: %v", file.Name(), b.offset, size, err), nil
		}
		if !b.unended {
			if err := b.begin(file, h); err != nil {
				return "", fmt.Errorf("the block at byte %d of %s: %w", b.offset, file.Name(), err)
			}
		}
		last := &b.runs[len(b.runs)-1]
		last.rows = b.rowsIn(size - last.offset)
		if b.given.Growing && last.rows < b.rows { // so that a block's bytes are done with once its samples are
			last.rows = 0
		}
		if last.rows > 0 {
			if err := b.keepNoise(*last); err != nil {
				return "", err
			}
			b.held = max(b.held, last.block*b.advance+last.rows)
		}
		if b.unended = last.rows < b.rows; b.unended {
			return fmt.Sprintf("%s is cut off: its last block has %d of %d samples in every channel; it is used up to the cut", file.Name(), last.rows, b.rows), nil
		}
		b.merge()
		b.offset += h.size + h.data
	}
	return "", err
}

// keepNoise keeps the start of a block, if it is the first to have any rows.
func (b *blocks) keepNoise(block run) error {
	if b.noise != nil || b.given.LostAsZeros {
		return nil
	}
	b.noise = make([]byte, min(block.rows, max(1, stored.NoiseSize/b.rowValues()))*b.rowValues())
	return b.readBlock(b.noise, block, 0)
}

// begin adds a run for the block that h heads.
func (b *blocks) begin(file stored.File, h header) error {
	if err := b.first.same(file, h); err != nil {
		return err
	}
	number := b.next
	if b.step > 0 {
		packets := h.packet - b.first.packet
		if number = packets / b.step; packets%b.step != 0 || number < b.next {
			return fmt.Errorf("PKTIDX is %d, where %d or a whole number of blocks more should follow; if a block is not %d packets, give --header PIPERBLK=PACKETS",
				h.packet, b.first.packet+b.next*b.step, b.step)
		}
	}
	if lost := b.lost + number - b.next; lost > b.lost {
		if err := stored.CheckLoss(b.seconds(lost), b.seconds(number+1-lost)); err != nil {
			return fmt.Errorf("by PKTIDX, %w; add the missing files, or search each side alone", err)
		}
		b.lost = lost
	}
	b.next = number + 1
	b.runs = append(b.runs, run{file: file, block: number, blocks: 1, offset: b.offset + h.size, stride: h.size + h.data})
	return nil
}

// merge makes the last run, which is one whole block, part of the run before it if it can be.
func (b *blocks) merge() {
	if n := len(b.runs); n > 1 {
		r, last := &b.runs[n-2], b.runs[n-1]
		if r.file == last.file && r.block+r.blocks == last.block && r.offset+r.blocks*r.stride == last.offset {
			r.blocks++
			b.runs = b.runs[:n-1]
		}
	}
}

// rowsIn returns the rows that the first bytes of a block hold for every channel.
func (l layout) rowsIn(bytes int64) int64 {
	values, perRow := min(bytes, maxBlockSize)*int64(l.unpacker.PerByte), l.rowValues()
	if channels := int64(l.format.Channels); l.channelsFirst {
		perRow /= channels
		values -= (channels - 1) * l.rows * perRow
	}
	return max(0, min(l.rows, values/perRow))
}

func (b *blocks) damage() []string {
	b.mu.RLock()
	defer b.mu.RUnlock()
	notes := slices.Clone(b.cuts)
	if b.finalCut != "" {
		notes = append(notes, b.finalCut)
	}
	if b.lost > 0 {
		notes = append(notes, fmt.Sprintf("%d of %d blocks are lost, by PKTIDX; a search fills their time with noise", b.lost, b.next))
	}
	return notes
}

// find returns, as a run, the block that holds a row. That is the one that starts last, so
// a block's overlap is used only if the next one is not there.
func (b *blocks) find(row int64) (block run, ok bool) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	number := row / b.advance
	after := sort.Search(len(b.runs), func(i int) bool { return b.runs[i].block > number })
	for _, r := range slices.Backward(b.runs[max(0, after-2):after]) {
		skipped := min(number-r.block, r.blocks-1)
		r.block, r.offset, r.blocks = r.block+skipped, r.offset+skipped*r.stride, 1
		if row < r.block*b.advance+r.rows {
			return r, true
		}
	}
	return run{}, false
}
