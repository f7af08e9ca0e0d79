package input

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/presto"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/apps/pulsar/sigproc"
)

var (
	plainFilterbank = recording.Format{Kind: recording.Filterbank, Coding: recording.Unsigned8, Centre: 1400, Bandwidth: -12, Channels: 3, Polarisations: 1, Interval: 64e-6}
	plainOrigin     = recording.Origin{
		Source: "J1807-0847", Telescope: "GBT", Start: time.Date(2021, 4, 9, 7, 26, 10, 983_041, time.UTC), RA: 271.875, Dec: -0.5, DM: 112.3802,
	}
)

func keyword[T int8 | int32 | float64](key string, value T) []byte {
	text, _ := binary.Append(append([]byte{byte(len(key)), 0, 0, 0}, key...), binary.LittleEndian, value)
	return text
}

func filterbank(from, to, data []byte) *memory {
	return named("a", append(bytes.Replace(sigproc.AppendHeader(nil, plainFilterbank, plainOrigin), from, to, 1), data...))
}

func TestFilterbankDepths(t *testing.T) {
	for bits, c := range map[int32]struct {
		data []byte
		want []float32
	}{
		1:  {[]byte{0b10010011, 1, 0x80}, []float32{1, 1, 0, 0, 1, 0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}},
		2:  {[]byte{0b11100100, 1, 0x80}, []float32{0, 1, 2, 3, 1, 0, 0, 0, 0, 0, 0, 2}},
		4:  {[]byte{0xa1, 0x32, 0xf0}, []float32{1, 10, 2, 3, 0, 15}},
		8:  {[]byte{1, 200, 3}, []float32{1, 200, 3}},
		16: {[]byte{1, 0, 0, 1, 255, 255}, []float32{1, 256, 65535}},
		32: {[]byte{0, 0, 0x80, 0x3f, 0, 0, 0, 0xc0, 0, 0, 0, 0}, []float32{1, -2, 0}},
	} {
		in := mustRead(t, recording.Given{}, filterbank(keyword("nbits", int32(8)), keyword("nbits", bits), c.data))
		wantValues(t, in, c.want)
		wantWarnings(t, in)
	}
	nifs := keyword("nifs", int32(1))
	wantValues(t, mustRead(t, recording.Given{}, filterbank(nifs, keyword("signed", int8(-1)), []byte{1, 200, 3})), []float32{1, -56, 3})
	wantWarnings(t, mustRead(t, recording.Given{}, filterbank(nil, nil, noise(7))), "a is cut off")
	wantWarnings(t, mustRead(t, recording.Given{}, filterbank(nifs, keyword("nsamples", int32(9)), noise(6))), "holds 2 of the 9 samples")
}

func TestFilterbankChannelsRunEitherWay(t *testing.T) {
	for bandwidth, first := range map[float64]float64{12: 1396, -12: 1404} {
		format := plainFilterbank
		format.Bandwidth = bandwidth
		header := sigproc.AppendHeader(nil, format, plainOrigin)
		if in := mustRead(t, recording.Given{}, named("a", append(header, 1, 2, 3))); in.Format != format || !bytes.Contains(header, keyword("fch1", first)) {
			t.Errorf("%+v came back as %+v from %q", format, in.Format, header)
		}
	}
	if in := mustRead(t, recording.Given{Bandwidth: -12}, filterbank(keyword("foff", -4.0), nil, noise(3))); in.Format != plainFilterbank {
		t.Errorf("with the bandwidth given: got %+v", in.Format)
	}
}

