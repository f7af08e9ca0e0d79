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
