package input

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// TestRealFiles has the values that the tests of baseband, your and sigpyproc assert, or that numpy gave.
func TestRealFiles(t *testing.T) {
	dir := os.Getenv("FARSPAN_TESTDATA")
	if dir == "" {
		t.Skip("FARSPAN_TESTDATA does not name a folder of recordings")
	}
	const high = 3.316505
	for _, c := range []struct {
		name              string
		given             recording.Given
		centre, bandwidth float64
		channels          int
		times             int64
		start             string
		first             []float32         // in the order of the Format
		channel           map[int][]float32 // at successive times
		warnings          []string
	}{
		{
			name: "sample.dada", centre: 320, bandwidth: 16, channels: 1, times: 16000, start: "2013-07-02T01:39:20Z",
			first: []float32{-38, -38, -38, -38, -38, -38, -40, 0, -105, 60, 85, -15},
		},
		{
			name: "sample_meerkat.dada", centre: 1400, bandwidth: 400, channels: 1, times: 28672 / 2, start: "2022-01-17T07:02:23.638315Z",
			first: []float32{-15, 5, -20, 40, -14, 2, -8, -7},
		},
		{
			name: "sample_puppi.raw", centre: 356.6875, bandwidth: 12.5, channels: 4, times: 3904, start: "2018-01-14T14:11:33Z",
			channel:  map[int][]float32{0: {-7, 12, 14, 21, 5, -3, 21, -1, 11, 2, 10, -12}, 1: {-32, -10, -5, -7}},
			warnings: []string{"OBSBW 0.001 contradicts"},
		},
		// The header's DAQPULSE, in local time, confirms this start to the second.
		{name: "sample_blc.raw", centre: 11467.28515625, bandwidth: 187.5, channels: 64, start: "2024-11-17T02:05:19.784399189Z", warnings: []string{"cut off"}},
		{name: "sample_vegas.raw", centre: 1551.5625, bandwidth: -100, channels: 32, start: "2021-04-28T22:15:37Z", warnings: []string{"cut off"}},
		{
			name: "sample.vdif", bandwidth: 8 * 16, channels: 8, times: 40000, start: "2014-06-16T05:56:07Z",
			channel: map[int][]float32{
				0: {-1, -1, high, -1, 1, -1, high, -1, 1, high, -1, 1},
				1: {1, 1, 1, -high, 1, 1, -high, -high, -high, high, high, -1},
				3: {-1, 1, -1, 1, -high, -1, high, -1, high, -high, 1, high},
			},
		},
		{
			name: "sample_bps1.vdif", channels: 16, times: 8000, warnings: []string{"frame 1135 of the second"},
			first: []float32{1, -1, -1, -1, 1, -1, -1, 1, -1, 1, -1, 1, -1, -1, -1, 1},
		},
		{
			name: "sample_arochime.vdif", given: recording.Given{Threads: "polarisations", Frequency: 600, Bandwidth: -400},
			centre: 600, bandwidth: -400, channels: 1024, times: 5, start: "2016-04-22T08:45:31.78875904Z",
		},
		{ // 18 6a 77 79
			name: "sample_arochime.vdif", given: recording.Given{Threads: "0", SampleRate: 0.390625},
			bandwidth: 400, channels: 1024, times: 5, first: []float32{0, -7, 2, -2, -1, -1, 1, -1},
		},
		{name: "28.fil", centre: 1297.5, bandwidth: -336, channels: 336, times: 5120, first: []float32{165, 106, 109, 121, 180, 138}},
		{name: "small.fil", centre: 1297.5, bandwidth: -336, channels: 336, times: 10, first: []float32{165, 106, 109, 121, 180, 138}},
		{name: "parkes_8bit_1.fil", centre: 2368, bandwidth: -3328, channels: 832, times: 4096, first: []float32{113, 136, 142, 92}},
		{name: "GBT_J1807-0847.tim", centre: 920, channels: 1, times: 131130, first: []float32{-28, 110, -190, 92}},
		{
			name: "GBT_J1807-0847.dat", centre: 820.390625, bandwidth: 200, channels: 1, times: 131072, start: "2021-04-09T07:26:10.00098304Z",
			first: []float32{444259, 445709, 445747, 446036},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := mustOpen(t, c.given, filepath.Join(dir, "pulsar", c.name))
			wantWarnings(t, in, c.warnings...)
			if f := in.Format; f.Centre != c.centre || f.Bandwidth != c.bandwidth || f.Channels != c.channels || in.Times() != c.times {
				t.Errorf("got %+v at %d times", f, in.Times())
			}
			if start := in.Origin.Start.Format(time.RFC3339Nano); c.start != "" && start != c.start {
				t.Errorf("starts at %s, want %s", start, c.start)
			}
			values, err := in.Values(0, int(in.Times()))
			if err != nil || !slices.Equal(values[:len(c.first)], c.first) {
				t.Fatalf("got %v, %v; want %v", values[:min(len(values), len(c.first))], err, c.first)
			}
			for channel, want := range c.channel {
				var got []float32
				each := len(values) / int(c.times) / c.channels
				for row := range slices.Chunk(values, each*c.channels) {
					got = append(got, row[channel*each:][:each]...)
				}
				if !slices.Equal(got[:len(want)], want) {
					t.Errorf("channel %d is %v, want %v", channel, got[:len(want)], want)
				}
			}
		})
	}
}