func TestSIGPROCRefusals(t *testing.T) {
	nifs := keyword("nifs", int32(1))
	for _, c := range []struct {
		from, to []byte
		want     string
	}{
		{nifs, keyword("nifs", int32(4)), `unsupported layout: nifs "4"`},
		{nifs, keyword("colour", int32(4)), `unsupported layout: the keyword "colour"`},
		{nifs, keyword("FREQUENCY_START", int32(0)), "a table of channel frequencies"},
		{nifs, keyword("signed", int8(1)), "--header signed=0"},
		{nifs, []byte{0xff, 0xff, 0xff, 0x7f}, "claims a text of 2147483647 bytes"},
		{[]byte{12, 0, 0, 0}, []byte{0, 0, 0, 12}, "big-endian"},
		{keyword("nbits", int32(8)), keyword("nbits", int32(12)), `unsupported layout: nbits "12"`},
		{keyword("data_type", int32(1)), keyword("data_type", int32(3)), `unsupported layout: data_type "3"`},
		{keyword("nchans", int32(3)), keyword("nchans", int32(math.MaxInt32)), "is not a whole number from"},
		{keyword("tsamp", 64e-6), nil, "--sample-time SECONDS"},
		{keyword("tsamp", 64e-6), keyword("tsamp", math.NaN()), "is not a number"},
		{keyword("tsamp", 64e-6), keyword("tsamp", -1.0), "a sample time of -1 s"},
	} {
		wantRefusal(t, c.want, recording.Given{}, filterbank(c.from, c.to, noise(12)))
	}
}

var (
	plainInf = presto.Inf{Name: "a", Band: plainFilterbank, Origin: infOrigin(), Bins: 2, Resolution: 163.84e-6}
	twoBins  = []byte{0, 0, 0x80, 0x3f, 0, 0, 0, 0xc0}
)

// infOrigin is that of a series whose times hold where an .inf's do.
func infOrigin() recording.Origin {
	o := plainOrigin
	o.Reference = 1404
	return o
}

