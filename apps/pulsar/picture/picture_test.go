package picture

import (
	"bytes"
	"image/color"
	"image/png"
	"io"
	"testing"

	"github.com/farspan-hpc/farspan/apps/pulsar/detect"
	"github.com/farspan-hpc/farspan/apps/pulsar/periodicity"
	"github.com/farspan-hpc/farspan/apps/pulsar/transient"
)

// The least that a search can hand over leaves the axes with no extent of their own.
func TestDrawsOneTrial(t *testing.T) {
	const caption = "$x_1\\.dada"
	byDM, profile := []detect.Strength{{DM: 3, SNR: 9}}, []float32{-6, 6}
	for name, draw := range map[string]func(io.Writer) error{
		"candidate": func(w io.Writer) error {
			return Candidate(w, caption, detect.Grid{Bins: 100, Resolution: 1e-4},
				periodicity.Candidate{DM: 3, Period: 2e-4, SNR: 9, ByDM: byDM, Profile: profile, Parts: [][]float32{profile, profile}})
		},
		"pulse": func(w io.Writer) error {
			return Pulse(w, caption, transient.Pulse{DM: 3, SNR: 9}, transient.View{Step: 1e-3, ByDM: byDM, Profile: profile, Plane: [][]float32{profile}})
		},
	} {
		var file bytes.Buffer
		if err := draw(&file); err != nil {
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
			t.Errorf("the %s's best trial is not marked", name)
		}
	}
}
