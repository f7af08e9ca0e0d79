package fft

import "fmt"

// A Periodogram computes power spectra of real series. It allocates nothing, and is for one goroutine at a time.
type Periodogram struct{ t *transform }

// NewPeriodogram returns a periodogram for series of up to twice the plan's length.
func (p *Plan) NewPeriodogram() *Periodogram { return &Periodogram{p.newTransform()} }

// Power sets power[k] to |Σ series[j]·exp(-2πi·jk/2n)|², for the n bins below the
// Nyquist frequency. It panics unless power has the plan's length, and series at most twice that.
func (g *Periodogram) Power(power, series []float32) {
	t := g.t
	t.check(len(power))
	if len(series) > 2*t.n {
		panic(fmt.Sprintf("fft: %d real values given to a plan for %d", len(series), 2*t.n))
	}
	t.fill((len(series)+1)/2, func(run []row, first, _ int) { pack(run, series[2*first:]) })
	t.forward()
	t.separate()

	// Successive bins lie in different tiles. Taking 16 tiles at once reads and writes whole lines of the cache.
	tiles := len(t.turns)
	group, points := min(tiles, lanes), min(t.n, tilePoints)
	var rows [lanes]*row
	for first := 0; first < tiles; first += group {
		for r := range min(lanes, points) {
			for i := range group {
				rows[i] = &t.spectrum[reversed(first+i, tiles)*lanes+r]
			}
			for lane := range max(1, points/lanes) {
				dst := power[t.Bin(lane*lanes+r)+first:][:group]
				for i, x := range rows[:group] {
					dst[i] = (x.re[lane]*x.re[lane] + x.im[lane]*x.im[lane]) / 4
				}
			}
		}
	}
}

// pack puts as many values as fit in run, in real and imaginary parts by turns.
func pack(run []row, values []float32) {
	for i := range run {
		r := &run[i]
		if len(values) < 2*lanes {
			var last [2 * lanes]float32
			copy(last[:], values)
			pack(run[i:i+1], last[:])
			return
		}
		pairs := (*[2 * lanes]float32)(values)
		for lane := range lanes {
			r.re[lane], r.im[lane] = pairs[2*lane], pairs[2*lane+1]
		}
		values = values[2*lanes:]
	}
}
