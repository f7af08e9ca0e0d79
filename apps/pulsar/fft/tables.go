package fft

import (
	"math"
	"math/bits"
	"math/cmplx"
)

// Block b of any level is a remainder modulo zᵐ-c, where c = exp(-2πi·fraction(b)).

// fraction mirrors the bits of b about the binary point.
func fraction(b int) float64 { return float64(bits.Reverse32(uint32(b))) / (1 << 32) }

// A twiddle holds w, w² and w³, where w⁴ is a block's c.
type twiddle [3]complex64

func newTwiddles(blocks int) []twiddle {
	w := make([]twiddle, blocks)
	for b := range w {
		for i := range w[b] {
			w[b][i] = Phasor(-float64(i+1) * fraction(b) / 4)
		}
	}
	return w
}

// A row is a block too. With point j multiplied by c^(j/16), it takes a plain transform of 16 points.
// That factor is the product of one for the tile, in its twist, and one for the row, in laneTwists.
type twist [lanes]complex64

func newTwists(tiles int) []twist {
	twists := make([]twist, tiles)
	for t := range twists {
		for j := range lanes {
			twists[t][j] = Phasor(-float64(j) * fraction(t) / tilePoints)
		}
	}
	return twists
}

// newTurns returns exp(-πi·k/n) for the first bin k of each tile. Times laneTurns, it is that of any bin.
func newTurns(tiles int) []complex64 {
	turns := make([]complex64, tiles)
	for t := range turns {
		turns[t] = Phasor(-fraction(t) / (2 * tilePoints))
	}
	return turns
}

// The vector kernels know these three by name.
var (
	firstTwiddles = [4]twiddle(newTwiddles(4))
	laneTwists    = phasorTile(func(r, lane int) float64 { return -float64(r) * fraction(lane) / lanes })
	laneTurns     = phasorTile(func(r, lane int) float64 { return -fraction(lane*lanes+r) / 2 })
)

func phasorTile(turns func(r, lane int) float64) (tile [lanes]row) {
	for r := range tile {
		for lane := range lanes {
			tile[r].set(lane, Phasor(turns(r, lane)))
		}
	}
	return tile
}

const circleSteps = 512

var circle = func() (points [circleSteps]complex128) {
	for i := range points {
		points[i] = cmplx.Rect(1, 2*math.Pi*float64(i)/circleSteps)
	}
	return points
}()

// Phasor returns exp(2πi·turns), with an error of 10⁻¹⁰ before it is rounded. It takes
// the nearest point of a table and goes on from there by Taylor's series.
func Phasor(turns float64) complex64 {
	steps := math.RoundToEven(turns * circleSteps)
	angle := (turns*circleSteps - steps) * (2 * math.Pi / circleSteps)
	square := angle * angle
	return complex64(circle[int64(steps)&(circleSteps-1)] * complex(1-square/2, angle-angle*square*(1.0/6)))
}
