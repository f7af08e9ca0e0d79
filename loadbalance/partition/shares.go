package partition

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/farspan-hpc/farspan/loadbalance"
)

// A Load says what a job's units (rows, cells, points) cost. The zero Load
// shares them by the sites' speeds alone.
type Load struct {
	UnitBytes int64 // memory for one unit
	RankBytes int64 // memory that each rank of a site in use needs besides

	// A site that is given any work takes Fixed[site] longer, as for its halo,
	// and is left out if that outweighs its help. Fixed may be nil. With it
	// goes UnitTime, which one unit takes on a rank of speed 1.
	Fixed    []float64
	UnitTime float64
}

// Shares returns each site's number of units, such that the last rank ends
// soonest and no site has more than fits. If there is no such split, the error
// matches [loadbalance.ErrNoRoom].
func (m Machine) Shares(units int64, load Load) ([]int64, error) {
	times, err := m.finishTimes(load)
	if err != nil {
		return nil, err
	}
	return load.equalise(units, times)
}

func (m Machine) finishTimes(load Load) ([]loadbalance.FinishTime, error) {
	if err := cmp.Or(m.validate(), load.validate(len(m.Sites))); err != nil {
		return nil, err
	}
	times := make([]loadbalance.FinishTime, len(m.Sites))
	for i, s := range m.Sites {
		times[i] = loadbalance.FinishTime{Workers: len(s.Ranks), UnitTime: cmp.Or(load.UnitTime, 1) / s.Speed, Most: load.room(s)}
		if load.Fixed != nil {
			times[i].Fixed = load.Fixed[i]
		}
	}
	return times, nil
}

func (l Load) equalise(units int64, times []loadbalance.FinishTime) ([]int64, error) {
	shares, err := loadbalance.Equalise(units, times)
	if errors.Is(err, loadbalance.ErrNoRoom) {
		err = fmt.Errorf("%w, at %d bytes a unit and %d bytes a rank", err, l.UnitBytes, l.RankBytes)
	}
	return shares, err
}

// room returns how many units fit at a site.
func (l Load) room(s Site) int64 {
	return loadbalance.Room(s.Memory, int64(len(s.Ranks)), l.RankBytes, l.UnitBytes)
}

func (l Load) validate(sites int) error {
	switch {
	case l.UnitBytes < 0 || l.RankBytes < 0:
		return fmt.Errorf("a load cannot take %d bytes a unit and %d bytes a rank", l.UnitBytes, l.RankBytes)
	case l.Fixed != nil && len(l.Fixed) != sites:
		return fmt.Errorf("the load has %d fixed times for %d sites", len(l.Fixed), sites)
	case l.Fixed != nil && l.UnitTime == 0:
		return errors.New("a load with fixed times needs the time for a unit, to weigh them against")
	}
	return nil
}