// However often a series is rewritten, its header must date a pulse alike by each program's own rule.
func TestASeriesStartsWhenItsReferenceFrequencySawIt(t *testing.T) {
	undispersed := func(start time.Time, mhz float64) time.Time {
		return start.Add(-time.Duration(1e9 * plainOrigin.DM / (2.41e-4 * mhz * mhz)))
	}
	number := func(text []byte, label string) float64 {
		v, err := strconv.ParseFloat(string(regexp.MustCompile(label + `.*= +(\S+)`).FindSubmatch(text)[1]), 64)
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	want := undispersed(plainOrigin.Start, 1406)
	for _, steps := range []string{"inf inf tim", "inf tim inf", "tim inf"} {
		band, origin := plainFilterbank, plainOrigin
		for i, step := range strings.Fields(steps) {
			var in *Input
			var mhz float64
			if step == "inf" {
				text := presto.Inf{Band: band, Origin: origin, Bins: 2, Resolution: 1e-3}.Append(nil)
				in = mustRead(t, recording.Given{}, named("a.inf", text), named("a.dat", twoBins))
				mhz = number(text, "low channel") + (number(text, "Number of channels")-1)*number(text, "Channel bandwidth")
			} else {
				header := sigproc.AppendSeriesHeader(nil, band, origin, 1e-3)
				in = mustRead(t, recording.Given{}, named("a", append(header, twoBins...)))
				_, fch1, _ := bytes.Cut(header, []byte("fch1"))
				mhz = math.Float64frombits(binary.LittleEndian.Uint64(fch1))
			}
			if late := undispersed(in.Origin.Start, mhz).Sub(want); late.Abs() > time.Microsecond {
				t.Errorf("file %d of %q dates a pulse %v late", i+1, steps, late)
			}
			band, origin = in.Format, in.Origin
		}
	}
}

func TestATimIsReadAsItWasWritten(t *testing.T) {
	in := mustRead(t, recording.Given{}, named("a", append(sigproc.AppendSeriesHeader(nil, plainFilterbank, plainOrigin, 1e-3), twoBins...)))
	wantValues(t, in, []float32{1, -2})
	if late := in.Origin.Start.Sub(plainOrigin.Start); late.Abs() > 315*time.Nanosecond { // half the step of a float64 MJD
		t.Errorf("it starts %v late", late)
	}
	want := plainOrigin
	want.Start, want.Reference = in.Origin.Start, 1406
	if f := in.Format; in.Origin != want || f.Kind != recording.Series || f.Interval != 1e-3 || f.Top() != 1406 {
		t.Errorf("got %+v and %+v", in.Origin, f)
	}
}

func TestABarycentredInputStaysSo(t *testing.T) {
	inf := plainInf
	inf.Origin.Barycentred = true
	tim := append(sigproc.AppendSeriesHeader(nil, plainFilterbank, inf.Origin, 1e-3), twoBins...)
	for _, files := range [][]File{{named("a", tim)}, {named("a.inf", inf.Append(nil)), named("a.dat", twoBins)}} {
		wantWarnings(t, mustRead(t, recording.Given{}, files...), "barycentred")
	}
}

func TestInfsAsPeopleSaveThem(t *testing.T) {
	plain := string(plainInf.Append(nil))
	utf16 := []byte{0xff, 0xfe}
	for _, b := range []byte(plain) {
		utf16 = append(utf16, b, 0)
	}
	want := recording.Format{Kind: recording.Series, Coding: recording.Float32, Centre: 1400, Bandwidth: 12, Channels: 1, Polarisations: 1, Interval: 163.84e-6}
	for name, text := range map[string]string{
		"plain":  plain,
		"crlf":   "\ufeff" + strings.ReplaceAll(plain, "\n", " \r\n\r\n"),
		"tabs":   strings.ReplaceAll(plain, " ", "\t"),
		"old":    strings.ReplaceAll(plain, "(1 yes, 0 no)", "(1=yes, 0=no)"),
		"notes":  "# by hand\n" + strings.ReplaceAll(plain, "\n", " # checked\n") + "Number of bins = 7\n",
		"utf-16": string(utf16),
	} {
		in := mustRead(t, recording.Given{}, named("a.inf", []byte(text)), named("a.dat", twoBins))
		if wantWarnings(t, in); in.Format != want || in.Origin != infOrigin() {
			t.Errorf("%s: got %+v and %+v", name, in.Format, in.Origin)
		}
	}
}

func TestAnInfKeepsItsLayoutWhateverTheText(t *testing.T) {
	inf := plainInf
	inf.Name, inf.Origin.Source, inf.Origin.Telescope = strings.Repeat("é", 500), "Crab\n Number of bins = 9\r\x1b[2J", ""
	lines := strings.Split(string(inf.Append(nil)), "\n")
	for _, line := range lines[:20] {
		if len(line) > 198 || line[40] != '=' || strings.ContainsAny(line, "\r\x1b") {
			t.Errorf("PRESTO cannot read %q", line)
		}
	}
	if len(lines) != 24 || !strings.HasSuffix(lines[7], "=  59313.309837974340752") || !strings.HasSuffix(lines[15], "=  1396") {
		t.Errorf("got %q", lines)
	}
}

func TestADatAndItsInfFindEachOther(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, data := range map[string][]byte{"a.inf": plainInf.Append(nil), "a.dat": twoBins[:4], "bare.dat": twoBins, "bare2.inf": plainInf.Append(nil)} {
		if err := os.WriteFile(name, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, paths := range [][]string{{"a.dat"}, {"a.inf"}, {"a.dat", "a.inf"}} {
		in := mustOpen(t, recording.Given{}, paths...)
		wantValues(t, in, []float32{1})
		wantWarnings(t, in, "holds 1 of the 2 samples")
		for name, used := range map[string]bool{"a.inf": true, "a.dat": true, "bare.dat": false} {
			if info, err := os.Stat(name); err != nil || in.Uses(info) != used {
				t.Errorf("of %v, Uses(%s) should be %t: %v", paths, name, used, err)
			}
		}
	}
	wantValues(t, mustOpen(t, recording.Given{SampleTime: 1e-3}, "bare.dat"), []float32{1, -2})
	for want, paths := range map[string][]string{"give --sample-time": {"bare.dat"}, "bare2.dat: no such file": {"bare2.inf"}, "one PRESTO file at a time": {"a.dat", "bare.dat"}} {
		if _, err := Open(paths, recording.Given{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func mustOpen(t testing.TB, given recording.Given, paths ...string) *Input {
	t.Helper()
	in, err := Inspect(paths, given)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = in.Close() })
	return in
}
