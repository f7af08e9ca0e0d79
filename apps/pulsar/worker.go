package pulsar

import (
	"context"

	"github.com/farspan-hpc/farspan/globalcomm"
)

// work de-disperses a stretch as the root streams it, and sends back the bins.
// Records arrive, and bins leave, while it computes.
func (r *rank) work(ctx context.Context, s stretch) error {
	if s.First == s.End {
		return nil
	}
	data := make([]byte, r.record(0).size)
	inbox, arrivals := make([][]byte, s.Window), make([]*globalcomm.Request, s.Window)
	for slot := range inbox {
		inbox[slot] = make([]byte, len(data))
		arrivals[slot] = globalcomm.Irecv(r.world, inbox[slot], root, tagRecord)
	}
	bins, sending := make([]float32, r.recordBins()), make([]float32, r.recordBins())
	var departures []*globalcomm.Request // of sending, once it has been used
	for i := s.First; i < s.End; i++ {
		slot := (i - s.First) % int64(s.Window)
		status, err := arrivals[slot].Wait(ctx)
		if err != nil {
			return err
		}
		held := r.held(s, i)
		copy(data, data[len(data)-held:])
		copy(data[held:], inbox[slot][:status.Count])
		if i+int64(s.Window) < s.End {
			arrivals[slot] = globalcomm.Irecv(r.world, inbox[slot], root, tagRecord)
		}

		record := r.record(i)
		r.engine.Process(bins[:record.bins], data, record.blocks)
		if err := globalcomm.WaitAll(ctx, departures...); err != nil {
			return err
		}
		bins, sending = sending, bins
		departures = append(departures[:0], globalcomm.Isend(r.world, sending[:record.bins], root, tagBins))
	}
	return globalcomm.WaitAll(ctx, departures...)
}

// processHere de-disperses a record whose bins stay at this rank. It
// sends them nowhere, so as to enter the communicator after each record as work
// does: that is where a rank learns of an abort, and where an emulated one is slowed.
func (r *rank) processHere(ctx context.Context, bins []float32, data []byte, record record) error {
	r.engine.Process(bins[:record.bins], data, record.blocks)
	return globalcomm.Send(ctx, r.world, bins, globalcomm.ProcNull, tagBins)
}
