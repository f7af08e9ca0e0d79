package periodicity

import (
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
)

const (
	maxBirdies      = 64
	birdieHarmonics = 64
	birdieWidth     = 0.002 // of its frequency, unless given: the mains wander by about that
	birdieMargin    = 1.5   // independent bins on either side, which a tone spreads over
)

// A birdie is periodic interference. Its nth harmonic is n times as wide.
type birdie struct{ Frequency, Width float64 } // Hz

// Birdies are the frequencies to ignore, each with its first 64 harmonics. They
// hold no pointers, so they can be sent as they are, and can be used as a flag.
type Birdies struct {
	Count int
	List  [maxBirdies]birdie
}

// nearMains reports whether the mains of some country, or a low harmonic, can have that frequency.
func nearMains(frequency float64) bool {
	near := func(mains float64) bool {
		return frequency < 6.5*mains && math.Abs(math.Remainder(frequency, mains)) < birdieWidth*frequency
	}
	return near(50) || near(60)
}

// bands yields the birdies' harmonics below a frequency.
func (b *Birdies) bands(limit float64) iter.Seq[birdie] {
	return func(yield func(birdie) bool) {
		for _, one := range b.List[:b.Count] {
			for n := 1.0; n <= birdieHarmonics && n*one.Frequency < limit; n++ {
				if !yield(birdie{n * one.Frequency, n * one.Width}) {
					return
				}
			}
		}
	}
}

// Set adds a list of HZ or HZ:WIDTH, separated by commas.
func (b *Birdies) Set(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		var hertz []float64
		for part := range strings.SplitSeq(item, ":") {
			x, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(part)), "hz")), 64)
			if err != nil || !(x > 0) || math.IsInf(x, 0) {
				return fmt.Errorf("%q is not a number of hertz above 0; write HZ or HZ:WIDTH, such as 50 or 50:0.2", part)
			}
			hertz = append(hertz, x)
		}
		if len(hertz) == 1 {
			hertz = append(hertz, birdieWidth*hertz[0])
		}
		if len(hertz) > 2 || hertz[1] >= hertz[0] {
			return fmt.Errorf("%q is not HZ:WIDTH with a width below the frequency, such as 50:0.2", item)
		}
		if b.Count == maxBirdies {
			return fmt.Errorf("at most %d frequencies can be ignored", maxBirdies)
		}
		b.List[b.Count] = birdie{hertz[0], hertz[1]}
		b.Count++
	}
	return nil
}

func (b *Birdies) String() string {
	var items []string
	for _, one := range b.List[:b.Count] {
		items = append(items, fmt.Sprintf("%g:%g", one.Frequency, one.Width))
	}
	return strings.Join(items, ",")
}

// Type names the flag's value in help.
func (*Birdies) Type() string { return "HZ[:WIDTH],..." }
