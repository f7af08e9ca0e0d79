package fft

import "fmt"

// A Filter is a frequency response, in the order in which a Convolver keeps its spectrum.
type Filter struct {
	n    int
	rows []row
}

// NewFilter returns the filter that multiplies each bin, from 0 to n-1, by its response.
func (p *Plan) NewFilter(response func(bin int) complex64) Filter {
	f := Filter{p.n, make([]row, p.rows)}
	for i := range p.n {
		r, lane := position(f.rows, i)
		r.set(lane, response(p.Bin(i)))
	}
	return f
}

const (
	// Bins under this width are summed side by side, and wider ones one at a time.
	wideBin = 256
	// A wide bin is summed in stretches that single precision can add up without losing the small values.
	stretch = 4096
)

// A Convolver takes samples through a chain of filters, and detects their power after any of them.
// It holds 20 bytes for each point, allocates nothing, and is for one goroutine at a time.
type Convolver struct {
	t       *transform
	samples Samples
	power   []float32 // with room for the kernel to read past the end
	sums    [binsAtOnce]float32
}

// NewConvolver returns a convolver of the plan's length.
func (p *Plan) NewConvolver() *Convolver {
	return &Convolver{t: p.newTransform(), power: make([]float32, p.rows*lanes+binsAtOnce*wideBin)}
}

// Load sets the spectrum to that of s. Of a real signal, that is twice the n bins below its Nyquist frequency.
func (c *Convolver) Load(s Samples) {
	c.samples = s // the kernels would otherwise move s to the heap
	c.t.load(&c.samples)
	c.samples = Samples{}
	if c.t.forward(); s.Successive {
		c.t.separate()
	}
}

// Apply multiplies the spectrum by f.
func (c *Convolver) Apply(f Filter) {
	c.t.check(f.n)
	c.t.multiply(c.t.spectrum, f.rows)
}

// Detect is Apply, to the bit, and then takes the spectrum's inverse transform, unscaled. It adds to each of bins
// the mean power of width points, the first of them starting at point from. It panics if they pass the last point.
func (c *Convolver) Detect(f Filter, bins []float32, from, width int) {
	c.t.check(f.n)
	if from < 0 || width < 1 || len(bins) > (c.t.n-from)/width {
		panic(fmt.Sprintf("fft: %d bins of %d points from point %d are not within %d", len(bins), width, from, c.t.n))
	}
	c.t.detect(c.power, f.rows)
	power := c.power[from:]
	if width >= wideBin {
		for i := range bins {
			bins[i] += float32(c.sum(power[i*width:][:width]) / float64(width))
		}
		return
	}
	whole, scale := len(bins)-len(bins)%binsAtOnce, 1/float32(width)
	if whole > 0 {
		c.t.addBins(bins[:whole], power, width, scale)
	}
	// The rest go through the same kernel, so that a bin's bits do not depend on which others are asked for.
	if copy(c.sums[:], bins[whole:]) > 0 {
		c.t.addBins(c.sums[:], power[whole*width:], width, scale)
		copy(bins[whole:], c.sums[:])
	}
}

func (c *Convolver) sum(power []float32) (total float64) {
	for len(power) >= binsAtOnce {
		width, s := min(len(power), stretch)/binsAtOnce, &c.sums
		clear(s[:])
		c.t.addBins(s[:], power[:cap(power)], width, 1)
		total += float64((s[0] + s[1]) + (s[2] + s[3]) + ((s[4] + s[5]) + (s[6] + s[7])))
		power = power[width*binsAtOnce:]
	}
	for _, p := range power {
		total += float64(p)
	}
	return total
}
