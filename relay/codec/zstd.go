package codec

import (
	"fmt"
	"runtime"

	"github.com/klauspost/compress/zstd"
)

// These are made at start-up and not on first use: they hold channels, which
// would otherwise belong to whichever testing/synctest bubble came first.
var zstdEncoder, zstdDecoder = newZstd()

func newZstd() (*zstd.Encoder, *zstd.Decoder) {
	atOnce := min(runtime.GOMAXPROCS(0), 16)
	enc, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(atOnce),
		zstd.WithWindowSize(MaxBlock), zstd.WithSingleSegment(true), zstd.WithEncoderCRC(false))
	if err != nil {
		panic(err)
	}
	enc.EncodeAll(nil, nil) // makes its channel
	dec, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(atOnce),
		zstd.WithDecoderMaxMemory(MaxBlock), zstd.WithDecodeAllCapLimit(true))
	if err != nil {
		panic(err)
	}
	return enc, dec
}

// zstdHeader appends the frame header that both ends leave out, since it says only the size.
func zstdHeader(dst []byte, size int) []byte {
	h := zstd.Header{SingleSegment: true, HasFCS: true, FrameContentSize: uint64(size)}
	dst, _ = h.AppendTo(dst) // never fails
	return dst
}

func (s *scratch) appendZstd(dst, data []byte) []byte {
	s.frame = zstdHeader(s.frame[:0], len(data))
	skip := len(s.frame)
	s.frame = zstdEncoder.EncodeAll(data, s.frame[:0])
	return append(dst, s.frame[skip:]...)
}

func (s *scratch) readZstd(out, body []byte) error {
	s.frame = append(zstdHeader(s.frame[:0], len(out)), body...)
	got, err := zstdDecoder.DecodeAll(s.frame, out[:0:len(out)])
	if err != nil {
		return fmt.Errorf("zstd: %w", err)
	}
	copy(out, got) // zstd may have moved to a buffer of its own
	return wantSize(got, out)
}

func wantSize(got, want []byte) error {
	if len(got) != len(want) {
		return fmt.Errorf("it unpacks to %d bytes in place of %d", len(got), len(want))
	}
	return nil
}
