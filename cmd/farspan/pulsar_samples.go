package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/farspan-hpc/farspan/apps/pulsar/input"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const (
	maxShownSamples = 1 << 22 // times × channels
	maxShownColumns = 8       // in a table for people
)

// A sampleWindow is the part of a recording that pulsar info shows.
type sampleWindow struct {
	firstTime                     int64
	times, firstChannel, channels int
}

// timeSamples holds the samples of one time, by channel and polarisation.
type timeSamples [][]sample

// A sample is one real value, or the two parts of a complex one.
type sample []float32

// MarshalJSON writes a number or a pair. What JSON cannot hold, such as NaN, is null.
func (s sample) MarshalJSON() ([]byte, error) {
	if len(s) == 2 {
		return json.Marshal([]float32(s))
	}
	if v := float64(s[0]); math.IsNaN(v) || math.IsInf(v, 0) {
		return []byte("null"), nil
	}
	return json.Marshal(s[0])
}

func (s sample) String() string {
	if len(s) == 2 {
		return fmt.Sprintf("%g%+gi", s[0], s[1])
	}
	return fmt.Sprint(s[0])
}

func (w sampleWindow) read(in *input.Input) ([]timeSamples, error) {
	f := in.Format
	if w.firstTime < 0 || w.times < 0 || w.firstChannel < 0 || w.channels < 1 {
		return nil, errors.New("--samples, --from-sample and --from-channel cannot be negative, nor --channels below 1")
	}
	if w.firstChannel >= f.Channels || w.firstTime > in.Times() {
		return nil, fmt.Errorf("--from-sample and --from-channel count from 0, and there are %s of %s", countOf(in.Times(), "sample"), countOf(int64(f.Channels), "channel"))
	}
	times, channels := min(int64(w.times), in.Times()-w.firstTime), min(w.channels, f.Channels-w.firstChannel)
	if times > int64(maxShownSamples/channels) {
		return nil, fmt.Errorf("--samples × --channels can be %d at most", maxShownSamples)
	}
	parts := 1
	if f.Kind == recording.Voltages && !f.Real {
		parts = 2
	}
	perChannel := f.Polarisations * parts
	shown := make([]timeSamples, 0, times)
	for atOnce := int64(max(1, 1<<16/f.Channels)); int64(len(shown)) < times; {
		done := int64(len(shown))
		values, err := in.Values(w.firstTime+done, int(min(atOnce, times-done)))
		if err != nil {
			return nil, err
		}
		for row := range slices.Chunk(values, f.Channels*perChannel) {
			var samples timeSamples
			for channel := range slices.Chunk(slices.Clone(row[w.firstChannel*perChannel:][:channels*perChannel]), perChannel) {
				samples = append(samples, slices.Collect(slices.Chunk(sample(channel), parts)))
			}
			shown = append(shown, samples)
		}
	}
	return shown, nil
}

// print writes a table with a row for each time, of as many channels as fit a terminal.
func (w sampleWindow) print(out io.Writer, shown []timeSamples) {
	if len(shown) == 0 {
		return
	}
	channels := min(len(shown[0]), maxShownColumns/len(shown[0][0]))
	fmt.Fprint(out, "\nsample")
	for c := range channels {
		fmt.Fprintf(out, "\tchannel %d%s", w.firstChannel+c, strings.Repeat("\t", len(shown[0][0])-1))
	}
	for i, samples := range shown {
		fmt.Fprintf(out, "\n%d", w.firstTime+int64(i))
		for _, s := range slices.Concat(samples[:channels]...) {
			fmt.Fprintf(out, "\t%v", s)
		}
	}
	fmt.Fprintln(out)
}
