package loadbalance

import (
	"errors"
	"fmt"
	"math"
)

// A FinishTime is one equation of the finish-time system. A site with v > 0
// whole units of work ends at
//
//	t = ⌈v/Workers⌉·UnitTime + Fixed
//
// and one with none costs nothing.
type FinishTime struct {
	Workers  int
	UnitTime float64 // for one worker to do one unit
	Fixed    float64 // whatever the share, such as the cost of a halo
	Most     int64   // units that the site has room for, or NoLimit
}

// Equalise shares out whole units so that the latest finish is earliest. A site
// whose fixed term outweighs its help gets none. Every processor computes the
// same shares.
func Equalise(units int64, sites []FinishTime) ([]int64, error) {
	if units < 0 || units > MaxRecords {
		return nil, fmt.Errorf("the amount of work must be from 0 to %g, not %d", MaxRecords, units)
	}
	var room int64
	for i, s := range sites {
		if err := s.check(units); err != nil {
			return nil, fmt.Errorf("site %d: %w", i, err)
		}
		if s.Workers > 0 {
			room += min(s.Most, units-room)
		}
	}
	if room < units {
		return nil, fmt.Errorf("%w: the sites have room for %d of its %d units", ErrNoRoom, room, units)
	}

	whole := func(i int, share int64) float64 {
		s := sites[i]
		if s.Workers == 0 || share > s.Most {
			return math.Inf(1)
		}
		return s.finish(share)
	}
	var deadline float64
	for i, share := range minimax(units, len(sites), whole) {
		if share > 0 {
			deadline = max(deadline, whole(i, share))
		}
	}
	// Many splits tie in the last round. Take the one nearest to the sites' weights.
	return minimax(units, len(sites), func(i int, share int64) float64 {
		if whole(i, share) > deadline {
			return math.Inf(1)
		}
		return sites[i].after(float64(share) / float64(sites[i].Workers))
	}), nil
}

func (f FinishTime) check(units int64) error {
	return errors.Join(
		checkAmount("number of workers", float64(f.Workers)), checkAmount("room", float64(f.Most)),
		checkAmount("time for a unit", f.UnitTime), checkAmount("fixed time", f.Fixed),
		checkAmount("time for the whole job", f.after(float64(units))),
	)
}

func (f FinishTime) finish(units int64) float64 {
	if units == 0 {
		return 0
	}
	return f.after(float64((units-1)/int64(f.Workers) + 1))
}

// after returns the time when each worker has done so many units.
func (f FinishTime) after(units float64) float64 { return float64(units*f.UnitTime) + f.Fixed }
