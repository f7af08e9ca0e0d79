// Package guppi reads GUPPI raw recordings: blocks of voltages, each after a
// header of 80-byte "KEY = value" cards that ends with END.
package guppi

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/farspan-hpc/farspan/apps/pulsar/internal/stored"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const (
	cardSize      = 80
	maxCards      = 2560
	maxBlockSize  = 1 << 34
	maxPacket     = 1 << 53
	directIOAlign = 512
)

var card = regexp.MustCompile(`^[\w -]{8}=[ -~]{71}$`)

// Recognise reports whether a file that begins with start is GUPPI raw.
func Recognise(start []byte) bool {
	return len(start) >= 2*cardSize && card.Match(start[:cardSize]) && card.Match(start[cardSize:2*cardSize])
}

type header struct {
	fields *stored.Fields
	size   int64 // with its padding
	data   int64 // the block's bytes, with their padding
	packet int64 // PKTIDX
}

// readHeader returns an error that matches recording.ErrTooShort if the file ends before END.
func readHeader(file stored.File, offset int64, given map[string]string) (header, error) {
	const cardsAtOnce = 128
	f := stored.NewFields(given)
	for size := int64(0); size < maxCards*cardSize; {
		cards, err := stored.Peek(file, offset+size, cardsAtOnce*cardSize)
		if err != nil {
			return header{}, err
		}
		for text := range slices.Chunk(cards[:len(cards)/cardSize*cardSize], cardSize) {
			size += cardSize
			if string(bytes.TrimRight(text[:8], " \x00")) == "END" {
				return newHeader(f, size)
			}
			if bytes.ContainsFunc(text[:9], func(r rune) bool { return r < ' ' || r > '~' }) {
				return header{}, fmt.Errorf("byte %d should start a header's card, but is not text", offset+size-cardSize)
			}
			if text[8] == '=' {
				f.Add(strings.TrimSpace(string(text[:8])), cardValue(string(text[9:])))
			}
		}
		if len(cards) < cardsAtOnce*cardSize {
			return header{}, stored.TooShortf("it ends inside a header")
		}
	}
	return header{}, fmt.Errorf("the header has no END within %d cards", maxCards)
}

// cardValue drops the quotes, which numbers may have too, and any comment.
func cardValue(text string) string {
	end := "/"
	text, quoted := strings.CutPrefix(strings.TrimSpace(text), "'")
	if quoted {
		end = "'"
	}
	text, _, _ = strings.Cut(text, end)
	return text
}

func newHeader(f *stored.Fields, size int64) (header, error) {
	f.Need("BLOCSIZE")
	h := header{fields: f, size: size, data: f.Count("BLOCSIZE", 1, maxBlockSize), packet: f.Count("PKTIDX", 0, maxPacket)}
	if f.Number("DIRECTIO") != 0 {
		h.size += -h.size & (directIOAlign - 1)
		h.data += -h.data & (directIOAlign - 1)
	}
	return h, f.Err
}

// A layout says how a block holds its samples. A row is the values of one time.
type layout struct {
	format        recording.Format
	bits          int
	channelsFirst bool
	rows          int64 // in a block
	advance       int64 // the rows that the next block does not repeat
	unpacker      *stored.Unpacker
}

// rowValues returns the number of values in a row.
func (l layout) rowValues() int64 { return int64(l.format.SampleBytes() / l.format.SampleValues()) }

func (h header) layout() (layout, error) {
	f := h.fields
	f.Need("OBSNCHAN", "NPOL", "NBITS")
	f.Choice("NANTS", "1")
	l := layout{
		bits:          f.ChoiceOfNumber("NBITS", 8, 4, 2),
		channelsFirst: f.Choice("PKTFMT", "1SFA", "GUPPI", "SIMPLE") != "SIMPLE",
	}
	// NPOL 4 counts the real and imaginary parts.
	npol := f.ChoiceOfNumber("NPOL", 1, 2, 4)
	l.format = recording.Format{Channels: int(f.Count("OBSNCHAN", 1, recording.MaxChannels)), Polarisations: min(npol, 2)}
	// A single channel is the digitiser's real output, unless NPOL or the rate says otherwise.
	l.format.Real = l.format.Channels == 1 && npol != 4 && !stored.Agree(math.Abs(f.Number("OBSBW"))*1e6*f.Number("TBIN"), 1)
	switch l.bits {
	case 8:
		l.format.Coding, l.unpacker = recording.Signed8, stored.NewUnpacker(8)
	case 4: // two's complement
		l.format.Coding, l.unpacker = recording.Offset4, stored.NewHighFirstUnpacker(4, 0b1000)
	case 2: // the highest level is 0
		l.format.Coding, l.unpacker = recording.Offset2, stored.NewHighFirstUnpacker(2, 0b11)
	}
	size, rowBits := f.Count("BLOCSIZE", 1, maxBlockSize), l.rowValues()*int64(l.bits)
	l.rows = 8 * size / rowBits
	if 8*size%rowBits != 0 || size%int64(l.format.Channels) != 0 {
		f.Failf("BLOCSIZE %d does not hold whole samples of this OBSNCHAN, NPOL and NBITS", size)
	}
	l.advance = l.rows - f.Count("OVERLAP", 0, l.rows-1)
	return l, f.Err
}

// band settles a header that gives the bandwidth three times. CHAN_BW stays
// true when channels are cut out of a file, so it prevails. OBSBW has the sign.
func (h header) band(c *stored.Contents) stored.Band {
	f := h.fields
	band := stored.Band{Centre: f.Number("OBSFREQ"), Bandwidth: f.Number("OBSBW")}
	if interval := f.Number("TBIN"); interval != 0 {
		band.SampleRate, band.RateKey = 1e-6/interval, fmt.Sprintf("TBIN %g", interval)
	}
	switch summed := f.Number("CHAN_BW") * float64(c.Format.Channels); {
	case band.Bandwidth == 0:
		band.Bandwidth = summed
	case summed != 0 && !stored.Agree(math.Abs(summed), math.Abs(band.Bandwidth)):
		c.Warnf("OBSBW %g contradicts OBSNCHAN × CHAN_BW = %g MHz, which is used in place of OBSBW and TBIN; to choose otherwise, give --bandwidth", band.Bandwidth, summed)
		band.Bandwidth, band.SampleRate = math.Copysign(summed, band.Bandwidth), 0
	case summed*band.Bandwidth < 0:
		c.Warnf("OBSBW and CHAN_BW differ in sign, and that of OBSBW is used; to choose otherwise, give --sideband")
	}
	return band
}

// origin describes the observation. Its Start is that of PKTSTART, which is 0 unless the recorder counts on from scan to scan.
func (h header) origin() recording.Origin {
	f := h.fields
	start := recording.FromMJD(f.Number("STT_IMJD"), f.Number("STT_SMJD"))
	return recording.Origin{
		Source: f.Label("SRC_NAME"), Telescope: f.Label("TELESCOP"), Start: recording.After(start, f.Number("STT_OFFS")),
		RA: 15 * recording.ParseSexagesimal(f.Label("RA_STR")), Dec: recording.ParseSexagesimal(f.Label("DEC_STR")),
	}
}
