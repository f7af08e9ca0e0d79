// Package dada reads and writes PSRDADA recordings: a text header of
// "KEY value" lines, then the samples.
package dada

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/internal/stored"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const (
	defaultHeaderSize = 4096
	maxHeaderSize     = 1 << 20
	maxOffset         = 1 << 53
)

// foreignInstruments pack their samples in ways of their own, which nothing
// else in their headers reveals.
var foreignInstruments = []string{"CASPSR", "CPSR2", "MKBF", "MKBFRO"}

var telltale = regexp.MustCompile(`(?i)(^(\x{feff})?|[\r\n])[ \t]*(HDR_SIZE|HDR_VERSION|NBIT|NDIM|NPOL|TSAMP)[ \t]`)

// Recognise reports whether a file that begins with start is a PSRDADA recording.
func Recognise(start []byte) bool {
	text, _, _ := bytes.Cut(start, []byte{0})
	return telltale.Match(text)
}

type header struct {
	file    stored.File
	fields  *stored.Fields
	size    int64 // bytes before the first sample
	offset  int64 // bytes of the observation before the first sample
	overlap int64 // bytes that a file shares with the next
	format  recording.Format
	band    stored.Band
	order   string
}

func readHeader(file stored.File, given map[string]string) (header, error) {
	text, err := stored.Peek(file, 0, defaultHeaderSize)
	if err != nil {
		return header{}, err
	}
	whole := text
	if len(text) < defaultHeaderSize { // the last line may be unfinished
		whole = text[:bytes.LastIndexAny(text, "\r\n\x00")+1]
	}
	h := header{file: file, size: defaultHeaderSize}
	if f := split(whole, given); f.Label("HDR_SIZE") != "" {
		// Only the first counts, as a short header is followed by samples.
		first := stored.NewFields(map[string]string{"HDR_SIZE": f.Label("HDR_SIZE")})
		if h.size = first.Count("HDR_SIZE", 1, maxHeaderSize); first.Err != nil {
			return h, first.Err
		}
	}
	if text, err = stored.Peek(file, 0, int(h.size)); err != nil {
		return h, err
	}
	if int64(len(text)) < h.size {
		return h, stored.TooShortf("it ends after %d bytes, inside its header of %d", len(text), h.size)
	}
	h.fields = split(text, given)
	h.parse()
	return h, h.fields.Err
}

func split(header []byte, given map[string]string) *stored.Fields {
	header, _, _ = bytes.Cut(header, []byte{0})
	f := stored.NewFields(given)
	for _, line := range stored.Lines(string(header)) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 1 {
			f.Add(words[0], strings.Join(words[1:], " "))
		}
	}
	return f
}

func (h *header) parse() {
	f := h.fields
	if name := strings.ToUpper(f.Text("INSTRUMENT")); slices.Contains(foreignInstruments, name) {
		f.Failf("unsupported layout: INSTRUMENT %s packs its samples in a way of its own", name)
	}
	f.Choice("NBIT", "8")
	f.Choice("NANT", "1")
	f.Choice("NBEAM", "1")
	f.Choice("STATE", "Nyquist", "Analytic")
	f.Choice("ENCODING", "TWOSCOMPLEMENT")
	h.format = recording.Format{
		Channels:      int(f.Count("NCHAN", 1, recording.MaxChannels)),
		Polarisations: f.ChoiceOfNumber("NPOL", 1, 2),
		Real:          f.ChoiceOfNumber("NDIM", 1, 2) == 1,
	}
	f.Need("NBIT", "NDIM", "NPOL")
	orders := []string{"TFP", "TPF", "TF"}
	if h.format.Channels == 1 {
		orders = append(orders, "T", "TP", "FT", "FTP")
	}
	h.order = f.Choice("ORDER", orders...)
	if !h.format.Real && f.Text("DSB") == "0" {
		f.Failf("unsupported layout: DSB 0 with NDIM 2 (complex samples must be centred on FREQ)")
	}
	h.band = stored.Band{Centre: f.Number("FREQ"), Bandwidth: f.Number("BW")}
	if interval := f.Number("TSAMP"); interval != 0 {
		h.band.SampleRate, h.band.RateKey = 1/interval, fmt.Sprintf("TSAMP %g", interval)
	}
	h.offset, h.overlap = f.Count("OBS_OFFSET", 0, maxOffset), f.Count("OBS_OVERLAP", 0, maxOffset)
}

// origin describes the observation. Its Start is that of OBS_OFFSET 0.
func (h *header) origin() recording.Origin {
	f := h.fields
	start, err := time.Parse("2006-01-02-15:04:05", f.Label("UTC_START"))
	if err != nil {
		start = recording.ParseMJD(f.Label("MJD_START"))
	} else {
		start = recording.After(start, f.Number("PICOSECONDS")/1e12)
	}
	return recording.Origin{
		Source: f.Label("SOURCE"), Telescope: f.Label("TELESCOPE"), Start: start,
		RA: 15 * recording.ParseSexagesimal(f.Label("RA")), Dec: recording.ParseSexagesimal(f.Label("DEC")),
	}
}

// AppendHeader appends to dst a header for a simulated recording of some samples of signed 8-bit voltages.
func AppendHeader(dst []byte, f recording.Format, samples int64) []byte {
	end := len(dst) + defaultHeaderSize
	dst = fmt.Appendf(dst, `HEADER       DADA
HDR_VERSION  1.0
HDR_SIZE     %d
SOURCE       simulated
INSTRUMENT   farspan
UTC_START    2000-01-01-00:00:00
OBS_OFFSET   0
FILE_SIZE    %d
FREQ         %v
BW           %v
TSAMP        %v
NBIT         8
NDIM         %d
NPOL         %d
NCHAN        %d
ORDER        TFP
`, defaultHeaderSize, samples*int64(f.SampleBytes()), f.Centre, f.Bandwidth, 1e6/f.Rate()/float64(f.SampleValues()), 2/f.SampleValues(), f.Polarisations, f.Channels)
	return append(dst, make([]byte, end-len(dst))...)
}
