package pulsar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/dedisperse"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/globalcomm"
)

const (
	pollInterval   = 10 * time.Millisecond
	statusInterval = time.Second
)

// A Stream is a recording that is still arriving.
type Stream interface {
	// Poll returns at once with the samples that the recording's Data can read by now, and may be
	// called while they are being read. The error is io.EOF if they are all, or why the stream broke off.
	Poll() (samples int64, err error)

	// Need says that the samples before from will not be read again, and that
	// the search would stand idle without those before to.
	Need(from, to int64)
}

// Live makes a search of a stream. Its functions may be nil. They are called one at a
// time, and the de-dispersion never waits for them.
type Live struct {
	Stream Stream
	Status func(Pace)    // about every second
	Found  func(Finding) // once for each signal, as it appears
}

// A Pace says how a search stands against the telescope. Amounts of data are in seconds of the observation.
type Pace struct {
	Elapsed     float64 `json:"elapsed_s"`
	Received    float64 `json:"received_s"`
	Backlog     float64 `json:"backlog_s"` // received, and waiting for a worker or with one
	PeakBacklog float64 `json:"peak_backlog_s"`
	Rate        float64 `json:"rate"`     // data de-dispersed in each second that has elapsed
	Capacity    float64 `json:"capacity"` // the rate that the workers and their links could hold; 0 until a record is done
	KeepsUp     bool    `json:"keeps_up"` // the capacity is 1 or more
}

// A feed is the server's side of a stream.
type feed struct {
	stream     Stream
	watcher    *watcher
	maxSamples int64 // that the series have room for
	polled     time.Time
	told       time.Time // of the pace
	pace       Pace
	shown      int64 // bins that the watcher has been given
	stopped    error // why the search ended before the stream did

	mu         sync.Mutex
	input      recording.Recording // as far as it has arrived
	unreadable int64               // the first record that could not be read
	readErr    error
}

func newFeed(j job, req Request) *feed {
	f := &feed{
		stream: req.Live.Stream, watcher: newWatcher(req), input: req.Recording, told: time.Now(),
		maxSamples: j.samplesFor(req.maxBins(j.Plan)), unreadable: math.MaxInt64,
	}
	f.input.Samples = 0
	return f
}

// samplesFor returns the most samples that give no more than so many bins.
func (j job) samplesFor(bins int64) int64 {
	return (bins+1)*int64(j.Plan.BinSamples) + int64(j.Plan.Tail) - 1
}

// recordsWithin returns how many records need no data past so many samples.
func (j job) recordsWithin(samples int64) int64 {
	spare := samples*int64(j.Plan.Format.SampleBytes()) - j.record(0).offset - int64(j.recordSpan())
	if spare < 0 {
		return 0
	}
	return 1 + spare/int64(j.recordBytes())
}

// read does not fail, since what came before a bad record is still to be delivered.
func (f *feed) read(dst []byte, p parcel) error {
	f.mu.Lock()
	input := f.input
	f.mu.Unlock()
	if err := readPadded(dst, input, p.offset); err != nil {
		input.Format.Coding.Silence(dst)
		f.mu.Lock()
		defer f.mu.Unlock()
		if p.record < f.unreadable {
			f.unreadable, f.readErr = p.record, err
		}
	}
	return nil
}

func (f *feed) fault() (record int64, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.unreadable, f.readErr
}

var errNothingLeft = errors.New("no answer is due")

// await waits for an answer, and meanwhile deals what arrives of a stream.
func (s *server) await(ctx context.Context, answer *globalcomm.Request) (globalcomm.Status, error) {
	for s.feed != nil {
		if time.Since(s.feed.polled) >= pollInterval {
			if err := s.poll(); err != nil {
				return globalcomm.Status{}, err
			}
		}
		if !s.dealer.streaming && s.dealer.left == 0 {
			return globalcomm.Status{}, errNothingLeft
		}
		until, cancel := context.WithDeadline(ctx, s.feed.polled.Add(pollInterval))
		status, err := answer.Wait(until)
		cancel()
		if ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
			return status, err
		}
	}
	return answer.Wait(ctx)
}

