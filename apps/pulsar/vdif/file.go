package vdif

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/internal/stored"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// surveySize is how far into a file every thread must have begun.
const surveySize = 1 << 25

// A survey is what the first frames of a file say of it.
type survey struct {
	shape
	rate           float64     // as stated
	threads        map[int]int // the number of each one's frames
	second, number int64       // of the earliest frame
	numbers        int64       // one more than the highest frame number
	ticked         bool        // the frames are of more than one second
}

// Read returns the recording in file.
func Read(file stored.File, given recording.Given) (*stored.Contents, error) {
	s, err := takeSurvey(file, given)
	if err != nil {
		return nil, err
	}
	present := slices.Sorted(maps.Keys(s.threads))
	c := &stored.Contents{Bits: s.bits}
	if c.Threads, err = arrange(given.Threads, present); err != nil {
		return nil, err
	}
	if given.Threads == "" && len(present) > 1 {
		c.Lacks = []string{fmt.Sprintf("what its %d threads are (--vdif-threads polarisations, channels, or a list such as 0+1,2+3)", len(present))}
		if given.Bandwidth != 0 {
			return nil, fmt.Errorf("--bandwidth is that of all the channels, so it needs to be said %s", c.Lacks[0])
		}
	}
	if c.Format, err = s.format(c.Threads, given.Pairs); err != nil {
		return nil, err
	}
	if err := c.SetBand(stored.Band{SampleRate: s.rate, RateKey: "the frames' sample rate"}, given); err != nil {
		return nil, err
	}
	f := newFrames(file, s, c.Format, c.Threads, given.LostAsZeros)
	if f.rated = c.Format.Bandwidth != 0; f.rated {
		exact := c.Format.Rate() * float64(c.Format.SampleValues()) / float64(s.rows())
		if whole := math.Round(exact); math.Abs(exact/whole-1) > 1e-6 || whole > maxFrameNumbers {
			return nil, fmt.Errorf("the sample rate or bandwidth makes %.9g frames a second, which must be a whole number below 2²⁴", exact)
		}
		f.perSecond = int64(math.Round(exact))
	} else if s.ticked {
		c.Warnf("the frames' numbers suggest --sample-rate %.9g", s.rateOf(s.numbers))
	}
	if f.rated || s.number == 0 {
		c.Origin.Start = recording.After(utc(s.epoch, s.second), float64(s.number)/float64(f.perSecond))
	} else {
		c.Warnf("it starts at frame %d of the second %s UTC, so its exact start depends on the sample rate", s.number, utc(s.epoch, s.second).Format(time.DateTime))
	}
	c.Data = stored.Rows{Size: f.rowSize, Count: f.count, Read: f.read}
	c.Grow, c.Damage = f.grow, f.damage
	return c, nil
}

// rateOf returns the sample rate, in MHz, of some frames a second.
func (s shape) rateOf(frames int64) float64 { return float64(frames) * float64(s.rows()) / 1e6 }

func (s shape) format(threads [][]int, pairs bool) (recording.Format, error) {
	f := recording.Format{Channels: len(threads) * s.channels, Polarisations: len(threads[0]), Real: !s.complex, Coding: recording.Signed8}
	if !s.oddBits() {
		f.Coding = map[int]recording.Coding{1: recording.Offset1, 2: recording.Offset2, 4: recording.Offset4, 8: recording.Offset8}[s.bits]
	}
	if pairs {
		if s.channels == 1 || f.Polarisations == 2 {
			return f, errors.New("--vdif-pairs needs frames of several channels, and threads that are not polarisations")
		}
		f.Channels, f.Polarisations = f.Channels/2, 2
	}
	if f.Channels > recording.MaxChannels {
		return f, fmt.Errorf("the threads have %d channels; the limit is %d", f.Channels, recording.MaxChannels)
	}
	return f, nil
}

func takeSurvey(file stored.File, given recording.Given) (*survey, error) {
	first, err := stored.Peek(file, 0, headerSize)
	if err != nil {
		return nil, err
	}
	if len(first) < headerSize {
		return nil, stored.TooShortf("it ends inside its first frame")
	}
	s := &survey{shape: header(first).shape(), threads: map[int]int{}}
	if err := s.check(); err != nil {
		return nil, err
	}
	size, err := stored.Size(file)
	if err != nil {
		return nil, err
	}
	rateGiven := given.SampleRate != 0 || given.Bandwidth != 0
	var surveyed int
	err = s.each(file, 0, size/int64(s.size), func(_ int64, h header) (err error) {
		if h.invalid() || h.shape() != s.shape {
			return nil
		}
		if len(s.threads) == 0 {
			s.second, s.number = h.second(), h.number()
			s.rate, err = h.statedRate()
		}
		s.add(h)
		// With no rate, only the end of a second says how many frames one has.
		if surveyed += s.size; surveyed >= surveySize && (rateGiven || s.rate != 0 || s.ticked) {
			return errEnough
		}
		return err
	})
	switch {
	case err != nil && !errors.Is(err, errEnough):
		return nil, err
	case len(s.threads) == 0:
		return nil, stored.TooShortf("it holds no whole frame that is valid")
	case given.Growing && slices.Max(slices.Collect(maps.Values(s.threads))) < 2:
		return nil, stored.TooShortf("it takes two frames of a thread to tell which threads there are")
	}
	return s, nil
}

var errEnough = errors.New("enough frames have been seen")

func (s *survey) add(h header) {
	s.threads[h.thread()]++
	s.numbers, s.ticked = max(s.numbers, h.number()+1), s.ticked || h.second() != s.second
	if h.second() < s.second || h.second() == s.second && h.number() < s.number {
		s.second, s.number = h.second(), h.number()
	}
}

// each visits the frames of file from one index up to another.
func (s shape) each(file stored.File, from, to int64, visit func(index int64, frame header) error) error {
	const pieceSize = 1 << 18
	size := int64(s.size)
	atOnce := max(1, min(pieceSize/size, to-from))
	buf, release := stored.Borrow(int(atOnce * size))
	defer release()
	for from < to {
		piece := buf[:min(atOnce, to-from)*size]
		if err := stored.Fill(file, piece, from*size); err != nil {
			return err
		}
		for frame := range slices.Chunk(piece, s.size) {
			if err := visit(from, frame); err != nil {
				return err
			}
			from++
		}
	}
	return nil
}
