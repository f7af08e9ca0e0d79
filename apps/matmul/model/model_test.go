package model

import (
	"math"
	"slices"
	"testing"
)

func wantNear(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) {
		t.Errorf("%s is %.5f, want %.5f", what, got, want)
	}
}

// The chapter's networks at n = 2000, with speeds in Mflop/s. It takes 10 Mbit/s Ethernet to carry 2²⁰ bytes a second.
func TestTheChaptersNetworks(t *testing.T) {
	const n = 2000
	for _, c := range []struct {
		name                             string
		speeds                           []float64
		bytesPerSecond                   float64
		sequential, overlapped, seq, ovr float64
	}{
		{"LIDI, 2", slices.Repeat([]float64{580}, 2), 10 << 20, 15.3155, 14.5526, 1.8007, 1.8951},
		{"LIDI, 4", slices.Repeat([]float64{580}, 4), 10 << 20, 8.4207, 7.2763, 3.2752, 3.7903},
		{"LIDI, 8", slices.Repeat([]float64{580}, 8), 10 << 20, 4.9733, 3.6381, 5.5455, 7.5806},
		{"CeTAD, 5", []float64{314, 241, 242, 219, 108}, 1 << 20, 29.4901, 18.1051, 1.7274, 2.8137},
		{"CeTAD, 10", []float64{307, 236, 236, 216, 104, 94, 69, 33, 25, 18}, 1 << 20, 27.2139, 16.4543, 1.9146, 3.1666},
	} {
		t.Run(c.name, func(t *testing.T) {
			net := Network{Speeds: c.speeds, Reference: c.speeds[0], Flops: (2*n*n*n - n*n) / 1e6, Transfer: 4 * n * n / c.bytesPerSecond}
			const lastDigit = 0.51e-4
			wantNear(t, "t_seq", net.SequentialTime(), c.sequential, lastDigit)
			wantNear(t, "t_over", net.OverlappedTime(), c.overlapped, lastDigit)
			wantNear(t, "SeqMsg", net.Speedups().SeqMsg, c.seq, lastDigit)
			wantNear(t, "OverMsg", net.Speedups().OverMsg, c.ovr, lastDigit)
		})
	}
}

func TestTheChaptersMachineThatSwaps(t *testing.T) {
	net := Network{Speeds: []float64{1000, 800, 700, 500, 300}, Reference: 700, Flops: 1}
	wantNear(t, "Comp(rsf)", net.Speedups().CompRSF, 3.3, 1e-9)
	wantNear(t, "Comp(Mf)", net.Speedups().CompMf, 4.71, 0.005)
	net.Speeds = net.Speeds[:2]
	wantNear(t, "Comp(Mf) of two", net.Speedups().CompMf, 2.57, 0.005)
}

func TestWideAreaGivesTheChaptersTimesInItsSetting(t *testing.T) {
	for sites := 2; sites < 9; sites++ {
		for _, transfer := range []float64{0, 0.3, 1, 7} {
			net := Network{Speeds: slices.Repeat([]float64{1}, sites), Flops: float64(sites), Latency: 0.02, Transfer: transfer}
			var wide WideArea
			for i := range sites {
				wide.Sites = append(wide.Sites, Site{Computing: 1, Latency: net.Latency, Transfer: transfer})
				wide.Turns = append(wide.Turns, Turn{Owner: i, Part: 1 / float64(sites)})
			}
			wantNear(t, "overlapped", slices.Max(wide.Overlapped()), net.OverlappedTime(), 1e-9)
			acknowledgements := float64(sites) * net.Latency
			wantNear(t, "sequential", slices.Max(wide.Sequential()), net.SequentialTime()+acknowledgements, 1e-9)
		}
	}
}

func TestOneOwnersBlocksFollowEachOtherDownTheLink(t *testing.T) {
	wide := WideArea{
		Sites: []Site{{Computing: 1, Latency: 0.5, Transfer: 8}, {Computing: 2}},
		Turns: slices.Repeat([]Turn{{Owner: 0, Part: 0.25}}, 4),
	}
	if got, want := wide.Overlapped(), []float64{1, 8 + 0.5 + 0.5}; !slices.Equal(got, want) {
		t.Errorf("the sites end at %v, want %v", got, want)
	}
}
