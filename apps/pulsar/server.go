package pulsar

import (
	"context"
	"slices"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
)

// A server is the root's part in the de-dispersion. It keeps each worker's
// window full, and files the bins that come back. An answer is also the request
// for another record, so there are no other messages. If the root is a worker
// too, it does a record of its own whenever no answer is waiting.
type server struct {
	*rank
	request Request
	dealer  *dealer
	byRank  map[int]*hand
	sends   []send // under way, oldest first
	awaited int    // records sent and not answered
	done    int64  // records, over all ranks
	start   time.Time
	series  Series
}

type send struct {
	data    []byte
	request *globalcomm.Request
}

func newServer(r *rank, req Request, d *dealer) *server {
	s := &server{rank: r, request: req, dealer: d, byRank: map[int]*hand{}, series: make(Series, r.Plan.Trials.Count)}
	for _, h := range d.hands {
		s.byRank[h.rank] = h
	}
	for trial := range s.series {
		s.series[trial] = make([]float32, r.Plan.Bins)
	}
	return s
}

func (s *server) run(ctx context.Context, mine share) error {
	s.start = time.Now()
	s.report()
	tally := s.newTally(mine)
	if err := s.fillWindows(ctx, s.dealer.hands...); err != nil {
		return err
	}
	data, ownBins, bins := make([]byte, s.record(0).size), make([]float32, s.recordBins()), make([]float32, s.recordBins())
	var answer *globalcomm.Request
	for own := s.byRank[root]; s.done < s.records(); {
		if answer == nil && s.awaited > 0 {
			answer = globalcomm.Irecv(s.world, bins, globalcomm.AnySource, tagBins)
		}
		if own != nil && len(own.pending) > 0 && (answer == nil || !complete(answer)) {
			tally.begin()
			if err := s.process(ctx, s.record(own.pending[0]), data, ownBins); err != nil {
				return err
			}
			if err := s.file(ctx, own, ownBins); err != nil {
				return err
			}
			continue
		}
		if own == nil || len(own.pending) == 0 {
			tally.pause()
		}
		status, err := answer.Wait(ctx)
		if err != nil {
			return err
		}
		answer = nil
		s.awaited--
		if err := s.file(ctx, s.byRank[status.Source], bins); err != nil {
			return err
		}
	}
	tally.pause()
	return s.dismiss(ctx)
}

// complete reports whether Wait would return at once, with or without an error.
func complete(r *globalcomm.Request) bool {
	_, done, err := r.Test()
	return done || err != nil
}

// fillWindows sends each of the workers a record before any gets another.
func (s *server) fillWindows(ctx context.Context, hands ...*hand) error {
	for more := true; more; {
		more = false
		for _, h := range hands {
			i, tag, ok := s.dealer.deal(h, since(s.start))
			if !ok || h.rank == root {
				continue
			}
			if err := s.send(ctx, s.record(i), h.rank, tag); err != nil {
				return err
			}
			more = true
		}
	}
	return nil
}

// send starts to send a record.
func (s *server) send(ctx context.Context, record record, to, tag int) error {
	var data []byte
	if len(s.sends) > 0 && complete(s.sends[0].request) {
		if _, err := s.sends[0].request.Wait(ctx); err != nil {
			return err
		}
		data, s.sends = s.sends[0].data, s.sends[1:]
	}
	shared := 0
	if tag&joined != 0 {
		shared = s.overlap()
	}
	data = slices.Grow(data[:0], record.size-shared)[:record.size-shared]
	if err := readPadded(data, s.request.Recording, record.offset+int64(shared)); err != nil {
		return err
	}
	s.sends = append(s.sends, send{data, globalcomm.Isend(s.world, data, to, tag)})
	s.awaited++
	return nil
}

// dismiss tells the workers that every record is done.
func (s *server) dismiss(ctx context.Context) error {
	var requests []*globalcomm.Request
	for _, sent := range s.sends {
		requests = append(requests, sent.request)
	}
	for _, h := range s.dealer.hands {
		if h.rank != root {
			requests = append(requests, globalcomm.Isend[byte](s.world, nil, h.rank, tagEnd))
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

// file copies the bins of a worker's oldest record into the series, past whose
// end they are padding. It then deals what that answer has made due.
func (s *server) file(ctx context.Context, from *hand, bins []float32) (err error) {
	record := s.record(s.dealer.answer(from, since(s.start)))
	each := record.bins / len(s.series)
	for trial, series := range s.series {
		copy(series[record.firstBin:], bins[trial*each:][:each])
	}
	s.done++
	s.report()
	for to := from; to != nil && err == nil; {
		if err = s.fillWindows(ctx, to); err == nil {
			to, err = s.dealer.handOver(from, since(s.start))
		}
	}
	return err
}

func (s *server) report() {
	if s.request.Progress != nil {
		s.request.Progress(s.done, s.records())
	}
}
