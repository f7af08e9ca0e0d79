package input

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/dada"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const plainDADA = "HDR_SIZE 4096\nFREQ 320.0\nBW -16\nTSAMP 0.0625\nNBIT 8\nNDIM 2\nNPOL 2\nNCHAN 1\n"

var plainFormat = recording.Format{Centre: 320, Bandwidth: -16, Channels: 1, Polarisations: 2}

func dadaFile(name, header string, samples []byte) *memory {
	return named(name, append(padded(header, 4096), samples...))
}

func TestDADAHeadersAsPeopleWriteThem(t *testing.T) {
	for name, text := range map[string]string{
		"plain":      plainDADA,
		"crlf":       strings.ReplaceAll(plainDADA, "\n", "\r\n"),
		"cr":         strings.ReplaceAll(plainDADA, "\n", "\r"),
		"bom":        "\ufeff" + plainDADA,
		"tabs":       strings.ReplaceAll(plainDADA, " ", "\t \t"),
		"comments":   "# NBIT 2\n\n" + strings.ReplaceAll(plainDADA, "\n", "# a note\n"),
		"lower case": strings.ToLower(plainDADA),
		"unended":    strings.TrimSpace(plainDADA),
		"no size":    strings.TrimPrefix(plainDADA, "HDR_SIZE 4096\n"),
		"no rate":    strings.Replace(plainDADA, "TSAMP 0.0625", "", 1),
		"decimals":   strings.Replace(plainDADA, "NBIT 8", "NBIT 8.0", 1),
		"repeated":   plainDADA + plainDADA + "STATE unset\nORDER FTP\n",
	} {
		if in, err := Read([]File{dadaFile("a", text, noise(8))}, recording.Given{}); err != nil || in.Format != plainFormat || in.Samples != 2 {
			t.Errorf("%s: got %+v, %v", name, in, err)
		}
	}
}

func TestDADAHeaderSizeDecidesWhatIsHeader(t *testing.T) {
	short := strings.Replace(plainDADA, "4096", "128", 1)
	short += strings.Repeat(" ", 128-len(short)) + "\nNBIT 2\n"
	long := "HDR_SIZE 8192\n" + strings.Repeat("#\n", 3000) + strings.TrimPrefix(plainDADA, "HDR_SIZE 4096\n")
	for size, text := range map[int]string{128: short, 8192: long} {
		data := padded(text, 9000)
		wantValues(t, mustRead(t, recording.Given{}, named("a", data)), signed(data[size:]))
	}
}

func TestDADARefusals(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"NBIT 8", "NBIT 2", `unsupported layout: NBIT "2"`},
		{"NPOL 2", "NPOL 4", `unsupported layout: NPOL "4"`},
		{"NCHAN 1", "INSTRUMENT MKBF", "unsupported layout: INSTRUMENT MKBF"},
		{"NCHAN 1", "ORDER FPT", `unsupported layout: ORDER "FPT"`},
		{"NCHAN 1", "NCHAN 2\nORDER FTP", `unsupported layout: ORDER "FTP"`},
		{"NCHAN 1", "STATE Intensity", `unsupported layout: STATE "Intensity"`},
		{"NCHAN 1", "DSB 0", "unsupported layout: DSB 0"},
		{"NCHAN 1", "NCHAN 1e12", "NCHAN \"1e12\" is not a whole number from 1 to"},
		{"NCHAN 1", "FREQ 610", `FREQ as both "320.0" and "610"`},
		{"NBIT 8", "", "no NBIT; give it with --header NBIT=VALUE"},
		{"FREQ 320.0", "", "--frequency MHZ"},
		{"BW -16", "", "--sideband"},
		{"320.0", "320,5", `FREQ "320,5" is not a number`},
		{"320.0", "0.32 GHz", "is not a number"},
		{"320.0", "NaN", "is not a number"},
		{"320.0", "4", "the band from -4 to 12 MHz"},
		{"0.0625", "0.03125", "TSAMP 0.03125 contradicts"},
		{"4096", "-1", "HDR_SIZE"},
		{"4096", "99999999999", "HDR_SIZE"},
		{"4096", "8192", "inside its header"},
		{plainDADA, "\x89PNG", "not a PSRDADA"},
		{plainDADA, "SIMPLE  =", "PSRFITS"},
	} {
		wantRefusal(t, c.want, recording.Given{}, dadaFile("a", strings.Replace(plainDADA, c.from, c.to, 1), noise(16)))
	}
}

