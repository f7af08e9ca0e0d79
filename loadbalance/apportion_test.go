package loadbalance_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/farspan-hpc/farspan/loadbalance"
)

func TestApportion(t *testing.T) {
	for _, c := range []struct {
		total   int64
		weights []float64
		want    []int64
	}{
		{2000, []float64{314, 241, 242, 219, 108}, []int64{559, 429, 430, 390, 192}},
		{10, []float64{1, 1, 1}, []int64{4, 3, 3}},
		{1, []float64{0, 0.1, 0.1}, []int64{0, 1, 0}},
		{5, []float64{0, 0}, []int64{3, 2}},
		{0, nil, nil},
		{7, []float64{math.MaxFloat64, math.SmallestNonzeroFloat64, math.MaxFloat64}, []int64{4, 0, 3}},
		{math.MaxInt64, []float64{1, 2}, []int64{math.MaxInt64 / 3, math.MaxInt64 - math.MaxInt64/3}},
	} {
		if got := loadbalance.Apportion(c.total, c.weights); !slices.Equal(got, c.want) {
			t.Errorf("Apportion(%d, %v) = %v, want %v", c.total, c.weights, got, c.want)
		}
	}
}

func TestApportionPanicsOnMisuse(t *testing.T) {
	for _, weights := range [][]float64{nil, {1, -1}, {math.NaN()}, {math.Inf(1)}} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("no panic for weights %v", weights)
				}
			}()
			loadbalance.Apportion(1, weights)
		}()
	}
}

func ExampleBalance() {
	plan, err := loadbalance.Balance(loadbalance.Problem{
		Records: 20000, RecordBytes: 1e6, DiskBytesPerSecond: 10e6,
		Sites: []loadbalance.Site{
			{Workers: 570, RecordTime: 900},
			{Workers: 510, RecordTime: 1200, BytesPerSecond: 800e3},
			{Workers: 510, RecordTime: 1200, BytesPerSecond: 500e3},
		},
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("%v in %.2f s\n", plan.Shares, plan.Total)
	// Output: [8838 5662 5500] in 14012.18 s
}
