package pulsar

import (
	"context"
	"slices"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
)

// A server is the root's part in the de-dispersion. It keeps each worker's
// window full, and files the bins that come back. An answer is also the request
// for another record, so there are no other messages. If the root has a stretch
// of its own, it works on that whenever no answer is waiting.
type server struct {
	*rank
	request   Request
	stretches []stretch // by rank
	answered  []int64   // by rank: records of its stretch
	sends     []send    // under way, oldest first
	done      int64     // records, over all ranks
	start     time.Time

	series Series
	finish []float64 // by site: when its latest record was filed
}

type send struct {
	data    []byte
	request *globalcomm.Request
}

func newServer(r *rank, req Request, stretches []stretch) *server {
	s := &server{
		rank: r, request: req, stretches: stretches, answered: make([]int64, len(stretches)),
		series: make(Series, r.Plan.Trials.Count), finish: make([]float64, len(r.workers)),
	}
	for trial := range s.series {
		s.series[trial] = make([]float32, r.Plan.Bins)
	}
	return s
}

func (s *server) run(ctx context.Context) error {
	s.start = time.Now()
	s.report()
	if err := s.fillWindows(ctx); err != nil {
		return err
	}
	own := s.stretches[root]
	data, ownBins, bins := make([]byte, s.record(0).size), make([]float32, s.recordBins()), make([]float32, s.recordBins())
	var answer *globalcomm.Request
	for expected := s.records() - (own.End - own.First); s.done < s.records(); {
		if answer == nil && expected > 0 {
			answer = globalcomm.Irecv(s.world, bins, globalcomm.AnySource, tagBins)
			expected--
		}
		if next := own.First + s.answered[root]; next < own.End && (answer == nil || !complete(answer)) {
			if err := s.process(ctx, s.record(next), data, ownBins); err != nil {
				return err
			}
			continue
		}
		status, err := answer.Wait(ctx)
		if err != nil {
			return err
		}
		answer = nil
		if err := s.send(ctx, status.Source, s.answered[status.Source]+int64(s.stretches[status.Source].Window)); err != nil {
			return err
		}
		s.file(status.Source, bins)
	}
	for _, sent := range s.sends {
		if _, err := sent.request.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// complete reports whether Wait would return at once, with or without an error.
func complete(r *globalcomm.Request) bool {
	_, done, err := r.Test()
	return done || err != nil
}

// fillWindows sends every worker its first record before any gets its second.
func (s *server) fillWindows(ctx context.Context) error {
	widest := slices.MaxFunc(s.stretches, func(a, b stretch) int { return a.Window - b.Window })
	for n := range widest.Window {
		for worker, stretch := range s.stretches {
			if worker == root || n >= stretch.Window {
				continue
			}
			if err := s.send(ctx, worker, int64(n)); err != nil {
				return err
			}
		}
	}
	return nil
}

// send starts to send worker the nth record of its stretch, if it has that many.
func (s *server) send(ctx context.Context, worker int, n int64) error {
	stretch := s.stretches[worker]
	i := stretch.First + n
	if i >= stretch.End {
		return nil
	}
	var data []byte
	if len(s.sends) > 0 && complete(s.sends[0].request) {
		if _, err := s.sends[0].request.Wait(ctx); err != nil {
			return err
		}
		data, s.sends = s.sends[0].data, s.sends[1:]
	}
	record, held := s.record(i), s.held(stretch, i)
	data = slices.Grow(data[:0], record.size-held)[:record.size-held]
	if err := readPadded(data, s.request.Recording, record.offset+int64(held)); err != nil {
		return err
	}
	s.sends = append(s.sends, send{data, globalcomm.Isend(s.world, data, worker, tagRecord)})
	return nil
}

// process does one of the root's own records.
func (s *server) process(ctx context.Context, record record, data []byte, bins []float32) error {
	if err := readPadded(data[:record.size], s.request.Recording, record.offset); err != nil {
		return err
	}
	if err := s.processHere(ctx, bins, data, record); err != nil {
		return err
	}
	s.file(root, bins)
	return nil
}

// file copies the bins of worker's next record into the series. Those past their end are padding.
func (s *server) file(worker int, bins []float32) {
	record := s.record(s.stretches[worker].First + s.answered[worker])
	each := record.bins / len(s.series)
	for trial, series := range s.series {
		copy(series[record.firstBin:], bins[trial*each:][:each])
	}
	s.answered[worker]++
	s.done++
	s.finish[s.world.SiteOf(worker)] = since(s.start)
	s.report()
}

func (s *server) report() {
	if s.request.Progress != nil {
		s.request.Progress(s.done, s.records())
	}
}
