package tune

import (
	"context"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/record"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

var actualSpeeds = []float64{1, 2, 4}

// recordSteps runs a program that shares each step's work by the speeds that it is told, and ends it with a barrier.
func recordSteps(t *testing.T, told []float64, marks bool) (run *record.Record) {
	const steps, stepWork = 5, 14.0 // seconds at a speed of 1
	program := func(ctx context.Context, world *globalcomm.Comm) error {
		here := world.SiteOf(world.Rank())
		share := stepWork * told[here] / (2 * (told[0] + told[1] + told[2]))
		if marks {
			defer world.StartWork(globalcomm.Plan{Unit: "cells", Amount: steps * share}).Finish(steps * share)
		}
		for range steps {
			time.Sleep(time.Duration(share / actualSpeeds[here] * float64(time.Second)))
			if err := world.Barrier(ctx); err != nil {
				return err
			}
		}
		return nil
	}
	synctest.Test(t, func(t *testing.T) {
		var err error
		layout := testbed.Layout{Ranks: []int{2, 2, 2}, Speeds: told, Shape: emulate.Shape{Delay: 20 * time.Millisecond}}
		if run, err = testbed.New(t, layout).Record(t.Context(), program); err != nil {
			t.Fatal(err)
		}
	})
	return run
}

func TestOneRunTunesTheNext(t *testing.T) {
	for _, c := range []struct {
		guess []float64
		marks bool
		split Split
	}{{[]float64{1, 1, 1}, false, Even}, {[]float64{300, 200, 100}, false, Weighted}, {[]float64{3, 2, 1}, true, Even}} {
		if !c.marks && testbed.RaceDetectorIsOn() {
			continue
		}
		first := recordSteps(t, c.guess, c.marks)
		lessons, err := Learn(first, c.guess, c.split)
		if err != nil {
			t.Fatal(err)
		}
		second := recordSteps(t, []float64{lessons.Sites[0].Speed, lessons.Sites[1].Speed, lessons.Sites[2].Speed}, false)
		uneven := slices.ContainsFunc(second.Sites, func(s record.Site) bool { return math.Abs(s.Compute/second.Sites[0].Compute-1) > 0.01 })
		if uneven || second.Seconds > first.Seconds/2 {
			t.Errorf("%s: %+v took a run from %.1f s to %.1f s; uneven: %v", lessons.Split, lessons.Sites, first.Seconds, second.Seconds, uneven)
		}
	}
}
