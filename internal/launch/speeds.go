package launch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/sites"
)

// slowCores is what slowed ranks may use together. The gateways of a busy emulation need
// the rest of a two-core machine, and with any less the ranks' speeds do not stay as stated.
const slowCores = 0.8

// maxSpeedRatio bounds an actual speed and its inverse, so that sleeps can be counted.
const maxSpeedRatio = 1e15

// An ActualSpeed is how fast an emulated site's ranks are, whatever the site file tells programs.
type ActualSpeed struct {
	Site  string
	Speed float64
	From  time.Duration // since the job formed
}

// ParseActualSpeed reads SITE=SPEED or SITE=SPEED@TIME, for one of f's sites.
func ParseActualSpeed(text string, f *sites.File) (ActualSpeed, error) {
	at := strings.LastIndex(text, "=")
	if at < 0 {
		return ActualSpeed{}, fmt.Errorf("%q is not SITE=SPEED or SITE=SPEED@TIME", text)
	}
	site, err := f.Site(strings.TrimSpace(text[:at]))
	if err != nil {
		return ActualSpeed{}, err
	}
	s := ActualSpeed{Site: site.Name}
	speed, from, later := strings.Cut(text[at+1:], "@")
	s.Speed, err = strconv.ParseFloat(strings.TrimSpace(speed), 64)
	if err != nil || !(s.Speed >= 1/maxSpeedRatio && s.Speed <= maxSpeedRatio) {
		return s, errors.New(strconv.Quote(speed) + " is not a positive speed")
	}
	if later {
		s.From, err = sites.ParseDuration(from)
	}
	return s, err
}

// slowdowns returns each site's [wire.Seat.Slowdowns]. A rank that is slowed s times
// uses 1/s of a core, so these are the least that keep the sites' speeds in
// proportion, and all their ranks within slowCores.
func (j Job) slowdowns(actual []ActualSpeed) [][]wire.Slowdown {
	var total float64
	speeds := make([][]ActualSpeed, len(j.Sites.Sites))
	for i, site := range j.Sites.Sites {
		speeds[i] = speedsOf(site, actual)
		top := slices.MaxFunc(speeds[i], func(a, b ActualSpeed) int { return cmp.Compare(a.Speed, b.Speed) }).Speed
		total += top * float64(j.ranksAt(site))
	}
	coreSpeed := total / slowCores
	slowdowns := make([][]wire.Slowdown, len(speeds))
	for i := range speeds {
		for _, s := range speeds[i] {
			slowdowns[i] = append(slowdowns[i], wire.Slowdown{From: s.From, Factor: coreSpeed / s.Speed})
		}
	}
	return slowdowns
}

// speedsOf returns a site's speeds in order of time. The first holds from the start.
func speedsOf(site sites.Site, actual []ActualSpeed) []ActualSpeed {
	speeds := []ActualSpeed{{Speed: site.Speed}}
	for _, s := range actual {
		switch {
		case s.Site != site.Name:
		case s.From == 0:
			speeds[0] = s
		default:
			speeds = append(speeds, s)
		}
	}
	slices.SortStableFunc(speeds, func(a, b ActualSpeed) int { return cmp.Compare(a.From, b.From) })
	return speeds
}
