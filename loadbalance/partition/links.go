package partition

import (
	"cmp"
	"fmt"
)

// MaxSites is the most sites among which boxes, blocks or points are divided.
const MaxSites = 256

// typicalHalo is the size of the message, in bytes, by whose time links are compared.
const typicalHalo = 1 << 20

// Faces counts the cell faces between each two sites: Faces[a][b], which equals Faces[b][a].
type Faces [][]int64

func square[T any](n int) [][]T {
	rows := make([][]T, n)
	for i := range rows {
		rows[i] = make([]T, n)
	}
	return rows
}

func (f Faces) add(a, b int, faces int64) {
	if a != b {
		f[a][b] += faces
		f[b][a] += faces
	}
}

// HaloTimes returns how long each site takes to send its halos, for use as
// [Load.Fixed]. A site's links work at once, so its slowest exchange counts.
func (m Machine) HaloTimes(faces Faces, faceBytes float64) []float64 {
	times := make([]float64, len(m.Sites))
	for a := range times {
		for b := range a {
			if faces[a][b] > 0 {
				t := m.link(b, a).time(float64(faces[a][b]) * faceBytes)
				times[a], times[b] = max(times[a], t), max(times[b], t)
			}
		}
	}
	return times
}

func (m Machine) link(a, b int) Link {
	if m.Link == nil {
		return Link{}
	}
	return m.Link(a, b)
}

func (l Link) time(bytes float64) float64 {
	if l.BytesPerSecond == 0 {
		return l.Latency
	}
	return l.Latency + bytes/l.BytesPerSecond
}

// slowness is the cost of a cell face between each two sites.
type slowness [][]float64

// slowness takes a figure that is not known to be the worst of those that are,
// so that no surface is drawn to a link only because nobody measured it.
func (m Machine) slowness() (slowness, error) {
	if len(m.Sites) > MaxSites {
		return nil, fmt.Errorf("the machine has %d sites, and the limit is %d", len(m.Sites), MaxSites)
	}
	links := square[Link](len(m.Sites))
	var worst Link
	for b := range links {
		for a := range b {
			l := m.link(a, b)
			if !isAmount(l.Latency) || !isAmount(l.BytesPerSecond) || !isAmount(l.time(typicalHalo)) {
				return nil, fmt.Errorf("the link between %q and %q cannot have a latency of %g and a rate of %g",
					m.Sites[a].Name, m.Sites[b].Name, l.Latency, l.BytesPerSecond)
			}
			links[a][b], worst.Latency = l, max(worst.Latency, l.Latency)
			if l.BytesPerSecond > 0 && (worst.BytesPerSecond == 0 || l.BytesPerSecond < worst.BytesPerSecond) {
				worst.BytesPerSecond = l.BytesPerSecond
			}
		}
	}
	s := square[float64](len(links))
	for b := range links {
		for a := range b {
			l := Link{cmp.Or(links[a][b].Latency, worst.Latency), cmp.Or(links[a][b].BytesPerSecond, worst.BytesPerSecond)}
			s[a][b] = cmp.Or(l.time(typicalHalo), 1)
			s[b][a] = s[a][b]
		}
	}
	return s, nil
}

// between returns the mean slowness of the links from some sites to others.
func (s slowness) between(these, those []int) (mean float64) {
	for _, a := range these {
		for _, b := range those {
			mean += s[a][b]
		}
	}
	return mean / float64(len(these)*len(those))
}

// chain orders sites so that those with fast links are together: it starts at
// the most remote one, and always goes on to the nearest.
func (s slowness) chain(sites []int) {
	bringForward := func(place int, distance func(site int) float64) {
		best := place
		for i := place + 1; i < len(sites); i++ {
			if cmp.Or(cmp.Compare(distance(sites[i]), distance(sites[best])), sites[i]-sites[best]) < 0 {
				best = i
			}
		}
		sites[place], sites[best] = sites[best], sites[place]
	}
	bringForward(0, func(site int) float64 { return -s.between([]int{site}, sites) })
	for place := 1; place < len(sites); place++ {
		bringForward(place, func(site int) float64 { return s[sites[place-1]][site] })
	}
}