func (s *server) poll() error {
	f, d := s.feed, s.dealer
	f.polled = time.Now()
	unreadable, err := f.fault()
	if err != nil {
		d.streaming = false
		d.dropFrom(unreadable)
	} else if d.streaming {
		s.takeArrivals()
	}
	frontier := min(d.frontier(), unreadable)
	sample := int64(s.Plan.Format.SampleBytes())
	oldest := s.record(frontier)
	f.stream.Need(max(oldest.offset, 0)/sample, (oldest.offset+int64(s.recordSpan())+d.appetite()*int64(s.recordBytes()))/sample)
	if bins := min(oldest.firstBin, int64(len(s.series[0]))); bins > f.shown && (d.streaming || d.left > 0) {
		f.shown = bins
		f.watcher.show(snapshot{s.Plan.UpTo(s.samplesFor(bins)), s.series.upTo(bins)})
	}
	if s.takePace(); time.Since(f.told) >= statusInterval {
		f.told = f.polled
		f.watcher.paces.put(f.pace)
	}
	return s.dealAfter(nil)
}

// takeArrivals gives the dealer the records that have arrived whole, and at the stream's end the rest.
func (s *server) takeArrivals() {
	f := s.feed
	samples, err := f.stream.Poll()
	if samples > f.maxSamples {
		samples, err = f.maxSamples, errors.New("the series have reached their limit; for longer, choose a coarser resolution or fewer trial DMs")
	}
	samples = max(samples, f.input.Samples)
	f.mu.Lock()
	f.input.Samples = samples
	f.mu.Unlock()
	s.series.extend(s.Plan.UpTo(samples).Bins)
	if err == nil {
		s.dealer.arrive(s.recordsWithin(samples))
		return
	}
	if !errors.Is(err, io.EOF) {
		f.stopped = err
	}
	s.Plan, s.dealer.streaming = s.Plan.UpTo(samples), false
	s.dealer.arrive(s.records())
}

func (s *server) takePace() {
	p, d := &s.feed.pace, s.dealer
	each := float64(s.RecordBlocks*s.Plan.BlockBins) * s.Plan.Resolution()
	p.Elapsed, p.Received = since(s.start), float64(s.feed.input.Samples)/s.Plan.Format.Rate()
	p.Backlog = min(float64(d.left)*each, p.Received)
	p.PeakBacklog = max(p.PeakBacklog, p.Backlog)
	p.Rate, p.Capacity = min(float64(d.unclaimed.End-d.left)*each, p.Received)/p.Elapsed, d.capacity()*each
	p.KeepsUp = p.Capacity >= 1
}

// closeFeed leaves the plan and the series as long as what was de-dispersed of the stream.
func (s *server) closeFeed() error {
	f := s.feed
	close(f.watcher.stopped)
	s.takePace()
	samples := f.input.Samples
	if record, err := f.fault(); err != nil {
		samples, f.stopped = min(samples, s.samplesFor(s.record(record).firstBin)), cmp.Or(f.stopped, err)
	}
	if s.Plan = s.Plan.UpTo(samples); s.Plan.Bins < 1 {
		_, tooShort := dedisperse.NewPlan(s.Plan.Format, samples, s.Plan.Trials, time.Duration(s.Plan.Resolution()*float64(time.Second)))
		return cmp.Or(f.stopped, tooShort, errors.New("the stream ended before its first bin"))
	}
	s.series = s.series.upTo(s.Plan.Bins)
	if f.stopped != nil {
		f.stopped = fmt.Errorf("the search stopped after %.4g s of data: %w", float64(samples)/s.Plan.Format.Rate(), f.stopped)
	}
	return nil
}
