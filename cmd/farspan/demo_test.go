package main

import (
	"bytes"
	"encoding/json"
	"image/png"
	"io"
	"math"
	"os"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
)

func TestTheDemoFindsAndDrawsItsPulsar(t *testing.T) {
	t.Chdir(t.TempDir())
	d := fullDemo() // narrower and shorter, and so brighter
	d.observation.Format = defaultObservation().Format
	d.observation.Duration, d.observation.Pulsar.Brightness = 500*time.Millisecond, 0.5
	d.trials, d.calibration = dedisperse.Trials{From: 14, Step: 2, Count: 5}, 0

	var out bytes.Buffer
	cmd := &cobra.Command{Use: "farspan"}
	cmd.AddCommand(newDemoCommand(d))
	cmd.SetArgs([]string{"demo", "--json"})
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	if err := cmd.ExecuteContext(t.Context()); err != nil {
		t.Fatal(err)
	}
	type signal struct {
		DM     float64 `json:"dm"`
		Period float64 `json:"period_s"`
		SNR    float64 `json:"snr"`
	}
	var got struct {
		Injected   signal
		Candidates []signal
		Emulated   bool
		Sites      []struct{ Share float64 }
		Picture    string
	}
	if err := json.Unmarshal(out.Bytes(), &got); err != nil || len(got.Candidates) != 1 || len(got.Sites) != 3 || !got.Emulated {
		t.Fatalf("want one candidate from three emulated sites; got %v in\n%s", err, &out)
	}
	want := signal{DM: d.observation.Pulsar.DM, Period: d.observation.Pulsar.Period}
	if c := got.Candidates[0]; got.Injected != want || c.DM != want.DM || math.Abs(c.Period/want.Period-1) > 2e-4 || c.SNR < 20 {
		t.Errorf("found %+v of %+v; want %+v", c, got.Injected, want)
	}
	if sum := got.Sites[0].Share + got.Sites[1].Share + got.Sites[2].Share; math.Abs(sum-1) > 1e-9 {
		t.Errorf("the shares add up to %g", sum)
	}

	drawn, err := os.ReadFile("farspan-demo.png")
	if err != nil || got.Picture != "farspan-demo.png" {
		t.Fatalf("the picture is said to be %q: %v", got.Picture, err)
	}
	picture, err := png.Decode(bytes.NewReader(drawn))
	if err != nil {
		t.Fatal(err)
	}
	// The pulse is a bright stripe down the middle of the dark panel at the lower left.
	size := picture.Bounds().Size()
	brightness := func(x float64) (sum uint32) {
		for y := size.Y * 55 / 100; y < size.Y*85/100; y++ {
			red, _, _, _ := picture.At(int(x*float64(size.X)), y).RGBA()
			sum += red
		}
		return sum
	}
	if on, off := brightness(0.305), brightness(0.15); on < 2*off {
		t.Errorf("the picture's brightness is %d on the pulse and %d off it", on, off)
	}
}
