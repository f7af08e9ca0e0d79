package guppi

import "github.com/farspan-hpc/farspan/apps/pulsar/internal/stored"

const (
	// A read takes about this many bytes at a time, so that they stay in the cache,
	pieceSize = 1 << 19
	// but with very many channels it takes more, rather than tiny parts of each.
	leastRows, maxPieceSize = 512, 1 << 25
	// tileRows are turned from channel order to time order together.
	tileRows = 64
)

func (b *blocks) read(dst []byte, row int64) error {
	size := b.rowValues()
	most := max(pieceSize/size, min(leastRows, maxPieceSize/size))
	for len(dst) > 0 {
		rows := min(int64(len(dst))/size, most, b.advance-row%b.advance)
		if block, ok := b.find(row); ok {
			at := row - block.block*b.advance
			rows = min(rows, block.rows-at)
			if err := b.readBlock(dst[:rows*size], block, at); err != nil {
				return err
			}
		} else if b.given.LostAsZeros {
			b.format.Coding.Silence(dst[:rows*size])
		} else {
			stored.FillNoise(dst[:rows*size], b.noise, int(size), row, 0)
		}
		dst, row = dst[rows*size:], row+rows
	}
	return nil
}

// readBlock fills dst from one block, from its row number at.
func (l layout) readBlock(dst []byte, block run, at int64) error {
	size, channels := int(l.rowValues()), l.format.Channels
	if !l.channelsFirst || channels == 1 {
		return l.readValues(dst, block, at*int64(size))
	}
	byChannel, release := stored.Borrow(len(dst))
	defer release()
	group, each := size/channels, len(dst)/channels
	for c := range channels {
		if err := l.readValues(byChannel[c*each:][:each], block, (int64(c)*l.rows+at)*int64(group)); err != nil {
			return err
		}
	}
	for from := 0; from < each; from += tileRows * group {
		to := min(each, from+tileRows*group)
		for c := range channels {
			stored.Scatter(dst[from*channels+c*group:], byChannel[c*each+from:c*each+to], group, size)
		}
	}
	return nil
}

// readValues fills dst with a block's values as they are stored, from number first, which may be inside a byte.
func (l layout) readValues(dst []byte, block run, first int64) error {
	perByte := l.unpacker.PerByte
	if perByte == 1 {
		return stored.Fill(block.file, dst, block.offset+first)
	}
	skip := int(first % int64(perByte))
	bytes := (skip + len(dst) + perByte - 1) / perByte
	values, release := stored.Borrow(bytes * perByte)
	defer release()
	packed := values[len(values)-bytes:]
	err := stored.Fill(block.file, packed, block.offset+first/int64(perByte))
	l.unpacker.Unpack(values, packed)
	copy(dst, values[skip:])
	return err
}
