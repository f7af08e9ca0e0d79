package input

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

type example struct {
	data  []byte
	given recording.Given
}

func examples() map[string]example {
	return map[string]example{
		DADA:    {data: dadaFile("", plainDADA, noise(4000)).data},
		GUPPI:   {data: plainGUPPI.file(0, 1, 3, 4)},
		VDIF:    {plainVDIF.file(slices.Delete(inOrder(40, 1, 0), 31, 34)), plainVDIF.given("polarisations")},
		SIGPROC: {data: filterbank(nil, nil, noise(3000)).data},
	}
}

// The file arrives a few bytes at a time, and what has been read is then discarded.
func TestAGrowingFileGivesWhatTheWholeFileDoes(t *testing.T) {
	for container, e := range examples() {
		t.Run(container, func(t *testing.T) {
			finished := mustRead(t, e.given, named("a", e.data))
			e.given.Growing = true
			file := named("a", nil)
			var in *Input
			var got []byte
			for size := 0; len(file.data) < len(e.data); size += 37 {
				file.data = e.data[:min(size, len(e.data))]
				var err error
				if in == nil {
					if in, err = Read([]File{file}, e.given); errors.Is(err, recording.ErrTooShort) {
						continue
					} else if err != nil {
						t.Fatalf("at %d bytes: %v", size, err)
					}
					wantWarnings(t, in)
				}
				samples, err := in.Grow()
				more := make([]byte, int(samples)*in.Format.SampleBytes()-len(got))
				if _, readErr := in.Data.ReadAt(more, int64(len(got))); err != nil || readErr != nil {
					t.Fatalf("at %d bytes: %v, %v", size, err, readErr)
				}
				got, file.discarded = append(got, more...), int64(size-3000)
			}
			if in.Container != container || !bytes.Equal(got, allBytes(t, finished)) || !slices.Equal(in.WarningsByNow(), finished.Warnings) {
				t.Errorf("as %s, it gave other samples, or the warnings %q", in.Container, in.WarningsByNow())
			}
		})
	}
}

// Zeros would be a dip in power, and a copy of earlier data would repeat its pulses.
func TestLostVoltagesBecomeWhiteNoiseOfEachChannelsPower(t *testing.T) {
	const rows = 2000
	g, v := guppiScan{channels: 2, pols: 1, bits: 8, rows: rows}, vdifScan{channels: 2, bits: 8, parts: 2, words: rows}
	guppi, vdif := g.file(0, 2), v.file([]frame{{}, {tick: 2}})
	for i := range 2 * rows { // the second channel is quieter
		guppi[len(guppi)/2-1-i] &= 0x0f
		vdif[32+i/2*4+2+i%2] = 128 + byte(i*i%13)
	}
	for _, in := range []*Input{mustRead(t, recording.Given{}, named("a", guppi)), mustRead(t, v.given(""), named("a", vdif))} {
		values, err := in.Values(0, 3*rows)
		if err != nil {
			t.Fatal(err)
		}
		wantValues(t, in, values)
		for column := range 4 {
			var before, lost []float64
			for row := range rows {
				before, lost = append(before, float64(values[4*row+column])), append(lost, float64(values[4*(rows+row)+column]))
			}
			// The limits are over 4 standard errors.
			ratio := floats.Dot(lost, lost) / floats.Dot(before, before)
			copied, coloured := stat.Correlation(before, lost, nil), stat.Correlation(lost[1:], lost[:rows-1], nil)
			if !(math.Abs(ratio-1) < 0.1 && math.Abs(copied) < 0.1 && math.Abs(coloured) < 0.1) {
				t.Errorf("%s, column %d: %g times the power, with correlations of %g and %g", in.Container, column, ratio, copied, coloured)
			}
		}
	}
}

func TestAnUnknownFormatIsNotTooShort(t *testing.T) {
	for _, data := range [][]byte{make([]byte, 5000), bytes.Repeat([]byte("no recording\n"), 400), []byte("\x89HDF\r\n")} {
		if _, err := Read([]File{named("a", data)}, recording.Given{}); !errors.Is(err, recording.ErrUnknownFormat) || errors.Is(err, recording.ErrTooShort) {
			t.Errorf("%.10q: got %v", data, err)
		}
	}
}

