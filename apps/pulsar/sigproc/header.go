// Package sigproc reads and writes SIGPROC filterbanks and .tim series: a header
// of keywords, each after its length and before its value, then the samples.
package sigproc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/farspan-hpc/farspan/apps/pulsar/internal/stored"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const (
	maxHeaderSize = 1 << 16
	maxText       = 4096
)

// A keyword implies the type of its value, so one that is not listed cannot be skipped.
var (
	textKeys    = []string{"source_name", "rawdatafile"}
	integerKeys = []string{"telescope_id", "machine_id", "data_type", "barycentric", "pulsarcentric", "nbits", "nsamples", "nchans", "nifs", "nbeams", "ibeam", "nbins"}
	doubleKeys  = []string{"az_start", "za_start", "src_raj", "src_dej", "tstart", "tsamp", "fch1", "foff", "refdm", "period", "gal_l", "gal_b", "header_tobs", "raw_fch1", "raw_foff"}
)

// telescopes gives the names of those values of telescope_id on which the common programs agree.
var telescopes = map[int]string{
	1: "Arecibo", 2: "Ooty", 3: "Nancay", 4: "Parkes", 5: "Jodrell", 6: "GBT", 7: "GMRT", 8: "Effelsberg",
	10: "SRT", 11: "LOFAR", 12: "VLA", 20: "CHIME", 21: "FAST", 30: "MWA", 64: "MeerKAT",
}

var magic = appendText(nil, "HEADER_START")

// Recognise reports whether a file that begins with start is SIGPROC's, in either byte order.
func Recognise(start []byte) bool {
	return len(start) >= len(magic) && bytes.Equal(start[4:len(magic)], magic[4:])
}

// A parser takes values from the front of a header. After a fault they are all zero.
type parser struct {
	rest []byte
	err  error
}

func (p *parser) take(n int) []byte {
	if p.err == nil && len(p.rest) < n {
		p.err = stored.TooShortf("it ends inside its header")
	}
	if p.err != nil {
		return make([]byte, n)
	}
	taken := p.rest[:n]
	p.rest = p.rest[n:]
	return taken
}

func (p *parser) text() string {
	n := binary.LittleEndian.Uint32(p.take(4))
	if n > maxText {
		p.err = fmt.Errorf("the header claims a text of %d bytes; the limit is %d", n, maxText)
		return ""
	}
	return string(p.take(int(n)))
}

// readHeader returns the header's values as text, and its size.
func readHeader(file stored.File, given map[string]string) (*stored.Fields, int64, error) {
	start, err := stored.Peek(file, 0, maxHeaderSize)
	if err != nil {
		return nil, 0, err
	}
	if !bytes.HasPrefix(start, magic) {
		return nil, 0, errors.New("unsupported layout: big-endian SIGPROC")
	}
	f, p := stored.NewFields(given), parser{rest: start[len(magic):]}
	for p.err == nil {
		switch key := p.text(); {
		case p.err != nil:
		case key == "HEADER_END":
			return f, int64(len(start) - len(p.rest)), nil
		case slices.Contains(textKeys, key):
			f.Add(key, p.text())
		case slices.Contains(integerKeys, key):
			f.Add(key, strconv.Itoa(int(int32(binary.LittleEndian.Uint32(p.take(4))))))
		case slices.Contains(doubleKeys, key):
			f.Add(key, fmt.Sprint(math.Float64frombits(binary.LittleEndian.Uint64(p.take(8)))))
		case key == "signed":
			f.Add(key, strconv.Itoa(int(int8(p.take(1)[0]))))
		case key == "FREQUENCY_START":
			return nil, 0, fmt.Errorf("unsupported layout: a table of channel frequencies (%s)", key)
		default:
			return nil, 0, fmt.Errorf("unsupported layout: the keyword %.40q, whose value has a size that is unknown", key)
		}
	}
	if errors.Is(p.err, recording.ErrTooShort) && len(start) == maxHeaderSize {
		return nil, 0, fmt.Errorf("the header has no HEADER_END within %d bytes", maxHeaderSize)
	}
	return nil, 0, p.err
}

func appendText(dst []byte, text string) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(text))), text...)
}

func appendInteger(dst []byte, key string, v int) []byte {
	return binary.LittleEndian.AppendUint32(appendText(dst, key), uint32(v))
}

func appendDouble(dst []byte, key string, v float64) []byte {
	return binary.LittleEndian.AppendUint64(appendText(dst, key), math.Float64bits(v))
}
