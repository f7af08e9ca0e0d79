package tune

// Slabs cuts a box along one axis, for a program whose ranks fill a regular grid in order, slab after slab.
// Every slab has as many ranks, all of one site, and is as thick as they are fast. There are as few as
// that allows. The result is the planes between them, as fractions of the box.
func Slabs(sites []Site) (cuts []float64) {
	perSlab, total := 0, 0.0
	for _, s := range sites {
		perSlab = gcd(perSlab, s.Ranks)
	}
	for _, s := range sites {
		for range s.Ranks / perSlab {
			total += s.Speed
			cuts = append(cuts, total)
		}
	}
	for i := range cuts {
		cuts[i] /= total
	}
	return cuts[:len(cuts)-1]
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
