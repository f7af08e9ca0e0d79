package picture

import (
	"bytes"
	"image/color"
	"image/png"
	"testing"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/periodicity"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// The least that a search can hand over leaves the axes with no extent of their own.
func TestDrawsOneTrialOfTwoPhases(t *testing.T) {
	plan, err := dedisperse.NewPlan(recording.Format{Centre: 408, Bandwidth: 1, Channels: 1, Polarisations: 1}, 1e6, dedisperse.Trials{From: 3, Count: 1}, 0)
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	c := periodicity.Candidate{
		DM: 3, Period: 1.5e-4, SNR: 9, ByTrial: []float64{9},
		Profile: []float64{-6, 6}, Parts: [][]float64{{-3, 3}, {-3, 3}, {-3, 3}, {-3, 3}},
	}
	if err := WritePNG(&file, "$x_1\\.dada", plan, c); err != nil {
		t.Fatal(err)
	}
	image, err := png.Decode(&file)
	if err != nil {
		t.Fatal(err)
	}
	seen, size := map[color.Color]bool{}, image.Bounds().Size()
	for y := range size.Y {
		for x := size.X * 3 / 4; x < size.X*7/8; x++ {
			seen[color.RGBAModel.Convert(image.At(x, y))] = true
		}
	}
	if !seen[accent] {
		t.Error("the best trial is not marked")
	}
}
