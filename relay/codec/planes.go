package codec

// Byte planes put like with like: the exponents of numbers 2, 4 or 8 bytes wide
// fall in planes of their own, apart from the noise of their mantissas.
// Only whole tiles of 8 words are split; the remaining bytes follow plain.

const tileBytes = 64

func (s *scratch) appendPlanes(dst, data []byte) []byte {
	tiles := len(data) / tileBytes
	planes := s.symbols[:tiles*tileBytes]
	transpose(view[uint64](planes), view[uint64](data), tiles, 1, tiles, 8, 1)
	for p := range 8 {
		dst = s.appendPacked(dst, planes[p*8*tiles:][:8*tiles])
	}
	return append(dst, data[len(planes):]...)
}

func (s *scratch) readPlanes(out []byte, r *reader) error {
	tiles := len(out) / tileBytes
	planes := s.symbols[:tiles*tileBytes]
	for p := range 8 {
		if err := s.readPacked(planes[p*8*tiles:][:8*tiles], r); err != nil {
			return err
		}
	}
	transpose(view[uint64](out), view[uint64](planes), tiles, 8, 1, 1, tiles)
	return r.copyRest(out[len(planes):])
}

// transpose flips tiles of 8 by 8 bytes. Row j of tile i is the word at i*tile + j*row.
func transpose(dst, src []uint64, tiles, dstTile, dstRow, srcTile, srcRow int) {
	for i := range tiles {
		in, out := src[i*srcTile:], dst[i*dstTile:]
		a, e := exchange(in[0], in[4*srcRow], 32, 0x00000000ffffffff)
		b, f := exchange(in[srcRow], in[5*srcRow], 32, 0x00000000ffffffff)
		c, g := exchange(in[2*srcRow], in[6*srcRow], 32, 0x00000000ffffffff)
		d, h := exchange(in[3*srcRow], in[7*srcRow], 32, 0x00000000ffffffff)
		a, c = exchange(a, c, 16, 0x0000ffff0000ffff)
		b, d = exchange(b, d, 16, 0x0000ffff0000ffff)
		e, g = exchange(e, g, 16, 0x0000ffff0000ffff)
		f, h = exchange(f, h, 16, 0x0000ffff0000ffff)
		out[0], out[dstRow] = exchange(a, b, 8, 0x00ff00ff00ff00ff)
		out[2*dstRow], out[3*dstRow] = exchange(c, d, 8, 0x00ff00ff00ff00ff)
		out[4*dstRow], out[5*dstRow] = exchange(e, f, 8, 0x00ff00ff00ff00ff)
		out[6*dstRow], out[7*dstRow] = exchange(g, h, 8, 0x00ff00ff00ff00ff)
	}
}

// exchange swaps the bits of a under mask<<shift with those of b under mask.
func exchange(a, b uint64, shift uint, mask uint64) (uint64, uint64) {
	t := (a>>shift ^ b) & mask
	return a ^ t<<shift, b ^ t
}

// packedRatios estimates what methodBytes and methodPlanes would give, from the entropy of a sample.
func packedRatios(data []byte) (whole, planes float32) {
	var counts [8][256]uint16
	words := view[uint64](data)
	step, n := len(words)/512|1, 0
	for i := 0; i < len(words); i += step {
		for p := range counts {
			counts[p][byte(words[i]>>(8*p))]++
		}
		n++
	}
	var all [256]uint16
	for p := range counts {
		planes += packedRatio(&counts[p], n, len(words)) / 8
		for b, c := range counts[p] {
			all[b] += c
		}
	}
	return packedRatio(&all, 8*n, len(data)), planes
}
