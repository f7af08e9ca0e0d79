package pulsar

import (
	"context"
	"slices"

	"github.com/farspan-hpc/farspan/globalcomm"
)

// maxLeavingBytes bounds the records that the root holds for another site. Two are always allowed.
const maxLeavingBytes = 32 << 20

// A parcel is a message for a worker. Only with tagRecord has it any data.
type parcel struct {
	to, tag int
	record  int64
	offset  int64
	size    int
}

// A courier reads parcels from the recording and sends them, in order. Each other site has
// one, as has each worker at the root's, so neither a disk nor a full link holds up the dealing.
type courier struct {
	world   *globalcomm.Comm
	parcels chan parcel
	read    func(dst []byte, p parcel) error
	budget  int // bytes that may be leaving while it reads the next parcel

	leaving []send // oldest first
	bytes   int
}

type send struct {
	data    []byte
	request *globalcomm.Request
}

// run returns once parcels is closed and all have left.
func (c *courier) run(ctx context.Context) error {
	for {
		var p parcel
		var more bool
		select {
		case p, more = <-c.parcels:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if !more {
			_, err := c.drain(ctx, -1)
			return err
		}
		data, err := c.drain(ctx, c.budget)
		if err != nil {
			return err
		}
		data = slices.Grow(data[:0], p.size)[:p.size]
		if p.size > 0 {
			if err := c.read(data, p); err != nil {
				return err
			}
		}
		c.leaving, c.bytes = append(c.leaving, send{data, globalcomm.Isend(c.world, data, p.to, p.tag)}), c.bytes+cap(data)
	}
}

// drain waits until no more than so many bytes are leaving, and returns a buffer that this has freed, if any.
func (c *courier) drain(ctx context.Context, bytes int) (free []byte, err error) {
	for len(c.leaving) > 0 && c.bytes > bytes {
		if _, err := c.leaving[0].request.Wait(ctx); err != nil {
			return nil, err
		}
		free, c.leaving = c.leaving[0].data, c.leaving[1:]
		c.bytes -= cap(free)
	}
	return free, nil
}
