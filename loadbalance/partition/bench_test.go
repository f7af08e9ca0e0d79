package partition

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func Benchmark(b *testing.B) {
	r := rand.New(rand.NewPCG(12, 12))
	points := make([][3]float64, 1e6)
	for i := range points {
		points[i] = [3]float64{r.Float64(), r.Float64(), r.Float64()}
	}
	regular := lattice([3]int{100, 100, 100})
	few, many := randomDice(r, [3]int{4, 1, 1}, 800, 1200), randomDice(r, [3]int{10, 10, 10}, 50, 150)

	for _, size := range [][2]int{{3, 4}, {16, 64}, {256, 400}} {
		m := evenMachine(size[0], size[1])
		m.Link = randomMachine(r, size[0], 1).Link
		for i := range m.Sites {
			m.Sites[i].Speed = 1 + 3*r.Float64()
		}
		run := func(name string, divide func()) {
			b.Run(fmt.Sprintf("%s/%d-sites-%d-ranks", name, len(m.Sites), m.Size()), func(b *testing.B) {
				for b.Loop() {
					divide()
				}
			})
		}
		run("ranges", func() { must(m.Ranges(1e12, Load{})) })
		run("boxes", func() { must(m.Boxes(Grid{Cells: [3]int{4096, 4096, 4096}}, Load{})) })
		run("4-blocks", func() { must(m.Blocks(few.Mesh, Load{})) })
		run("1000-blocks", func() { must(m.Blocks(many.Mesh, Load{})) })
		run("points", func() { must(m.Points(Cloud{Points: points}, Load{})) })
		run("lattice", func() { must(m.Points(Cloud{Points: regular}, Load{})) })
	}
}
