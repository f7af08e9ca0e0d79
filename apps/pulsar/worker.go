package pulsar

import (
	"context"

	"github.com/farspan-hpc/farspan/globalcomm"
)

// work de-disperses a stretch as the root streams it, and sends back the bins.
// Records arrive, and bins leave, while it computes.
func (r *rank) work(ctx context.Context, s seat) error {
	if s.Window == 0 {
		return nil
	}
	data := make([]byte, r.record(0).size)
	inbox, arrivals := make([][]byte, s.Window), make([]*globalcomm.Request, s.Window)
	for slot := range inbox {
		inbox[slot] = make([]byte, len(data))
		arrivals[slot] = globalcomm.Irecv(r.world, inbox[slot], root, globalcomm.AnyTag)
	}
	dealt := edges{s.Start, s.Start}
	head, tail := make([]byte, r.overlap()), make([]byte, r.overlap()) // the data at those edges
	bins, sending := make([]float32, r.recordBins()), make([]float32, r.recordBins())
	var departure *globalcomm.Request // of sending
	for n := 0; ; n++ {
		slot := n % s.Window
		status, err := arrivals[slot].Wait(ctx)
		if err != nil {
			return err
		}
		if status.Tag == tagEnd {
			for _, unused := range arrivals {
				unused.Cancel()
			}
			return globalcomm.WaitAll(ctx, departure)
		}
		first, backwards := n == 0, status.Tag == tagBefore
		record := r.record(dealt.grow(backwards))
		from, to := r.news(record, first, backwards)
		copy(data[:from], tail)
		copy(data[from:to], inbox[slot])
		copy(data[to:record.size], head)
		if first || backwards {
			copy(head, data)
		}
		if first || !backwards {
			copy(tail, data[record.size-len(tail):])
		}
		arrivals[slot] = globalcomm.Irecv(r.world, inbox[slot], root, globalcomm.AnyTag)

		if err := r.engine.Process(ctx, bins[:record.bins], data, record.blocks); err != nil {
			return err
		}
		if err := globalcomm.WaitAll(ctx, departure); err != nil {
			return err
		}
		bins, sending = sending, bins
		departure = globalcomm.Isend(r.world, sending[:record.bins], root, tagBins)
	}
}

// processHere de-disperses a record whose bins stay at this rank. It
// sends them nowhere, so as to enter the communicator after each record as work
// does: that is where an emulated rank is slowed.
func (r *rank) processHere(ctx context.Context, bins []float32, data []byte, record record) error {
	if err := r.engine.Process(ctx, bins[:record.bins], data, record.blocks); err != nil {
		return err
	}
	return globalcomm.Send(ctx, r.world, bins, globalcomm.ProcNull, tagBins)
}
