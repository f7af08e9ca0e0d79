package pulsar

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io"
	"slices"
)

// Series holds the de-dispersed power against time, for each trial DM.
type Series [][]float32

// extend makes each series at least so many bins long.
func (s Series) extend(bins int64) {
	for trial, series := range s {
		if more := int(bins) - len(series); more > 0 {
			s[trial] = slices.Grow(series, more)[:bins]
		}
	}
}

// upTo returns the first bins of each series, which it shares with s.
func (s Series) upTo(bins int64) Series {
	first := make(Series, len(s))
	for trial, series := range s {
		first[trial] = series[:bins]
	}
	return first
}

// Write writes one trial's series as little-endian float32 values.
func (s Series) Write(w io.Writer, trial int) error {
	for part := range slices.Chunk(s[trial], 64<<10) {
		if err := binary.Write(w, binary.LittleEndian, part); err != nil {
			return err
		}
	}
	return nil
}

// SHA256 returns, in hexadecimal, the digest of what Write gives for each trial in turn.
func (s Series) SHA256() string {
	digest := sha256.New()
	for trial := range s {
		_ = s.Write(digest, trial) // a hash takes all that it is given
	}
	return hex.EncodeToString(digest.Sum(nil))
}
