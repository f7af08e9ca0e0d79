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
