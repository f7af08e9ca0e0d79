// Package presto reads and writes PRESTO's series: a .dat file of bare little-endian
// float32 values, and an .inf file of "label = value" lines that describes it.
package presto

import (
	"cmp"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/farspan-hpc/farspan/apps/pulsar/internal/stored"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const maxInfSize = 1 << 20

// keys gives, for the start of each label that matters, the name that PRESTO's Python module has for it.
var keys = map[string]string{
	"telescope used": "telescope", "object being observed": "object",
	"j2000 right ascension": "RA", "j2000 declination": "DEC",
	"epoch of observation": "epoch", "barycentered": "bary",
	"number of bins": "N", "width of each time series bin": "dt",
	"dispersion measure": "DM", "central freq of low channel": "lofreq",
	"total bandwidth": "BW", "channel bandwidth": "chan_width",
}

// Recognise reports whether a file that begins with start is an .inf.
func Recognise(start []byte) bool {
	f := split(start, nil)
	return f.Label("N") != "" || f.Label("dt") != ""
}

func split(inf []byte, given map[string]string) *stored.Fields {
	f := stored.NewFields(given)
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(inf)) // what cannot be decoded has no labels
	for _, line := range stored.Lines(text) {
		// Older files have "(1=yes, 0=no)" in their labels.
		label, value, _ := strings.Cut(strings.Replace(line, "(1=yes, 0=no)", "", 1), "=")
		label = strings.ToLower(strings.Join(strings.Fields(label), " "))
		if strings.HasPrefix(label, "any additional notes") {
			break
		}
		for start, key := range keys {
			if strings.HasPrefix(label, start) {
				value, _, _ = strings.Cut(strings.ReplaceAll(value, "\t", " "), " #")
				f.Add(key, value)
			}
		}
	}
	return f
}

// Read returns the series in dat. If inf is nil, all that is known of it is what is given.
func Read(dat, inf stored.File, given recording.Given) (*stored.Contents, error) {
	var text []byte
	if inf != nil {
		var err error
		if text, err = stored.Peek(inf, 0, maxInfSize+1); err != nil {
			return nil, err
		}
		if len(text) > maxInfSize {
			return nil, fmt.Errorf("%s is larger than an .inf can be, %d bytes", inf.Name(), maxInfSize)
		}
	}
	f := split(text, given.Header)
	c := &stored.Contents{Bits: 32}
	c.Format = recording.Format{Kind: recording.Series, Coding: recording.Float32, Channels: 1, Polarisations: 1}
	c.Origin = recording.Origin{
		Source: f.Label("object"), Telescope: f.Label("telescope"), Start: recording.ParseMJD(f.Label("epoch")),
		RA: 15 * recording.ParseSexagesimal(f.Label("RA")), Dec: recording.ParseSexagesimal(f.Label("DEC")), DM: f.Number("DM"),
	}
	f.Number("epoch") // for the fault, if it is no number
	band := stored.Band{Bandwidth: f.Number("BW"), SampleTime: f.Number("dt")}
	if lowest := f.Number("lofreq"); lowest != 0 {
		band.Centre = lowest + (band.Bandwidth-f.Number("chan_width"))/2
	}
	promised := f.Count("N", 0, 1<<53)
	c.Origin.Barycentred = f.Number("bary") != 0
	if err := cmp.Or(f.Err, c.SetBand(band, given)); err != nil {
		return nil, stored.Named(cmp.Or(inf, dat), err)
	}
	if c.Format.Centre != 0 {
		c.Origin.Reference = c.Format.Top() - f.Number("chan_width")/2
	}
	c.SetFlat(stored.Piece{File: dat})
	c.Promise(dat, "its .inf", promised)
	size, err := stored.Size(dat)
	if held := size / 4; promised > 0 && held > promised {
		c.Warnf("%s holds %d samples, though its .inf says %d; all are used", dat.Name(), held, promised)
	}
	return c, err
}
