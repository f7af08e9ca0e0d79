package codec

import (
	"encoding/binary"
	"math/bits"
)

// A profile is what a glance at a few hundred places tells about a block.
type profile struct {
	elem    int
	skew    float32 // how often two bytes are equal, relative to random bytes
	repeats int     // sampled words that were seen before
	noise   bool    // neither figure sets it apart from random bytes
}

// flatSkew is the skew below which bytes are about as evenly spread as noise.
const flatSkew = 1.3

// sniff compares every word that starts in the first step bytes with the words
// step bytes apart, which finds a repeating pattern of any period.
func sniff(data []byte, elem int) profile {
	step := 1<<(bits.Len(uint(len(data)-1))/2) + 1 // about √n, and odd to visit every byte of a number
	var seen wordSet
	for at := range step {
		seen.add(data[at:])
	}
	var counts [256]uint16
	p := profile{elem: elem}
	n, equal := 0, 0
	for at := step; at+8 <= len(data); at += step {
		w := data[at : at+8]
		p.repeats += seen.add(w)
		equal += tally(&counts, w[0]) + tally(&counts, w[3])
		n += 2
	}
	for _, b := range data[:max(0, 256-n)] { // a small block's samples are too few to judge by
		equal += tally(&counts, b)
		n++
	}
	// Among random bytes the equal pairs are a Poisson count. Allow three deviations.
	expected := float32(n*(n-1)) / 512
	excess := float32(equal) - expected
	p.skew = float32(equal) / expected
	p.noise = p.repeats == 0 && (excess < 0 || excess*excess < 9*expected)
	if !p.noise { // worth a closer look, for numbers that come from a small set
		clear(seen[:])
		for at := 0; at+8 <= len(data); at += 8 * (len(data)>>11 | 1) {
			p.repeats += seen.add(data[at:])
		}
	}
	return p
}

// A wordSet remembers most of the words put in it, by their hashes.
type wordSet [2048]uint16

// add puts in the word that starts b, and returns 1 if it was there already.
func (s *wordSet) add(b []byte) (found int) {
	h := binary.LittleEndian.Uint64(b) * 0x9e3779b97f4a7c15
	if s[h>>53] == uint16(h>>37)|1 {
		found = 1
	}
	s[h>>53] = uint16(h>>37) | 1
	return found
}

// tally counts b and returns how often it came before.
func tally(counts *[256]uint16, b byte) int {
	counts[b]++
	return int(counts[b]) - 1
}

// resembles reports whether what suited q's block is likely to suit p's.
func (p profile) resembles(q profile) bool {
	return p.elem == q.elem && p.skew < 1.4*q.skew && q.skew < 1.4*p.skew &&
		p.repeats <= 2*q.repeats && q.repeats <= 2*p.repeats+4
}

// sightings remembers a trace of recent blocks, whether or not they entered history.
// It shows which hints recur, and which seeming noise resembles earlier noise.
type sightings [128][8]sighting

type sighting struct {
	key   uint64
	clock int64
	tops  [2]uint64 // the top byte of 16 words, which changes least
}

// note records a block. It returns how long ago its key was last seen, or 0,
// and whether a recent block with that key was like it.
func (t *sightings) note(key seriesKey, data []byte, clock int64) (gap int64, alike bool) {
	now := sighting{key: (key.flow*0x9e3779b97f4a7c15 + uint64(key.hint)<<20 + uint64(key.size) + 1) * 0xd6e8feb86659fd93, clock: clock}
	step := len(data) / 16 &^ 7
	for i := range 16 {
		now.tops[i/8] = now.tops[i/8]<<8 | uint64(data[i*step+7])
	}
	set := &t[now.key>>57]
	oldest := &set[0]
	for i := range set {
		s := &set[i]
		if s.key == now.key {
			if gap == 0 || clock-s.clock < gap {
				gap = clock - s.clock
			}
			alike = alike || equalBytes(s.tops[0], now.tops[0])+equalBytes(s.tops[1], now.tops[1]) >= 4
		}
		if s.clock < oldest.clock {
			oldest = s
		}
	}
	*oldest = now
	return gap, alike
}

func equalBytes(a, b uint64) int {
	const low = 0x7f7f7f7f7f7f7f7f
	x := a ^ b
	return bits.OnesCount64(^(x&low + low | x | low))
}
