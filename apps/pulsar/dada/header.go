// Package dada reads and writes PSRDADA recordings: a text header of
// "KEY value" lines, then the samples.
package dada

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const (
	defaultHeaderSize = 4096
	maxHeaderSize     = 1 << 20
)

// A Header is what the search needs of a recording's header.
type Header struct {
	Size   int // bytes before the first sample
	Format recording.Format
}

// foreignInstruments pack their samples in ways of their own, which nothing
// else in their headers reveals.
var foreignInstruments = []string{"CASPSR", "CPSR2", "MKBF", "MKBFRO"}

// layoutKeys gives, for each key that affects the layout, the values that mean a recording.Format.
var layoutKeys = []struct {
	key   string
	known []string
}{
	{"NBIT", []string{"8"}},
	{"NDIM", []string{"1", "2"}},
	{"NPOL", []string{"1", "2"}},
	{"NCHAN", []string{"1"}},
	{"NANT", []string{"1"}},
	{"NBEAM", []string{"1"}},
	{"ORDER", []string{"T", "TP", "TF", "FT", "TFP", "FTP", "TPF"}},
	{"STATE", []string{"NYQUIST", "ANALYTIC"}},
	{"ENCODING", []string{"TWOSCOMPLEMENT"}},
}

// fields holds a header's values by key, and the first fault met in using them.
type fields struct {
	values map[string][]string
	err    error
}

// ParseHeader reads the header at the start of a file. start is the whole
// file, or at least its first MiB.
func ParseHeader(start []byte) (Header, error) {
	size, err := headerSize(start)
	if err != nil {
		return Header{}, err
	}
	f := split(start[:min(size, len(start))])
	if f.text("HDR_SIZE") == "" && f.text("NBIT") == "" && f.text("FREQ") == "" {
		return Header{}, errors.New("not a PSRDADA recording: it does not start with a text header that gives FREQ and NBIT")
	}
	if len(start) < size {
		return Header{}, fmt.Errorf("the file ends after %d bytes, inside its header of %d", len(start), size)
	}
	f.checkLayout()
	f.number("NBIT") // has no default
	format := recording.Format{
		Channels:      1,
		Centre:        f.number("FREQ"),
		Bandwidth:     f.number("BW"),
		Polarisations: int(f.number("NPOL")),
		Real:          f.number("NDIM") == 1,
	}
	given := f.number("TSAMP")
	if err := cmp.Or(f.err, format.Check()); err != nil {
		return Header{}, err
	}
	// TSAMP is often rounded, so it only has to confirm the rate that BW implies.
	if want := interval(format); math.Abs(given/want-1) > 1e-3 {
		return Header{}, fmt.Errorf("TSAMP %g contradicts BW and NDIM, which imply %g µs", given, want)
	}
	return Header{Size: size, Format: format}, nil
}

// interval returns TSAMP: the microseconds from one value to the next.
func interval(f recording.Format) float64 { return 1e6 / f.Rate() / float64(f.SampleValues()) }

func headerSize(start []byte) (int, error) {
	values := split(start[:min(defaultHeaderSize, len(start))]).values["HDR_SIZE"]
	if len(values) == 0 {
		return defaultHeaderSize, nil
	}
	size, err := strconv.Atoi(values[0])
	if err != nil || size < 1 || size > maxHeaderSize {
		return 0, fmt.Errorf("HDR_SIZE %.40q is not a number of bytes from 1 to %d", values[0], maxHeaderSize)
	}
	return size, nil
}

func endsLine(r rune) bool { return r == '\n' || r == '\r' }

func split(header []byte) *fields {
	header, _, _ = bytes.Cut(header, []byte{0})
	f := &fields{values: map[string][]string{}}
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(string(header), "\ufeff"), endsLine) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(strings.ToUpper(line)); len(words) > 1 {
			f.values[words[0]] = append(f.values[words[0]], strings.Join(words[1:], " "))
		}
	}
	return f
}

func (f *fields) failf(format string, args ...any) {
	f.err = cmp.Or(f.err, fmt.Errorf(format, args...))
}

// text returns the value of key, or "" if it is absent.
func (f *fields) text(key string) string {
	values := slices.Compact(slices.Clone(f.values[key]))
	if len(values) == 0 || values[0] == "UNSET" {
		return ""
	}
	if len(values) > 1 {
		f.failf("the header gives %s as both %.40q and %.40q", key, values[0], values[1])
	}
	return values[0]
}

func (f *fields) number(key string) float64 {
	text := f.text(key)
	v, err := strconv.ParseFloat(text, 64)
	if text == "" {
		f.failf("the header has no %s", key)
	} else if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		f.failf("%s %.40q is not a number", key, text)
	}
	return v
}

func (f *fields) checkLayout() {
	if name := f.text("INSTRUMENT"); slices.Contains(foreignInstruments, name) {
		f.failf("unsupported layout: INSTRUMENT %s packs its samples in a way of its own", name)
	}
	for _, k := range layoutKeys {
		if v := f.text(k.key); v != "" && !slices.Contains(k.known, v) {
			f.failf("unsupported layout: %s %.40q (supported: %s)", k.key, v, strings.Join(k.known, ", "))
		}
	}
	if f.text("NDIM") == "2" && f.text("DSB") == "0" {
		f.failf("unsupported layout: DSB 0 with NDIM 2 (complex samples must be centred on FREQ)")
	}
}

// AppendHeader appends to dst a header for a simulated recording in format f.
func AppendHeader(dst []byte, f recording.Format) []byte {
	end := len(dst) + defaultHeaderSize
	dst = fmt.Appendf(dst, `HEADER       DADA
HDR_VERSION  1.0
HDR_SIZE     %d
SOURCE       simulated
INSTRUMENT   farspan
UTC_START    2000-01-01-00:00:00
OBS_OFFSET   0
FREQ         %v
BW           %v
TSAMP        %v
NBIT         8
NDIM         %d
NPOL         %d
NCHAN        1
`, defaultHeaderSize, f.Centre, f.Bandwidth, interval(f), 2/f.SampleValues(), f.Polarisations)
	return append(dst, make([]byte, end-len(dst))...)
}
