package partition

import "cmp"

// A frontier is a heap of neighbours, the cheapest first. Of those that tie the
// latest comes first, which fills in a row before it starts on another.
type frontier []neighbour

type neighbour struct {
	piece int
	price float64
	order int
}

func (f frontier) Len() int      { return len(f) }
func (f frontier) Swap(i, j int) { f[i], f[j] = f[j], f[i] }
func (f frontier) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(f[i].price, f[j].price), f[j].order-f[i].order) < 0
}
func (f *frontier) Push(n any) { *f = append(*f, n.(neighbour)) }
func (f *frontier) Pop() any {
	last := (*f)[len(*f)-1]
	*f = (*f)[:len(*f)-1]
	return last
}
