package sigproc

import (
	"cmp"
	"math"

	"github.com/farspan-hpc/farspan/apps/pulsar/internal/stored"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// Values of data_type. Some programs write 0 for a filterbank.
const (
	filterbankType = 1
	seriesType     = 2
)

// Read returns the filterbank or series in file.
func Read(file stored.File, given recording.Given) (*stored.Contents, error) {
	f, size, err := readHeader(file, given.Header)
	if err != nil {
		return nil, err
	}
	c := &stored.Contents{Bits: f.ChoiceOfNumber("nbits", 1, 2, 4, 8, 16, 32)}
	f.Need("nbits")
	f.Choice("nifs", "1")
	c.Format = recording.Format{Kind: recording.Series, Coding: coding(f, c.Bits), Channels: 1, Polarisations: 1}
	c.Origin = recording.Origin{
		Source: f.Label("source_name"), Telescope: telescopes[int(f.Number("telescope_id"))],
		Start: recording.FromMJD(f.Number("tstart"), 0), Barycentred: f.Number("barycentric") != 0,
		RA: 15 * unpackAngle(f.Number("src_raj")), Dec: unpackAngle(f.Number("src_dej")),
	}
	// A series may keep the channels of the filterbank that it was made from.
	channels := max(1, f.Count("nchans", 0, recording.MaxChannels))
	if f.ChoiceOfNumber("data_type", filterbankType, 0, seriesType) == seriesType {
		c.Origin.DM = f.Number("refdm")
	} else {
		f.Need("nchans")
		c.Format.Kind, c.Format.Channels = recording.Filterbank, int(f.Count("nchans", 1, recording.MaxChannels))
	}
	band := stored.Band{Bandwidth: f.Number("foff") * float64(channels), SampleTime: f.Number("tsamp")}
	first := f.Number("fch1")
	centre := func(bandwidth float64) float64 { return first + bandwidth*float64(channels-1)/float64(2*channels) }
	if first != 0 {
		band.Centre = centre(band.Bandwidth)
	}
	promised := f.Count("nsamples", math.MinInt32, math.MaxInt32)
	if err := cmp.Or(f.Err, c.SetBand(band, given)); err != nil {
		return nil, err
	}
	if first != 0 && given.Frequency == 0 { // fch1 stays the first channel's, whatever bandwidth is given
		c.Format.Centre = centre(c.Format.Bandwidth)
		if c.Format.Kind == recording.Series {
			c.Origin.Reference = first
		}
	}
	c.SetFlat(stored.Piece{File: file, Header: size})
	c.Promise(file, "nsamples", promised)
	return c, nil
}

func coding(f *stored.Fields, bits int) recording.Coding {
	switch signed := f.Number("signed"); {
	case bits == 32:
		return recording.Float32
	case bits == 16:
		return recording.Unsigned16
	case bits == 8 && signed < 0:
		return recording.Signed8
	case bits == 8 && signed > 0:
		f.Failf("programs disagree on what signed %g means; give --header signed=0 for unsigned bytes, or --header signed=-1 for signed ones", signed)
	}
	return recording.Unsigned8
}

// unpackAngle returns the hours or degrees that a number such as -84743.7, for -08:47:43.7, stands for.
func unpackAngle(packed float64) float64 {
	v := math.Abs(packed)
	if v > 360e4 {
		return 0
	}
	return math.Copysign(math.Floor(v/1e4)+math.Mod(math.Floor(v/100), 100)/60+math.Mod(v, 100)/3600, packed)
}
