package codec

import (
	"sync"

	"github.com/klauspost/compress/huff0"
)

// A scratch is the working memory of one call. Nothing in it outlives the call,
// so all Encoders and Decoders share a few.
type scratch struct {
	predicted [MaxBlock]byte
	padded    [maxReach + MaxBlock]byte // maxReach zeros, then a block
	symbols   [MaxBlock]byte
	bits      noiseBuffer
	samples   [maxOrder + 1][sampleBytes]byte
	terms     [maxOrder][]byte
	sampled   [maxOrder][]byte
	body      [2][]byte // the best encoding so far, and its challenger
	frame     []byte
	packer    huff0.Scratch
	unpacker  huff0.Scratch
}

// spareScratch holds as many as there have been calls at once. A sync.Pool would
// lose them to the collector, and the steady path would allocate.
var spareScratch struct {
	sync.Mutex
	free []*scratch
}

func getScratch() *scratch {
	spareScratch.Lock()
	defer spareScratch.Unlock()
	last := len(spareScratch.free) - 1
	if last < 0 {
		return &scratch{packer: huff0.Scratch{Reuse: huff0.ReusePolicyNone, WantLogLess: 6}}
	}
	s := spareScratch.free[last]
	spareScratch.free = spareScratch.free[:last]
	return s
}

func (s *scratch) release() {
	clear(s.terms[:])
	spareScratch.Lock()
	defer spareScratch.Unlock()
	spareScratch.free = append(spareScratch.free, s)
}
