package dedisperse

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// MaxMaskRanges is the most ranges of frequency that a Mask names.
const MaxMaskRanges = 256

// A Mask says what to leave out as interference. It holds no pointers, and can be used as a flag.
// The zero Mask names nothing, and lets a filterbank's statistics decide.
type Mask struct {
	Ranges [MaxMaskRanges][2]float64 // lowest and highest MHz; if they are equal, the whole channel there
	Count  int                       // of Ranges
	Manual bool                      // nothing is masked for its statistics
}

// Set adds ranges such as 1200:1210,1381.5.
func (m *Mask) Set(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		ends := strings.Split(strings.Replace(item, "-", ":", 1), ":")
		low, errLow := strconv.ParseFloat(strings.TrimSpace(ends[0]), 64)
		high, errHigh := strconv.ParseFloat(strings.TrimSpace(ends[len(ends)-1]), 64)
		if errLow != nil || errHigh != nil || len(ends) > 2 || !(low >= 0 && high >= 0) {
			return fmt.Errorf("%q is neither a frequency in MHz nor a range of them; write, say, 1200:1210,1381.5", item)
		}
		if m.Count == MaxMaskRanges {
			return fmt.Errorf("there are more ranges than the limit of %d", MaxMaskRanges)
		}
		m.Ranges[m.Count] = [2]float64{min(low, high), max(low, high)}
		m.Count++
	}
	return nil
}

func (m *Mask) String() string {
	var items []string
	for _, r := range m.Ranges[:m.Count] {
		if r[0] == r[1] {
			items = append(items, fmt.Sprint(r[0]))
		} else {
			items = append(items, fmt.Sprintf("%v:%v", r[0], r[1]))
		}
	}
	return strings.Join(items, ",")
}

// Type names the flag's value in help.
func (*Mask) Type() string { return "MHZ[:MHZ],..." }

// touching returns the ranges that reach into a channel.
func (m *Mask) touching(channel recording.Format) (ranges [][2]float64) {
	slack := 1e-6 * math.Abs(channel.Bandwidth) // for the rounding of its edges
	for _, r := range m.Ranges[:m.Count] {
		if r[0] < channel.Top()-slack && r[1] > channel.Bottom()+slack || r[0] == r[1] && math.Abs(r[0]-channel.Bottom()) <= slack {
			ranges = append(ranges, r)
		}
	}
	return ranges
}

// removes reports whether nothing is left of a channel. Only of voltages can a part be left.
func (m *Mask) removes(channel recording.Format) bool {
	return slices.ContainsFunc(m.touching(channel), func(r [2]float64) bool {
		return channel.Kind != recording.Voltages || r[0] == r[1] || r[0] <= channel.Bottom() && r[1] >= channel.Top()
	})
}

// Masked returns the plan with a mask. It refuses one that takes all of the band, or names none of it.
func (p Plan) Masked(m Mask) (Plan, error) {
	p.Mask = m
	f := p.Format
	switch {
	case m.Count == 0:
		return p, nil
	case f.Kind == recording.Series:
		return p, errors.New("a series is already summed over the band, so no frequencies can be masked")
	case m.touching(f) == nil:
		return p, fmt.Errorf("the mask %v is outside the band, which runs from %g to %g MHz", &m, f.Bottom(), f.Top())
	}
	for c := range f.Channels {
		if !m.removes(f.Channel(c)) {
			return p, nil
		}
	}
	return p, fmt.Errorf("the mask %v leaves nothing of the band from %g to %g MHz; a single frequency stands for its whole channel", &m, f.Bottom(), f.Top())
}
