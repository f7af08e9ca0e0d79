package picture

import (
	"bytes"
	"image/color"
	"image/png"
	"testing"

	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
	"github.com/farspan-hpc/farspan/apps/pulsar/transient"
)

// The least that a search can hand over leaves the axes with no extent of their own.
func TestDrawsOneTrial(t *testing.T) {
	var file bytes.Buffer
	profile := []float32{-6, 6}
	view := transient.View{Step: 1e-3, ByDM: []detect.Strength{{DM: 3, SNR: 9}}, Profile: profile, Plane: [][]float32{profile}}
	if err := Pulse(&file, "$x_1\\.dada", transient.Pulse{DM: 3, SNR: 9}, view); err != nil {
		t.Fatal(err)
	}
	image, err := png.Decode(&file)
	if err != nil {
		t.Fatal(err)
	}
	marked, size := false, image.Bounds().Size()
	for y := range size.Y / 3 {
		for x := size.X * 3 / 4; x < size.X*7/8; x++ {
			marked = marked || color.RGBAModel.Convert(image.At(x, y)) == accent
		}
	}
	if !marked {
		t.Error("the best trial is not marked")
	}
}
