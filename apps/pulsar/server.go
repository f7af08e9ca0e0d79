package pulsar

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/farspan-hpc/farspan/globalcomm"
)

// A server is the root's part in the de-dispersion. It keeps each worker's
// window full, and files the bins that come back. An answer is also the request
// for another record. If the root is a worker too, it is served like any other.
type server struct {
	job      // a copy, since a stream's end changes it
	answers  *globalcomm.Comm
	request  Request
	dealer   *dealer
	byRank   map[int]*hand
	couriers map[int]*courier // by rank
	feed     *feed            // nil for a whole recording
	start    time.Time
	series   Series
}

// serve de-disperses the recording, and returns the server as it ended.
func (r *rank) serve(ctx context.Context, req Request, deal deal) (*server, error) {
	s := &server{
		job: r.job, answers: r.answers, request: req, dealer: deal.dealer, start: time.Now(),
		byRank: map[int]*hand{}, couriers: map[int]*courier{}, series: make(Series, r.Plan.Trials.Count),
	}
	for _, h := range s.dealer.hands {
		s.byRank[h.rank] = h
	}
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	group, ctx := errgroup.WithContext(ctx)
	background := globalcomm.Background(ctx)
	if req.Live == nil {
		s.series.extend(s.Plan.Bins)
	} else {
		s.feed = newFeed(s.job, req)
		group.Go(func() error {
			s.feed.watcher.run(ctx)
			return nil
		})
	}
	couriers := s.hireCouriers(r)
	for _, c := range couriers {
		group.Go(func() error { return c.run(background) })
	}
	group.Go(func() error {
		if err := s.run(background); err != nil {
			return err
		}
		for _, c := range couriers {
			close(c.parcels)
		}
		return nil
	})
	// The rank's own goroutine does its records: that is the one which an emulation slows.
	if err := r.work(ctx, deal.shares[root]); err != nil {
		abandon(err)
	}
	return s, group.Wait()
}

func (s *server) hireCouriers(r *rank) (couriers []*courier) {
	hire := func(budget int, workers ...int) {
		// The channel has room for all that can be pending, each record with a tagRest, and for tagEnd.
		c := &courier{world: r.world, read: s.reader(), budget: budget, parcels: make(chan parcel, 2*len(workers)*(s.maxWindow()+2))}
		for _, w := range workers {
			s.couriers[w] = c
		}
		couriers = append(couriers, c)
	}
	for site, workers := range r.workers {
		if site != r.world.SiteOf(root) {
			hire(max(maxLeavingBytes, s.recordSpan()), workers...)
			continue
		}
		for _, w := range workers {
			hire(0, w)
		}
	}
	return couriers
}

// reader returns what reads a parcel's data, on any goroutine.
func (s *server) reader() func([]byte, parcel) error {
	if s.feed != nil {
		return s.feed.read
	}
	return func(dst []byte, p parcel) error { return readPadded(dst, s.request.Recording, p.offset) }
}

func (s *server) run(ctx context.Context) error {
	s.report()
	s.fillWindows(s.dealer.hands...)
	answer := make([]float32, s.recordBins()+1)
	for s.dealer.streaming || s.dealer.left > 0 {
		arrival := globalcomm.Irecv(s.answers, answer, globalcomm.AnySource, tagBins)
		status, err := s.await(ctx, arrival)
		if errors.Is(err, errNothingLeft) {
			arrival.Cancel()
			break
		} else if err != nil {
			return err
		}
		from := s.byRank[status.Source]
		s.file(from, answer[:status.Count])
		if err := s.dealAfter(from); err != nil {
			return err
		}
	}
	for _, h := range s.dealer.hands {
		s.couriers[h.rank].parcels <- parcel{to: h.rank, tag: tagEnd}
	}
	if s.feed != nil {
		return s.closeFeed()
	}
	return nil
}

// file copies an answer's bins into the series, past whose end they are padding.
func (s *server) file(from *hand, answer []float32) {
	bins, took := answer[:len(answer)-1], answer[len(answer)-1]
	first := s.record(s.dealer.answer(from, since(s.start), float64(took))).firstBin
	each := len(bins) / len(s.series)
	for trial, series := range s.series {
		copy(series[min(first, int64(len(series))):], bins[trial*each:][:each])
	}
	s.report()
}

// dealAfter deals what has become due with an answer from h, or with new data if h is nil.
func (s *server) dealAfter(h *hand) error {
	if h != nil {
		s.fillWindows(h)
	}
	for to := s.dealer.claim(); to != nil; to = s.dealer.claim() {
		s.fillWindows(to)
	}
	for {
		from, to, err := s.dealer.handOver(h, since(s.start))
		if to == nil {
			return err
		}
		s.fillWindows(to, from)
	}
}

// fillWindows sends each of the workers a record before any gets another.
func (s *server) fillWindows(hands ...*hand) {
	for more := true; more; {
		more = false
		for _, h := range hands {
			if i, tag, ok := s.dealer.deal(h, since(s.start)); ok {
				s.couriers[h.rank].parcels <- s.parcel(i, h.rank, tag)
				more = true
			} else if s.dealer.rests(h) {
				s.couriers[h.rank].parcels <- parcel{to: h.rank, tag: tagRest}
			}
		}
	}
}

func (s *server) parcel(i int64, to, tag int) parcel {
	record, shared := s.record(i), 0
	if tag == tagJoined {
		shared = s.overlap()
	}
	return parcel{to: to, tag: tag, record: i, offset: record.offset + int64(shared), size: record.size - shared}
}

func (s *server) report() {
	if s.request.Progress != nil && s.feed == nil {
		s.request.Progress(s.records()-s.dealer.left, s.records())
	}
}
