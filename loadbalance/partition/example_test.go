package partition_test

import (
	"fmt"
	"log"

	"github.com/farspan-hpc/farspan/loadbalance/partition"
)

func ExampleMachine_Ranges() {
	m := partition.Machine{Sites: []partition.Site{
		{Name: "slow", Ranks: []int{0, 1}, Speed: 1},
		{Name: "fast", Ranks: []int{2}, Speed: 4},
		{Name: "small", Ranks: []int{3}, Speed: 4, Memory: 800_000},
	}}
	rows, err := m.Ranges(1000, partition.Load{UnitBytes: 8000})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rows)
	// Output: [{0 150} {150 300} {300 900} {900 1000}]
}

// The middle of a grid goes to the site that has good links to both others.
func ExampleMachine_Boxes() {
	m := partition.Machine{
		Sites: []partition.Site{
			{Name: "hub", Ranks: []int{0, 1}, Speed: 1},
			{Name: "east", Ranks: []int{2}, Speed: 1},
			{Name: "west", Ranks: []int{3}, Speed: 1},
		},
		Link: func(a, _ int) partition.Link {
			if a == 0 {
				return partition.Link{Latency: 0.01, BytesPerSecond: 1e8}
			}
			return partition.Link{Latency: 0.1, BytesPerSecond: 1e6}
		},
	}
	tiling, err := m.Boxes(partition.Grid{Cells: [3]int{100, 80}}, partition.Load{})
	if err != nil {
		log.Fatal(err)
	}
	for rank, box := range tiling.Ranks {
		fmt.Println(rank, box)
	}
	// Output:
	// 0 25:75,0:40,0:1
	// 1 25:75,40:80,0:1
	// 2 0:25,0:80,0:1
	// 3 75:100,0:80,0:1
}

// A first division shows what each site's halo costs, and a second allows for it.
func ExampleMachine_HaloTimes() {
	m := partition.Machine{
		Sites: []partition.Site{
			{Name: "here", Ranks: []int{0}, Speed: 1},
			{Name: "near", Ranks: []int{1}, Speed: 1},
			{Name: "far", Ranks: []int{2}, Speed: 1},
		},
		Link: func(_, b int) partition.Link {
			return partition.Link{Latency: []float64{1: 0.001, 2: 0.05}[b], BytesPerSecond: 1e8}
		},
	}
	grid, load := partition.Grid{Cells: [3]int{300, 50, 50}}, partition.Load{UnitTime: 1e-6}
	for range 2 {
		tiling, err := m.Boxes(grid, load)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(tiling.Sites)
		load.Fixed = m.HaloTimes(tiling.Faces, 40)
	}
	// Output:
	// [100:200,0:50,0:50 200:300,0:50,0:50 0:100,0:50,0:50]
	// [93:187,0:50,0:50 187:300,0:50,0:50 0:93,0:50,0:50]
}

// Two blocks, end to end, on sites of speeds 1 and 3.
func ExampleMachine_Blocks() {
	m := partition.Machine{Sites: []partition.Site{{Ranks: []int{0}, Speed: 1}, {Ranks: []int{1}, Speed: 3}}}
	layer := func(block, x int) partition.Piece {
		return partition.Piece{Block: block, Box: partition.Box{Lo: [3]int{x, 0, 0}, Hi: [3]int{x + 1, 20, 20}}}
	}
	assignment, err := m.Blocks(partition.Mesh{
		Blocks:   [][3]int{{40, 20, 20}, {40, 20, 20}},
		Joints:   []partition.Joint{{A: layer(0, 39), B: layer(1, 0)}},
		Thinnest: 2,
	}, partition.Load{})
	if err != nil {
		log.Fatal(err)
	}
	for rank, pieces := range assignment.Ranks {
		fmt.Println(rank, pieces)
	}
	// Output:
	// 0 [0[0:20,0:20,0:20]]
	// 1 [0[20:40,0:20,0:20] 1[0:40,0:20,0:20]]
}

func ExampleMachine_Points() {
	m := partition.Machine{Sites: []partition.Site{{Ranks: []int{0}, Speed: 1}, {Ranks: []int{1}, Speed: 2}}}
	domains, err := m.Points(partition.Cloud{Points: [][3]float64{{5}, {0}, {4}, {1}, {3}, {2}}}, partition.Load{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(domains.Owners)
	fmt.Println("rank 0 ends at", domains.Regions[0].Hi[0])
	fmt.Println("a particle at 1.7 goes to rank", domains.Locate([3]float64{1.7}))
	// Output:
	// [1 0 1 0 1 1]
	// rank 0 ends at 1.5
	// a particle at 1.7 goes to rank 1
}
