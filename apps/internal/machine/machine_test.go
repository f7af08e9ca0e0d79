package machine_test

import (
	"context"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/apps/internal/machine"
	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/loadbalance/partition"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

func TestEveryRankSeesTheSameInterleavedMachine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bed := testbed.New(t, testbed.Layout{
			Ranks: []int{2, 2}, Speeds: []float64{1, 4},
			Shape: emulate.Shape{Delay: 20 * time.Millisecond, BytesPerSecond: 1e6},
		})
		err := bed.Run(t.Context(), func(ctx context.Context, world *globalcomm.Comm) error {
			mixed, err := world.Split(ctx, 0, world.Rank()%2)
			if err != nil {
				return err
			}
			m := machine.Of(mixed)
			if got, want := m.Link(0, 1), (partition.Link{Latency: 0.02, BytesPerSecond: 1e6}); got != want {
				t.Errorf("the link is %+v, want %+v", got, want)
			}
			got, err := m.Ranges(100, partition.Load{})
			want := []partition.Range{{Start: 0, End: 10}, {Start: 20, End: 60}, {Start: 10, End: 20}, {Start: 60, End: 100}}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("rank %d finds the ranges %v, want %v", mixed.Rank(), got, want)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}
