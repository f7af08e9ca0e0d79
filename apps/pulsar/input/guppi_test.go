package input

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// A guppiScan makes files of complex voltages in channels of 1 MHz.
type guppiScan struct {
	channels, pols, bits int
	rows, overlap        int
	simple, directIO     bool
}

var plainGUPPI = guppiScan{channels: 3, pols: 2, bits: 8, rows: 100, overlap: 12}

const packetsPerBlock = 4

// code returns the stored bits of a value, and their level.
func (g guppiScan) code(row, channel, part int) (code byte, level float32) {
	code = byte(uint32(row*7919+channel*104729+part*611953)*2654435761>>24) >> (8 - g.bits)
	if g.bits == 2 {
		return code, []float32{3.316505, 1, -1, -3.316505}[code]
	}
	return code, float32(int8(code<<(8-g.bits)) >> (8 - g.bits))
}

func (g guppiScan) file(blocks ...int) (file []byte) {
	parts, advance := 2*g.pols, g.rows-g.overlap
	pad := func() {
		for g.directIO && len(file)%512 != 0 {
			file = append(file, 0)
		}
	}
	for _, block := range blocks {
		data := make([]byte, g.rows*g.channels*parts*g.bits/8)
		for i := range g.rows * g.channels * parts {
			channel, row := i/parts/g.rows, i/parts%g.rows
			if g.simple {
				channel, row = i/parts%g.channels, i/parts/g.channels
			}
			code, _ := g.code(block*advance+row, channel, i%parts)
			data[i*g.bits/8] |= code << (8 - g.bits - i*g.bits%8)
		}
		cards := fmt.Sprintf("SRC_NAME= 'B0329+54'|OBSFREQ = '1400.0  '|OBSBW   = -%d / MHz|CHAN_BW = -1|TBIN    = 1E-06|OBSNCHAN= %[1]d|NPOL    = %d|NBITS   = %d|"+
			"BLOCSIZE= %d|OVERLAP = %d|PKTSIZE = %d|PKTIDX  = %d|STT_IMJD= 58132|STT_SMJD= 51093|STT_OFFS= 0.5|PKTFMT  = '%s'|DIRECTIO= '%d'|END",
			g.channels, g.pols*g.pols, g.bits, len(data), g.overlap, advance*g.channels*parts/packetsPerBlock, block*packetsPerBlock,
			map[bool]string{true: "SIMPLE", false: "1SFA"}[g.simple], map[bool]int{true: 1}[g.directIO])
		for card := range strings.SplitSeq(cards, "|") {
			file = fmt.Appendf(file, "%-80s", card)
		}
		pad()
		file = append(file, data...)
		pad()
	}
	return file
}

func (g guppiScan) levels(from, to int) (levels []float32) {
	for row := from; row < to; row++ {
		for i := range g.channels * 2 * g.pols {
			_, level := g.code(row, i/(2*g.pols), i%(2*g.pols))
			levels = append(levels, level)
		}
	}
	return levels
}

func TestGUPPILayouts(t *testing.T) {
	for _, bits := range []int{2, 4, 8} {
		for i := range 16 {
			g := guppiScan{channels: 1 + 2*(i&1), pols: 1 + i>>1&1, bits: bits, rows: 100, overlap: 12, simple: i&4 != 0, directIO: i&8 != 0}
			t.Run(fmt.Sprintf("%+v", g), func(t *testing.T) {
				in := mustRead(t, recording.Given{}, named("a", g.file(2, 3, 4)))
				wantValues(t, in, g.levels(2*88, 4*88+100))
				wantWarnings(t, in)
				start := time.Date(2018, 1, 14, 14, 11, 33, 500_176_000, time.UTC)
				if in.Format.Bandwidth != -float64(g.channels) || in.Format.Centre != 1400 || !in.Origin.Start.Equal(start) || in.Origin.Source != "B0329+54" {
					t.Errorf("got %+v and %+v", in.Format, in.Origin)
				}
			})
		}
	}
}

