package dada

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const plain = "HDR_SIZE 4096\nFREQ 320.0\nBW -16\nTSAMP 0.0625\nNBIT 8\nNDIM 2\nNPOL 2\nNCHAN 1\n"

var plainFormat = recording.Format{Centre: 320, Bandwidth: -16, Channels: 1, Polarisations: 2}

func padded(text string, size int) []byte {
	return append([]byte(text), make([]byte, size-len(text))...)
}

func TestRealRecordings(t *testing.T) {
	dir := os.Getenv("FARSPAN_TESTDATA")
	if dir == "" {
		t.Skip("FARSPAN_TESTDATA does not name a folder of recordings")
	}
	for name, want := range map[string]struct {
		format  recording.Format
		samples int64
		values  [2][]complex64
	}{
		"sample.dada": {
			recording.Format{Centre: 320, Bandwidth: 16, Channels: 1, Polarisations: 2}, 16000,
			[2][]complex64{{-38 - 38i, -38 - 38i, -105 + 60i}, {-38 - 38i, -40, 85 - 15i}},
		},
		"sample_meerkat.dada": {
			recording.Format{Centre: 1400, Bandwidth: 400, Channels: 1, Polarisations: 2, Real: true}, 28672 / 4,
			[2][]complex64{{-15, -20, -14, -8}, {5, 40, 2, -7}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			file, err := os.Open(filepath.Join(dir, "pulsar", name))
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = file.Close() })
			r, err := Read(file)
			if err != nil || r.Format != want.format || r.Samples != want.samples {
				t.Fatalf("got %+v, %v; want %+v and %d samples", r, err, want.format, want.samples)
			}
			raw := make([]byte, 16)
			if _, err := r.Data.ReadAt(raw, 0); err != nil {
				t.Fatal(err)
			}
			for pol, values := range want.values {
				got := make([]complex64, len(values))
				if r.Format.Decode(got, raw, pol); !slices.Equal(got, values) {
					t.Errorf("polarisation %d is %v, want %v", pol, got, values)
				}
			}
		})
	}
}

func TestHeadersAsPeopleWriteThem(t *testing.T) {
	for name, text := range map[string]string{
		"plain":      plain,
		"crlf":       strings.ReplaceAll(plain, "\n", "\r\n"),
		"cr":         strings.ReplaceAll(plain, "\n", "\r"),
		"bom":        "\ufeff" + plain,
		"tabs":       strings.ReplaceAll(plain, " ", "\t \t"),
		"comments":   "# NBIT 2\n\n" + strings.ReplaceAll(plain, "\n", "# a note\n"),
		"lower case": strings.ToLower(plain),
		"unended":    strings.TrimSpace(plain),
		"no size":    strings.TrimPrefix(plain, "HDR_SIZE 4096\n"),
		"repeated":   plain + plain + "STATE unset\nORDER FTP\n",
	} {
		if h, err := ParseHeader(padded(text, 4096)); err != nil || h != (Header{4096, plainFormat}) {
			t.Errorf("%s: got %+v, %v", name, h, err)
		}
	}
}

func TestHeaderSizeDecidesWhatIsHeader(t *testing.T) {
	short := strings.Replace(plain, "4096", "128", 1)
	short += strings.Repeat(" ", 128-len(short)) + "\nNBIT 2\n"
	long := "HDR_SIZE 8192\n" + strings.Repeat("#\n", 3000) + strings.TrimPrefix(plain, "HDR_SIZE 4096\n")
	for size, text := range map[int]string{128: short, 8192: long} {
		if h, err := ParseHeader(padded(text, 9000)); err != nil || h != (Header{size, plainFormat}) {
			t.Errorf("%d bytes: got %+v, %v", size, h, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"NBIT 8", "NBIT 2", `unsupported layout: NBIT "2"`},
		{"NCHAN 1", "NCHAN 64", `unsupported layout: NCHAN "64"`},
		{"NPOL 2", "NPOL 4", `unsupported layout: NPOL "4"`},
		{"NCHAN 1", "INSTRUMENT MKBF", "unsupported layout: INSTRUMENT MKBF"},
		{"NCHAN 1", "ORDER FPT", `unsupported layout: ORDER "FPT"`},
		{"NCHAN 1", "STATE Intensity", `unsupported layout: STATE "INTENSITY"`},
		{"NCHAN 1", "DSB 0", "unsupported layout: DSB 0"},
		{"NCHAN 1", "FREQ 610", `FREQ as both "320.0" and "610"`},
		{"NBIT 8", "", "no NBIT"},
		{"BW -16", "", "no BW"},
		{"320.0", "320,5", `FREQ "320,5" is not a number`},
		{"320.0", "0.32 GHz", "is not a number"},
		{"320.0", "NaN", "is not a number"},
		{"320.0", "4", "the band from -4 to 12 MHz"},
		{"0.0625", "0.03125", "TSAMP 0.03125 contradicts"},
		{"4096", "-1", "HDR_SIZE"},
		{"4096", "8192", "inside its header"},
		{plain, "HEADER DADA\nHDR_SIZE 8192\n", "inside its header"},
		{plain, "\x89PNG", "not a PSRDADA recording"},
	} {
		_, err := ParseHeader(padded(strings.Replace(plain, c.from, c.to, 1), 4096))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.to, err, c.want)
		}
	}
}

// FuzzParseHeader checks that whatever is accepted is usable, and survives being written.
func FuzzParseHeader(f *testing.F) {
	f.Add([]byte(plain))
	f.Add(bytes.TrimRight(AppendHeader(nil, recording.Format{Centre: 1400, Bandwidth: 400, Channels: 1, Polarisations: 1, Real: true}), "\x00"))
	f.Fuzz(func(t *testing.T, text []byte) {
		start := padded(string(text), len(text)+4096)
		h, err := ParseHeader(start)
		if err != nil {
			return
		}
		if h.Size > len(start) || h.Format.Check() != nil {
			t.Fatalf("accepted %+v", h)
		}
		if again, err := ParseHeader(AppendHeader(nil, h.Format)); err != nil || again.Format != h.Format {
			t.Fatalf("%+v came back as %+v, %v", h.Format, again.Format, err)
		}
	})
}
