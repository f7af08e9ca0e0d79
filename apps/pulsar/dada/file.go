package dada

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/farspan-hpc/farspan/apps/pulsar/internal/stored"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// Read returns the recording in files, which may come in any order. Their lengths
// decide the number of samples, as FILE_SIZE is only what the recorder was asked for.
func Read(files []stored.File, given recording.Given) (*stored.Contents, error) {
	var headers []header
	for _, file := range files {
		h, err := readHeader(file, given.Header)
		if err != nil {
			return nil, stored.Named(file, err)
		}
		headers = append(headers, h)
	}
	slices.SortStableFunc(headers, func(a, b header) int { return cmp.Compare(a.offset, b.offset) })
	pieces, err := join(headers)
	if err != nil {
		return nil, err
	}
	first := headers[0]
	c := &stored.Contents{Bits: 8}
	c.Format, c.Origin = first.format, first.origin()
	if err := cmp.Or(first.fields.Err, c.SetBand(first.band, given)); err != nil {
		return nil, stored.Named(first.file, err)
	}
	if first.offset > 0 {
		c.Origin.Start = recording.After(c.Origin.Start, float64(first.offset)/float64(c.Format.SampleBytes())/c.Format.Rate())
	}
	c.SetFlat(pieces...)
	if asked, err := strconv.ParseInt(first.fields.Label("FILE_SIZE"), 10, 54); err == nil && len(headers) == 1 {
		// Some recorders count the header. The last file of a series is expected to be short.
		if size, err := stored.Size(first.file); err == nil && size != asked {
			c.Promise(first.file, "FILE_SIZE", asked/int64(c.Format.SampleBytes()))
		}
	}
	if c.Format.Channels > 1 && c.Format.Polarisations > 1 {
		if first.order == "TPF" {
			interleave(c)
		} else if first.fields.Text("ORDER") == "" {
			c.Warnf("the header has no ORDER, so it is taken to be TFP: time, channel, polarisation; if it is not, give --header ORDER=TPF")
		}
	}
	return c, nil
}

// join checks that the files, in order, are of one observation and leave no gap.
func join(headers []header) ([]stored.Piece, error) {
	first := headers[0]
	pieces := []stored.Piece{{File: first.file, Header: first.size}}
	for i, h := range headers[1:] {
		if err := stored.SameObservation(first.file, h.file, first.fields, h.fields,
			"UTC_START", "SOURCE", "FREQ", "BW", "TSAMP", "NDIM", "NPOL", "NCHAN", "ORDER"); err != nil {
			return nil, err
		}
		before := headers[i]
		size, err := stored.Size(before.file)
		if err != nil {
			return nil, err
		}
		switch gap := h.offset - (before.offset + size - before.size); {
		case h.offset == before.offset:
			return nil, fmt.Errorf("%s and %s both have OBS_OFFSET %d, so neither follows the other", before.file.Name(), h.file.Name(), h.offset)
		case gap > 0:
			return nil, fmt.Errorf("there is a gap of %d bytes between %s and %s, by OBS_OFFSET; add the missing file, or search each side alone", gap, before.file.Name(), h.file.Name())
		case -gap > before.overlap:
			return nil, fmt.Errorf("%s overlaps %s by %d bytes, by OBS_OFFSET, but OBS_OVERLAP is %d", h.file.Name(), before.file.Name(), -gap, before.overlap)
		}
		pieces = append(pieces, stored.Piece{File: h.file, Header: h.size, At: h.offset - first.offset})
	}
	return pieces, nil
}

// interleave presents samples that are stored with all the channels of one polarisation, then of the other.
func interleave(c *stored.Contents) {
	data, grow := c.Data, c.Grow
	perSample := c.Format.SampleValues()
	row, value := c.Format.SampleBytes()/perSample, 2/perSample
	var rows atomic.Int64
	c.Grow = func() (int64, error) {
		samples, err := grow()
		rows.Store(samples * int64(perSample))
		return samples, err
	}
	c.Data = stored.Rows{Size: row, Count: rows.Load, Read: func(dst []byte, first int64) error {
		if _, err := io.ReadFull(io.NewSectionReader(data, first*int64(row), int64(len(dst))), dst); err != nil {
			return err
		}
		was, release := stored.Borrow(row)
		defer release()
		for one := range slices.Chunk(dst, row) {
			copy(was, one)
			stored.Scatter(one, was[:row/2], value, 2*value)
			stored.Scatter(one[value:], was[row/2:], value, 2*value)
		}
		return nil
	}}
}