func TestGivenValuesTakeTheHeadersPlace(t *testing.T) {
	bare := dadaFile("a", "NBIT 8\nNDIM 2\n", noise(16))
	pols := map[string]string{"npol": "2"}
	for _, given := range []recording.Given{
		{Header: pols, Frequency: 320, Bandwidth: -16},
		{Header: pols, Frequency: 320, Bandwidth: 16, Sideband: "lower"},
		{Header: pols, Frequency: 320, SampleRate: 16, Sideband: "lower"},
	} {
		if in := mustRead(t, given, bare); in.Format != plainFormat || in.Warnings != nil {
			t.Errorf("%+v gave %+v and %q", given, in.Format, in.Warnings)
		}
	}
	plain := dadaFile("a", plainDADA, noise(16))
	in := mustRead(t, recording.Given{Frequency: 610, Sideband: "upper"}, plain)
	wantWarnings(t, in, "--frequency 610 takes the place of the header's 320", "sideband")
	if in.Format.Centre != 610 || in.Format.Bandwidth != 16 {
		t.Errorf("got %+v", in.Format)
	}
	wantRefusal(t, "TSAMP 0.0625 contradicts the bandwidth of 8 MHz", recording.Given{Bandwidth: 8}, plain)
	wantRefusal(t, "contradicts --sideband upper", recording.Given{Bandwidth: -16, Sideband: "upper"}, plain)
	wantRefusal(t, "--sample-time is for power", recording.Given{SampleTime: 1}, plain)
	wantRefusal(t, "are for VDIF", recording.Given{Threads: "channels"}, plain)
}

func TestDADAChannels(t *testing.T) {
	samples := noise(480)
	for _, isReal := range []bool{false, true} {
		format := recording.Format{Centre: 1400, Bandwidth: 12, Channels: 3, Polarisations: 2, Real: isReal}
		header := string(dada.AppendHeader(nil, format, 40))
		in := mustRead(t, recording.Given{}, dadaFile("a", header, samples))
		if in.Format != format {
			t.Errorf("%+v came back as %+v", format, in.Format)
		}
		wantWarnings(t, in)
		wantValues(t, in, signed(samples))

		var byPolarisation []byte
		parts := 2 / format.SampleValues()
		for row := range slices.Chunk(samples, 6*parts) {
			for _, i := range []int{0, 2, 4, 1, 3, 5} {
				byPolarisation = append(byPolarisation, row[i*parts:][:parts]...)
			}
		}
		wantValues(t, mustRead(t, recording.Given{}, dadaFile("a", strings.Replace(header, "TFP", "TPF", 1), byPolarisation)), signed(samples))
		wantWarnings(t, mustRead(t, recording.Given{}, dadaFile("a", strings.Replace(header, "ORDER", "#", 1), samples)), "no ORDER")
		wantWarnings(t, mustRead(t, recording.Given{}, dadaFile("a", header, samples[:240])), "holds 20 of the 40 samples that FILE_SIZE")
	}
}

func TestDADASeries(t *testing.T) {
	samples := noise(1000)
	part := func(name string, from, to int, extra string) File {
		return dadaFile(name, fmt.Sprintf("%sUTC_START 2013-07-02-01:37:40.25\nOBS_OFFSET %d\n%s", plainDADA, 64_000_064+from, extra), samples[from:to])
	}
	a, b, c := part("a", 0, 302, ""), part("b", 302, 700, ""), part("c", 700, 999, "")
	in := mustRead(t, recording.Given{}, c, a, b)
	wantValues(t, in, signed(samples[:996]))
	wantWarnings(t, in, "c is cut off")
	if want := time.Date(2013, 7, 2, 1, 37, 41, 250_001_000, time.UTC); !in.Origin.Start.Equal(want) {
		t.Errorf("starts at %v, want %v", in.Origin.Start, want)
	}
	wantValues(t, mustRead(t, recording.Given{}, part("a", 0, 400, "OBS_OVERLAP 98"), b), signed(samples[:700]))

	wantRefusal(t, "a gap of 398 bytes between a and c", recording.Given{}, a, c)
	wantRefusal(t, "a and a both have OBS_OFFSET", recording.Given{}, a, a)
	wantRefusal(t, "b overlaps a by 98 bytes", recording.Given{}, part("a", 0, 400, ""), b)
	wantRefusal(t, `x is not of the same observation as a: it has SOURCE "Vela"`, recording.Given{}, a, part("x", 302, 700, "SOURCE Vela"))
	wantRefusal(t, "a is PSRDADA but g is GUPPI raw", recording.Given{}, a, named("g", plainGUPPI.file(0)))
}
