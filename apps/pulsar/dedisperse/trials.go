package dedisperse

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// MaxTrials is the most trial DMs of one search. Each trial's filter builds on
// the last, and at this many their roundings add up to 2 parts in 10,000.
const MaxTrials = 4096

// Trials is a grid of dispersion measures, in pc/cm³. It can be used as a flag.
// With a Count of 0 it is a request that Choose completes.
type Trials struct {
	From, Step float64
	Count      int

	// Knee, if not 0, makes the step at each DM wider than Step by √(1 + (DM/Knee)²), as the
	// smearing within a filterbank's channels widens a pulse. Voltages need an even grid.
	Knee float64

	// To, if not 0, ends a range whose step is yet to be chosen.
	To float64
}

// DM returns trial i, rounded so that steps of 0.1 give 0.3 and not 0.30000000000000004.
func (t Trials) DM(i int) float64 {
	exact := t.From + float64(i)*t.Step
	if t.Knee > 0 && i > 0 {
		unit := math.Pow(10, math.Floor(math.Log10(t.Step))-1)
		exact = unit * math.Round(t.Knee*math.Sinh(math.Asinh(t.From/t.Knee)+float64(i)*t.Step/t.Knee)/unit)
	}
	dm, _ := strconv.ParseFloat(fmt.Sprintf("%.14g", exact), 64) // a formatted number always parses
	return dm
}

// Max returns the last trial.
func (t Trials) Max() float64 { return t.DM(t.Count - 1) }

// Set reads FROM:TO:STEP, which includes TO if a step lands on it, or FROM:TO, or a single DM.
func (t *Trials) Set(text string) error {
	var v []float64
	for part := range strings.SplitSeq(text, ":") {
		x, err := strconv.ParseFloat(strings.TrimSpace(part), 64)
		if err != nil || !(x >= 0) || math.IsInf(x, 0) {
			return fmt.Errorf("%q is not a number, 0 or more; write FROM:TO or FROM:TO:STEP, such as 10:40:0.5", part)
		}
		v = append(v, x)
	}
	switch {
	case len(v) == 1 || len(v) <= 3 && v[0] == v[1]:
		*t = Trials{From: v[0], Count: 1}
		return nil
	case len(v) > 3:
		return errors.New("write FROM:TO or FROM:TO:STEP, such as 10:40:0.5, or a single DM")
	case v[1] < v[0]:
		return fmt.Errorf("TO (%g) is below FROM (%g)", v[1], v[0])
	case len(v) == 2:
		*t = Trials{From: v[0], To: v[1]}
		return nil
	case v[2] <= 1e-12*v[1]:
		return fmt.Errorf("a STEP of %g does not advance", v[2])
	}
	count := math.Floor((v[1]-v[0])/v[2]+1e-6) + 1
	if count > MaxTrials {
		return fmt.Errorf("%.0f trial DMs are above the limit of %d; split the range or widen the step", count, MaxTrials)
	}
	*t = Trials{From: v[0], Step: v[2], Count: int(count)}
	return nil
}

func (t Trials) String() string {
	switch {
	case t.To > 0:
		return fmt.Sprintf("%v:%v", t.From, t.To)
	case t.Count == 0:
		return ""
	case t.Count == 1:
		return fmt.Sprint(t.From)
	case t.Knee > 0:
		return fmt.Sprintf("%v:%v", t.From, t.Max())
	}
	return fmt.Sprintf("%v:%v:%v", t.From, t.Max(), t.Step)
}

// Type names the flag's value in help.
func (Trials) Type() string { return "FROM:TO[:STEP]" }

// all returns every trial's DM.
func (t Trials) all() []float64 {
	dms := make([]float64, t.Count)
	for i := range dms {
		dms[i] = t.DM(i)
	}
	return dms
}