func TestGUPPITimeCountsFromPKTSTART(t *testing.T) {
	const earlier = 1 << 30 // blocks, before this scan
	file := bytes.ReplaceAll(plainGUPPI.file(earlier+2, earlier+3), fmt.Appendf(nil, "%-80s", "STT_OFFS= 0.5"), fmt.Appendf(nil, "PKTSTART= %-70d", earlier*packetsPerBlock))
	want := time.Date(2018, 1, 14, 14, 11, 33, 176_000, time.UTC)
	if got := mustRead(t, recording.Given{}, named("a", file)).Origin.Start; !got.Equal(want) {
		t.Errorf("it starts at %v, want %v", got, want)
	}
}

func TestGUPPIBlocksLargerThanOneRead(t *testing.T) {
	g := guppiScan{channels: 64, pols: 2, bits: 8, rows: 2100}
	wantValues(t, mustRead(t, recording.Given{}, named("a", g.file(0))), g.levels(0, g.rows))
}

func TestGUPPILostBlocksKeepTheirTime(t *testing.T) {
	g := plainGUPPI
	for _, files := range [][]File{
		{named("a", g.file(0, 2, 3))},
		{named("b", g.file(3)), named("a", g.file(0, 2))},
		{named("b", g.file(2, 3)), named("a", g.file(0))},
	} {
		in := mustRead(t, recording.Given{LostAsZeros: true}, files...)
		wantValues(t, in, slices.Concat(g.levels(0, 100), make([]float32, 76*12), g.levels(176, 364)))
		wantWarnings(t, in, "1 of 4 blocks are lost")
	}
}

func TestGUPPIIsUsedUpToACut(t *testing.T) {
	g := plainGUPPI
	whole, block := g.file(0, 1, 2), len(g.file(0))
	for _, c := range []struct{ cut, rows int }{{1, 275}, {200, 226}, {390, 188}, {1200, 188}, {block - 100, 188}} {
		in := mustRead(t, recording.Given{}, named("a", whole[:len(whole)-c.cut]))
		wantValues(t, in, g.levels(0, c.rows))
		wantWarnings(t, in, "a is cut off")
	}
	in := mustRead(t, recording.Given{}, named("a", slices.Concat(whole, noise(5000))))
	wantValues(t, in, g.levels(0, 276))
	wantWarnings(t, in, fmt.Sprintf("used only up to byte %d", len(whole)))
}

func TestGUPPIRefusals(t *testing.T) {
	g := plainGUPPI
	edit := func(file []byte, from, to string) []byte {
		return bytes.ReplaceAll(file, fmt.Appendf(nil, "%-80s", from), fmt.Appendf(nil, "%-80s", to))
	}
	for _, c := range []struct{ from, to, want string }{
		{"NBITS   = 8", "NBITS   = 16", `unsupported layout: NBITS "16"`},
		{"PKTFMT  = '1SFA'", "PKTFMT  = 'VDIF'", `unsupported layout: PKTFMT "VDIF"`},
		{"STT_OFFS= 0.5", "NANTS   = 3", `unsupported layout: NANTS "3"`},
		{"BLOCSIZE= 1200", "BLOCSIZE= 1200000000000000", "BLOCSIZE \"1200000000000000\" is not a whole number from"},
		{"BLOCSIZE= 1200", "BLOCSIZE= 1201", "does not hold whole samples"},
		{"OVERLAP = 12", "OVERLAP = 100", "OVERLAP"},
		{"NPOL    = 4", "COMMENT", "--header NPOL=VALUE"},
		{"TBIN    = 1E-06", "TBIN    = 8E-07", "TBIN 8e-07 contradicts"},
		{"PKTIDX  = 8", "PKTIDX  = 9", "PKTIDX is 9"},
		{"PKTIDX  = 8", "PKTIDX  = 800000000", "time jumps"},
	} {
		wantRefusal(t, c.want, recording.Given{}, named("a", edit(g.file(0, 1, 2), c.from, c.to)))
	}
	stranger := edit(g.file(1), "STT_SMJD= 51093", "STT_SMJD= 51094")
	wantRefusal(t, "b is not of the same observation as a: it has STT_SMJD", recording.Given{}, named("a", g.file(0)), named("b", stranger))
	wantRefusal(t, "both start at PKTIDX 0", recording.Given{}, named("a", g.file(0)), named("b", g.file(0)))
}
