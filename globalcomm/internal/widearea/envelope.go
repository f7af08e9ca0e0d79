package widearea

import (
	"math"

	"github.com/farspan-hpc/farspan/globalcomm/internal/message"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// A collective's stamp crosses the wide area in the upper bits of its tag.

// envelopeFrame returns a frame of the given kind that announces t.
func envelopeFrame(kind wire.Kind, t *message.Transfer) wire.Frame {
	return wire.Frame{
		Kind: kind, Src: int(t.Source), Dst: int(t.To), Size: int64(t.Size),
		Context: t.Context, Tag: int64(t.Stamp)<<message.CollectiveTagBits | int64(t.Tag),
	}
}

// envelopeOf is the inverse. It reports whether a rank could have sent f.
func envelopeOf(f *wire.Frame) (message.Envelope, bool) {
	e := message.Envelope{Key: message.Key{Context: f.Context, Source: int32(f.Src)}, Size: int(f.Size)}
	if f.Kind == wire.KindMessage {
		e.Size = len(f.Payload)
	}
	tag := f.Tag
	if e.Collective() {
		e.Stamp = uint32(tag >> message.CollectiveTagBits)
		tag &= 1<<message.CollectiveTagBits - 1
	}
	e.Tag = int32(tag)
	return e, tag >= 0 && tag <= math.MaxInt32
}