// fuzz checks that whatever is opened can be read at both ends, and that a search of it would have a sound format.
func fuzz(f *testing.F, given recording.Given, files func(data []byte) []File, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, data []byte, withGiven bool) {
		in, err := inspect(map[bool]recording.Given{true: given}[withGiven], files(data)...)
		if err != nil || in.Samples == 0 {
			return
		}
		for _, at := range []int64{0, in.Times() / 2, in.Times() - 1} {
			if _, err := in.Values(at, 1); err != nil {
				t.Fatalf("time %d of %d: %v", at, in.Times(), err)
			}
		}
		if rate := in.Format.Rate(); in.Searchable() == nil && !(rate > 0 && rate < 1e13) {
			t.Fatalf("accepted %+v", in.Format)
		}
	})
}

func alone(data []byte) []File { return []File{named("a", data)} }

func FuzzDADA(f *testing.F) {
	fuzz(f, recording.Given{}, func(text []byte) []File { return alone(append(slices.Clone(text), make([]byte, 4200)...)) },
		[]byte(plainDADA), []byte(plainDADA+"ORDER TPF\nOBS_OFFSET 64\nUTC_START 2013-07-02-01:37:40\nRA 20:16:00.2\nFILE_SIZE 400"))
}

func FuzzGUPPI(f *testing.F) {
	fuzz(f, recording.Given{}, alone, guppiScan{channels: 2, pols: 1, bits: 2, rows: 12, overlap: 4}.file(0, 1, 3))
}

func FuzzVDIF(f *testing.F) {
	v := vdifScan{channels: 1, bits: 2, parts: 1, words: 2}
	fuzz(f, v.given("polarisations"), func(data []byte) []File { return []File{named("a.vdif", data)} }, v.file(inOrder(4, 1, 0)))
}

func FuzzSIGPROC(f *testing.F) {
	fuzz(f, recording.Given{}, alone, filterbank(nil, nil, noise(24)).data)
}

func FuzzPRESTO(f *testing.F) {
	fuzz(f, recording.Given{}, func(inf []byte) []File { return []File{named("a.inf", inf), named("a.dat", twoBins)} }, plainInf.Append(nil))
}

// BenchmarkRead reads 16 MB files from the page cache, 4 MB of samples at a time. It counts the file's bytes.
func BenchmarkRead(b *testing.B) {
	const size = 1 << 24
	vdif := func(v vdifScan, text string, threads ...int) example {
		return example{v.file(inOrder(size/4/v.words/len(threads), threads...)), v.given(text)}
	}
	for name, build := range map[string]func() example{
		"dada": func() example { return example{data: dadaFile("", plainDADA, noise(size)).data} },
		"guppi-8bit": func() example {
			return example{data: guppiScan{channels: 64, pols: 2, bits: 8, rows: size / 256}.file(0)}
		},
		"guppi-2bit": func() example {
			return example{data: guppiScan{channels: 64, pols: 2, bits: 2, rows: size / 64}.file(0)}
		},
		"vdif-2bit-1": func() example { return vdif(vdifScan{channels: 1, bits: 2, parts: 1, words: 2000}, "", 0) },
		"vdif-2bit-8": func() example {
			return vdif(vdifScan{channels: 1, bits: 2, parts: 1, words: 1250}, "channels", 0, 1, 2, 3, 4, 5, 6, 7)
		},
		"vdif-4bit-2":  func() example { return vdif(vdifScan{channels: 1024, bits: 4, parts: 2, words: 256}, "0+1", 0, 1) },
		"sigproc-8bit": func() example { return example{data: filterbank(nil, nil, noise(size)).data} },
		"sigproc-2bit": func() example {
			return example{data: filterbank(keyword("nbits", int32(8)), keyword("nbits", int32(2)), noise(size)).data}
		},
	} {
		b.Run(name, func(b *testing.B) {
			e, path := build(), filepath.Join(b.TempDir(), "a")
			if err := os.WriteFile(path, e.data, 0o600); err != nil {
				b.Fatal(err)
			}
			in, piece := mustOpen(b, e.given, path), make([]byte, 1<<22)
			b.SetBytes(int64(len(e.data)))
			for b.Loop() {
				for at, end := int64(0), in.Samples*int64(in.Format.SampleBytes()); at < end; at += int64(len(piece)) {
					if _, err := in.Data.ReadAt(piece[:min(int64(len(piece)), end-at)], at); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
