package vdif

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/farspan-hpc/farspan/apps/pulsar/internal/stored"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const (
	// slackSize is how many bytes a thread's frames may stray from even steps within one stretch.
	slackSize = 1 << 18
	// lagSize is how many bytes a thread may trail the others before its frames are given up as lost.
	lagSize      = surveySize
	maxStretches = 1 << 20
)

// A stretch says where a thread's frames are for a range of ticks. A tick is the time of one
// frame, counted from the earliest. In a file of n threads that lost nothing, the frame of a tick
// is the n·tick'th or nearly, so one stretch serves however long the file is. Losses shift the rest.
type stretch struct {
	firstTick, lastTick   int64
	leastShift, mostShift int64 // of a frame's index from n·tick
}

// A thread is one that is read.
type thread struct {
	index     int // in frames.all
	at        int // the first byte that it has in a row
	stretches []stretch
	frames    int64
	end       int64 // the tick after its latest

	noise     []byte  // the values of its first frames, which stand in for lost ones
	noiseEnds []int64 // its end as of each of those frames
}

// frames knows where each frame is, and reads them. A row is the values of one time.
type frames struct {
	*survey
	file      stored.File
	format    recording.Format
	perSecond int64
	rated     bool // perSecond is known, rather than guessed
	silent    bool // lost frames are zeros
	rowSize   int
	paired    bool // two threads share each channel
	unpack    func(dst, payload []byte)
	used      [maxThreads]*thread // by number
	all       []*thread

	mu                     sync.RWMutex
	listed                 int64 // frames of the file
	fileSize               int64
	ticks                  int64 // that every thread has reached, or been given up for
	latest                 int64 // the tick after the latest
	highest                int64 // frame number
	stretches              int
	flagged, foreign, good int64 // frames
}

func newFrames(file stored.File, s *survey, format recording.Format, threads [][]int, silent bool) *frames {
	f := &frames{
		silent: silent, survey: s, file: file, format: format, perSecond: s.numbers, unpack: s.unpacker(),
		rowSize: format.SampleBytes() / format.SampleValues(), paired: len(threads[0]) == 2,
	}
	for run, numbers := range threads {
		for pol, number := range numbers {
			f.used[number] = &thread{index: len(f.all), at: run*f.rowSize/len(threads) + pol*s.parts()}
			f.all = append(f.all, f.used[number])
		}
	}
	return f
}

func (f *frames) tick(h header) int64 {
	return (h.second()-f.second)*f.perSecond + h.number() - f.number
}

func (f *frames) count() int64 {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.ticks * int64(f.rows())
}

func (f *frames) grow() (samples int64, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.fileSize, err = stored.Size(f.file); err != nil {
		return 0, err
	}
	if err := f.each(f.file, f.listed, f.fileSize/int64(f.size), f.list); err != nil {
		return 0, stored.Named(f.file, err)
	}
	if f.latest+f.number > f.perSecond && 2*(f.highest+1) <= f.perSecond {
		return 0, fmt.Errorf("%s: the frames' numbers suggest --sample-rate %.9g, not %.9g", f.file.Name(), f.rateOf(f.highest+1), f.rateOf(f.perSecond))
	}
	slowest := slices.MinFunc(f.all, func(a, b *thread) int { return cmp.Compare(a.end, b.end) })
	f.ticks = max(f.ticks, slowest.end, f.latest-int64(lagSize/f.size/len(f.threads))-1)
	return f.ticks * int64(f.rows()) / int64(f.format.SampleValues()), nil
}

func (f *frames) list(index int64, h header) error {
	f.listed = index + 1
	tick, t := f.tick(h), f.used[h.thread()]
	switch {
	case h.invalid():
		f.flagged++
		return nil
	case h.shape() != f.shape || tick < 0 || t == nil && f.threads[h.thread()] == 0:
		f.foreign++
		return nil
	case h.number() >= f.perSecond && f.rated:
		return fmt.Errorf("a frame has number %d, but a sample rate of %.9g MHz makes only %d a second; correct it with --sample-rate or --bandwidth", h.number(), f.rateOf(f.perSecond), f.perSecond)
	}
	f.good, f.highest = f.good+1, max(f.highest, h.number())
	if t == nil {
		return nil
	}
	if tick > f.latest {
		held := float64(f.good+f.flagged) / float64(len(f.threads))
		if err := stored.CheckLoss((float64(tick)-held)/float64(f.perSecond), held/float64(f.perSecond)); err != nil {
			return fmt.Errorf("at byte %d, %w; search each side alone", index*int64(f.size), err)
		}
	}
	t.frames, t.end, f.latest = t.frames+1, max(t.end, tick+1), max(f.latest, tick+1)
	if n := len(t.noise); !f.silent && n*len(f.all) < stored.NoiseSize {
		t.noise, t.noiseEnds = append(t.noise, make([]byte, f.values())...), append(t.noiseEnds, t.end)
		f.unpack(t.noise[n:], h[f.headerSize():])
	}

	shift := index - tick*int64(len(f.threads))
	if n := len(t.stretches); n > 0 {
		s := t.stretches[n-1]
		s = stretch{min(s.firstTick, tick), max(s.lastTick, tick), min(s.leastShift, shift), max(s.mostShift, shift)}
		if s.mostShift-s.leastShift <= int64(slackSize/f.size+len(f.threads)) {
			t.stretches[n-1] = s
			return nil
		}
	}
	t.stretches = append(t.stretches, stretch{tick, tick, shift, shift})
	if f.stretches++; f.stretches > maxStretches {
		return fmt.Errorf("the frames are far out of order in more than %d places", maxStretches)
	}
	return nil
}

// A span is the frames of the file from one index up to another.
type span struct{ from, to int64 }

// spans returns, in order and apart, where the frames of the ticks from first to last may be.
func (f *frames) spans(first, last int64) []span {
	f.mu.RLock()
	defer f.mu.RUnlock()
	var spans []span
	n := int64(len(f.threads))
	for _, t := range f.all {
		for _, s := range t.stretches {
			if from, to := max(first, s.firstTick), min(last, s.lastTick); from <= to {
				spans = append(spans, span{max(0, n*from+s.leastShift), min(f.listed, n*to+s.mostShift+1)})
			}
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var reached int64
	for i, s := range spans {
		spans[i].from, reached = max(s.from, reached), max(s.to, reached)
	}
	return spans
}

func (f *frames) damage() (notes []string) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.fileSize%int64(f.size) != 0 || f.ticks < f.latest {
		notes = append(notes, fmt.Sprintf("%s is cut off; it is used up to the last frame that every thread has whole", f.file.Name()))
	}
	var lost int64
	for _, t := range f.all {
		lost += max(0, max(t.end, f.ticks)-t.frames)
	}
	if lost > 0 {
		notes = append(notes, fmt.Sprintf("%d of %d frames are missing or marked invalid; a search fills their time with noise", lost, f.ticks*int64(len(f.all))))
	}
	if f.foreign > 0 {
		notes = append(notes, fmt.Sprintf("%d frames are skipped, as their headers do not fit those at the file's start", f.foreign))
	}
	return notes
}
