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
	stretches []*stretch
	byWorker  map[int]*stretch
	sends     []send // under way, oldest first
	awaited   int    // records sent and not answered
	done      int64  // records, over all ranks
	start     time.Time

	series Series
	finish []float64 // by site: when its latest record was filed
}

type send struct {
	data    []byte
	request *globalcomm.Request
}

func newServer(r *rank, req Request, stretches []*stretch) *server {
	s := &server{
		rank: r, request: req, stretches: stretches, byWorker: map[int]*stretch{},
		series: make(Series, r.Plan.Trials.Count), finish: make([]float64, len(r.workers)),
	}
	for _, stretch := range stretches {
		s.byWorker[stretch.worker] = stretch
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
	data, ownBins, bins := make([]byte, s.record(0).size), make([]float32, s.recordBins()), make([]float32, s.recordBins())
	var answer *globalcomm.Request
	for own := s.byWorker[root]; s.done < s.records(); {
		if answer == nil && s.awaited > 0 {
			answer = globalcomm.Irecv(s.world, bins, globalcomm.AnySource, tagBins)
		}
		if own != nil && (answer == nil || !complete(answer)) {
			if i, _, ok := own.deal(); ok {
				if err := s.process(ctx, s.record(i), data, ownBins); err != nil {
					return err
				}
				s.file(own, ownBins)
				continue
			}
		}
		status, err := answer.Wait(ctx)
		if err != nil {
			return err
		}
		answer = nil
		s.awaited--
		stretch := s.byWorker[status.Source]
		s.file(stretch, bins)
		for sent := true; sent; {
			if sent, err = s.send(ctx, stretch); err != nil {
				return err
			}
		}
	}
	return s.dismiss(ctx)
}

// complete reports whether Wait would return at once, with or without an error.
func complete(r *globalcomm.Request) bool {
	_, done, err := r.Test()
	return done || err != nil
}

// fillWindows sends every worker its first record before any gets its second.
func (s *server) fillWindows(ctx context.Context) error {
	for before := -1; s.awaited > before; {
		before = s.awaited
		for _, stretch := range s.stretches {
			if _, err := s.send(ctx, stretch); err != nil {
				return err
			}
		}
	}
	return nil
}

// send starts to send another record of a stretch, and reports whether one was due.
func (s *server) send(ctx context.Context, to *stretch) (bool, error) {
	if to.worker == root {
		return false, nil
	}
	first := to.dealt.low == to.dealt.high
	i, backwards, ok := to.deal()
	if !ok {
		return false, nil
	}
	var data []byte
	if len(s.sends) > 0 && complete(s.sends[0].request) {
		if _, err := s.sends[0].request.Wait(ctx); err != nil {
			return false, err
		}
		data, s.sends = s.sends[0].data, s.sends[1:]
	}
	record, tag := s.record(i), tagAfter
	if backwards {
		tag = tagBefore
	}
	start, end := s.news(record, first, backwards)
	data = slices.Grow(data[:0], end-start)[:end-start]
	if err := readPadded(data, s.request.Recording, record.offset+int64(start)); err != nil {
		return false, err
	}
	s.sends = append(s.sends, send{data, globalcomm.Isend(s.world, data, to.worker, tag)})
	s.awaited++
	return true, nil
}

// dismiss tells the workers that every record is done.
func (s *server) dismiss(ctx context.Context) error {
	var requests []*globalcomm.Request
	for _, sent := range s.sends {
		requests = append(requests, sent.request)
	}
	for _, stretch := range s.stretches {
		if stretch.worker != root {
			requests = append(requests, globalcomm.Isend[byte](s.world, nil, stretch.worker, tagEnd))
		}
	}
	return globalcomm.WaitAll(ctx, requests...)
}

// process does one of the root's own records.
func (s *server) process(ctx context.Context, record record, data []byte, bins []float32) error {
	if err := readPadded(data[:record.size], s.request.Recording, record.offset); err != nil {
		return err
	}
	return s.processHere(ctx, bins, data, record)
}

// file copies the bins of a stretch's oldest record into the series. Those past their end are padding.
func (s *server) file(from *stretch, bins []float32) {
	record := s.record(from.answer())
	each := record.bins / len(s.series)
	for trial, series := range s.series {
		copy(series[record.firstBin:], bins[trial*each:][:each])
	}
	s.done++
	s.finish[s.world.SiteOf(from.worker)] = since(s.start)
	s.report()
}

func (s *server) report() {
	if s.request.Progress != nil {
		s.request.Progress(s.done, s.records())
	}
}
