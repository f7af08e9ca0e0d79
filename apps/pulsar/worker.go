package pulsar

import (
	"context"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
	"github.com/farspan-hpc/farspan/globalcomm"
)

// postedRecords is how many records a worker is ready to receive. The
// communicator holds whatever more the root sends ahead.
const postedRecords = 2

const workUnit = "records"

// work de-disperses the records that the root streams, and sends back the bins, each
// record's followed by the seconds that it took.
// Records arrive, and bins leave, while it computes.
func (r *rank) work(ctx context.Context, mine share) error {
	if !r.works() {
		return nil
	}
	tally := r.newTally(mine)
	defer tally.pause()
	data := make([]byte, r.recordSpan())
	var inbox [postedRecords][]byte
	var arrivals [postedRecords]*globalcomm.Request
	for slot := range inbox {
		inbox[slot] = make([]byte, len(data))
		arrivals[slot] = globalcomm.Irecv(r.world, inbox[slot], root, globalcomm.AnyTag)
	}
	bins, sending := make([]float32, r.recordBins()+1), make([]float32, r.recordBins()+1)
	var departure *globalcomm.Request // of sending
	for slot, size := 0, 0; ; slot = (slot + 1) % postedRecords {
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
		if status.Tag == tagRest {
			tally.pause()
			arrivals[slot] = globalcomm.Irecv(r.world, inbox[slot], root, globalcomm.AnyTag)
			continue
		}
		tally.begin()
		start, shared := time.Now(), 0
		if status.Tag == tagJoined {
			shared = copy(data, data[size-r.overlap():size])
		}
		size = shared + copy(data[shared:], inbox[slot][:status.Count])
		arrivals[slot] = globalcomm.Irecv(r.world, inbox[slot], root, globalcomm.AnyTag)

		blocks := r.blocksIn(size)
		n := r.binsIn(blocks)
		if err := r.process(ctx, bins[:n], data, blocks); err != nil {
			return err
		}
		bins[n] = float32(since(start))
		if err := globalcomm.WaitAll(ctx, departure); err != nil {
			return err
		}
		bins, sending = sending, bins
		departure = globalcomm.Isend(r.answers, sending[:n+1], root, tagBins)
	}
}

// A tally tells the run's record when a worker has a stretch, and how many records it does.
type tally struct {
	world   *globalcomm.Comm
	work    globalcomm.Work
	paused  bool
	records float64
}

func (r *rank) newTally(s share) *tally {
	t := &tally{world: r.world, work: r.world.StartWork(globalcomm.Plan{Unit: workUnit, Amount: float64(s.Records), Time: s.Predicted})}
	if s.Records == 0 {
		t.pause()
	}
	return t
}

// begin counts a record as it is begun.
func (t *tally) begin() {
	if t.paused {
		t.work, t.paused, t.records = t.world.StartWork(globalcomm.Plan{Unit: workUnit}), false, 0
	}
	t.records++
}

func (t *tally) pause() {
	t.work.Finish(t.records)
	t.paused = true
}

// process de-disperses a record. It then enters the communicator, to send nothing, because
// that is where an emulated rank is slowed, and the record's time should include it.
func (r *rank) process(ctx context.Context, bins []float32, data []byte, blocks int) error {
	if err := r.engine.Process(ctx, bins, data, blocks); err != nil {
		return err
	}
	if r.Plan.Format.Kind == recording.Filterbank {
		coarsen(bins)
	}
	return globalcomm.Send[byte](ctx, r.world, nil, globalcomm.ProcNull, tagBins)
}

// coarsen rounds bins of unit noise to 1/64, which adds 0.002% to their variance. A filterbank's series
// can be larger than its data, and the links compress away the bits that this clears. Every
// worker does it, so the series are the same wherever they were computed.
func coarsen(bins []float32) {
	const shift = 3 << 22 / 64 // a float32 this large counts in 64ths
	for i, v := range bins {
		bins[i] = float32(v+shift) - shift
	}
}
