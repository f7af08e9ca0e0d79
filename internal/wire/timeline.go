package wire

import "math"

const (
	// MaxSteps is the most that a timeline has.
	MaxSteps     = 256
	firstStep    = 0.001 // seconds
	maxDoublings = 35    // of that, which covers centuries
)

// A Timeline is the sum of what some ranks did in each of at most MaxSteps equal steps.
// To cover a longer run, it doubles their length.
type Timeline struct {
	Doublings int     `json:"doublings"`
	Steps     []Spent `json:"steps"`
}

// Step returns the seconds in one.
func (t *Timeline) Step() float64 { return firstStep * float64(int64(1)<<t.Doublings) }

// Charge adds an activity between two times.
func (t *Timeline) Charge(a Activity, from, to float64) {
	for to > MaxSteps*t.Step() {
		t.double()
	}
	step := t.Step()
	for i, end := int(from/step), min(int(math.Ceil(to/step)), MaxSteps); i < end; i++ {
		t.at(i)[a] += max(0, min(to, float64(i+1)*step)-max(from, float64(i)*step))
	}
}

// Add adds the timeline of other ranks.
func (t *Timeline) Add(more Timeline) {
	for t.Doublings < more.Doublings {
		t.double()
	}
	for i, spent := range more.Steps {
		t.at(i >> (t.Doublings - more.Doublings)).Add(spent)
	}
}

func (t *Timeline) at(step int) *Spent {
	for len(t.Steps) <= step {
		t.Steps = append(t.Steps, Spent{})
	}
	return &t.Steps[step]
}

func (t *Timeline) double() {
	fine := *t
	*t = Timeline{Doublings: t.Doublings + 1}
	t.Add(fine)
}
