package guppi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/farspan-hpc/farspan/apps/pulsar/internal/stored"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// A part is a file with its first header.
type part struct {
	file stored.File
	header
}

// Read returns the recording in files, which may come in any order.
func Read(files []stored.File, given recording.Given) (*stored.Contents, error) {
	var parts []part
	for _, file := range files {
		h, err := readHeader(file, 0, given.Header)
		if err != nil {
			return nil, stored.Named(file, err)
		}
		parts = append(parts, part{file, h})
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(a.packet, b.packet) })
	first := parts[0]
	for i, p := range parts[1:] {
		if err := first.same(p.file, p.header); err != nil {
			return nil, err
		}
		if p.packet == parts[i].packet {
			return nil, fmt.Errorf("%s and %s both start at PKTIDX %d, so neither follows the other", parts[i].file.Name(), p.file.Name(), p.packet)
		}
	}
	c, err := read(parts, given)
	return c, stored.Named(first.file, err)
}

// same fails if h, a header in file, is not of p's observation.
func (p part) same(file stored.File, h header) error {
	return stored.SameObservation(p.file, file, p.fields, h.fields,
		"STT_IMJD", "STT_SMJD", "SRC_NAME", "OBSFREQ", "OBSBW", "OBSNCHAN", "NPOL", "NBITS", "PKTFMT", "BLOCSIZE", "OVERLAP")
}

func read(parts []part, given recording.Given) (*stored.Contents, error) {
	first := parts[0]
	l, err := first.layout()
	if err != nil {
		return nil, err
	}
	c := &stored.Contents{Bits: l.bits}
	c.Format, c.Origin = l.format, first.origin()
	if err := c.SetBand(first.band(c), given); err != nil {
		return nil, err
	}
	l.format = c.Format
	step, err := packetStep(first, l, given, c)
	packets := first.packet - first.fields.Count("PKTSTART", 0, maxPacket) // since the header's time
	if err := cmp.Or(first.fields.Err, err); err != nil {
		return nil, err
	}
	if step == 0 && len(parts) > 1 {
		return nil, errors.New("PKTIDX does not count its blocks, so it cannot be joined to other files")
	}
	if step > 0 && packets != 0 {
		c.Origin.Start = recording.After(c.Origin.Start, l.seconds(1)*float64(packets)/float64(step))
	}
	b := &blocks{layout: l, first: first, parts: parts, step: step, given: given}
	c.Data = stored.Rows{Size: int(l.rowValues()), Count: b.count, Read: b.read}
	c.Grow, c.Damage = b.grow, b.damage
	return c, nil
}

// seconds returns the time that some blocks span.
func (l layout) seconds(blocks int64) float64 {
	return float64(blocks) * float64(l.advance) / float64(l.format.SampleValues()) / l.format.Rate()
}

// packetStep returns what PKTIDX gains from one block to the next, or 0 if it does not count.
// PKTSIZE implies it, but no longer once a file has been requantised or has lost channels.
// So the first few blocks have the last word, if they are enough to tell that from a loss.
func packetStep(first part, l layout, given recording.Given, c *stored.Contents) (int64, error) {
	f := first.fields
	if step := f.Count("PIPERBLK", 0, maxPacket); step > 0 {
		return step, nil
	}
	var implied int64
	if size, bits := 8*f.Count("PKTSIZE", 0, maxBlockSize), l.advance*l.rowValues()*int64(l.bits); size > 0 && bits%size == 0 {
		implied = bits / size
	}
	var steps []int64
	for h, offset := first.header, int64(0); len(steps) < 16; {
		offset += h.size + h.data
		next, err := readHeader(first.file, offset, given.Header)
		if err != nil { // which is reported when the blocks are listed
			break
		}
		steps, h = append(steps, next.packet-h.packet), next
	}
	trusted := implied > 0 && l.bits == 8 && f.Text("PKTIDX") != ""
	if len(steps) == 0 {
		if given.Growing && !trusted {
			return 0, stored.TooShortf("it takes two blocks to tell how PKTIDX counts")
		}
		return implied, nil
	}
	if slices.Max(steps) <= 0 && slices.Min(steps) == 0 {
		c.Warnf("PKTIDX does not count the blocks, so lost ones cannot be noticed")
		return 0, nil
	}
	seen := max(1, slices.Min(steps)) // a block out of order is reported later, too
	if trusted && len(steps) == 1 && seen%implied == 0 {
		return implied, nil
	}
	if trusted && seen != implied {
		c.Warnf("PKTIDX gains %d a block, and that is taken as no loss, though PKTSIZE implies %d; to choose otherwise, give --header PIPERBLK=%[2]d", seen, implied)
	}
	return seen, nil
}
