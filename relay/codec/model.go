package codec

import "fmt"

const (
	maxOrder        = 10 // earlier values that one prediction may use
	maxSpatialOrder = 4
	maxStride       = 64 // words between neighbours
	maxReach        = maxSpatialOrder * maxStride * 8
)

// An arithmetic is a way to read bytes as numbers.
type arithmetic uint8

const (
	asUint64 arithmetic = iota
	asUint32
	asUint16
	asFloat64
	asFloat32
	numArithmetics
)

// kernels holds the loops for each arithmetic. They give the same bits as portableKernels.
var kernels = accelerate(portableKernels)

var portableKernels = [numArithmetics]kernel{
	asUint64:  newKernel[uint64, uint64](),
	asUint32:  newKernel[uint32, uint32](),
	asUint16:  newKernel[uint16, uint16](),
	asFloat64: newKernel[float64, uint64](),
	asFloat32: newKernel[float32, uint32](),
}

type kernel struct {
	width       int
	extrapolate func(out []byte, terms [][]byte)
	integrate   func(data []byte, stride, order int)
	subtract    func(out, actual, predicted []byte) uint
	split       func(symbols []byte, noise *noiseBuffer, residuals []byte, shift uint) int
	join        func(out, predicted, symbols []byte, noise *noiseBuffer, shift uint) (int, error)
	codedRatio  func(residuals []byte, shift uint) float32
}

func newKernel[T number, W word]() kernel {
	return kernel{sizeOf[W](), extrapolate[T], integrate[W], subtract[W], split[W], join[W], codedRatio[W]}
}

// A model predicts each word from order earlier ones, lag apart: lag blocks of
// the series for methodTemporal, lag words of the block for methodSpatial.
// The body of either method is
//
//	u8  arithmetic<<3 | phase
//	u8  lag
//	u8  order
//	u8  shift
//	    the symbols, packed; the noise; the bytes before and after the words
type model struct {
	arithmetic arithmetic
	phase      int // bytes before the first word
	lag, order int
}

// words returns the part of a block that m predicts.
func (m model) words(block []byte) []byte {
	block = block[m.phase:]
	return block[:len(block)&^(kernels[m.arithmetic].width-1)]
}

// termsOf returns what m predicts n bytes of words from, newest first: blocks of
// past, or if that is nil, the words themselves, which must be at s.padded[maxReach:].
func (s *scratch) termsOf(m model, past *history, n int) [][]byte {
	for k := range m.order {
		if back := (k + 1) * m.lag; past != nil {
			s.terms[k] = m.words(past.back(back))
		} else {
			s.terms[k] = s.padded[maxReach-back*kernels[m.arithmetic].width:][:n]
		}
	}
	return s.terms[:m.order]
}

func (s *scratch) predict(k *kernel, terms [][]byte) []byte {
	if len(terms) == 1 {
		return terms[0]
	}
	out := s.predicted[:len(terms[0])]
	k.extrapolate(out, terms)
	return out
}

// appendResiduals encodes methodTemporal, or methodSpatial if past is nil.
func (s *scratch) appendResiduals(dst, data []byte, m model, past *history) []byte {
	k, words := &kernels[m.arithmetic], m.words(data)
	if past == nil {
		copy(s.padded[maxReach:], words)
	}
	residuals, symbols := s.predicted[:len(words)], s.symbols[:len(words)/k.width]
	shift := k.subtract(residuals, words, s.predict(k, s.termsOf(m, past, len(words))))
	noise := k.split(symbols, &s.bits, residuals, shift)
	dst = append(dst, byte(m.arithmetic)<<3|byte(m.phase), byte(m.lag), byte(m.order), byte(shift))
	dst = append(s.appendPacked(dst, symbols), s.bits[:noise]...)
	return append(append(dst, data[:m.phase]...), data[m.phase+len(words):]...)
}

// readResiduals decodes methodTemporal, or methodSpatial if past is nil.
func (s *scratch) readResiduals(out []byte, r *reader, past *history) error {
	first := r.byte()
	m := model{arithmetic: arithmetic(first >> 3), phase: first & 7, lag: r.byte(), order: r.byte()}
	shift := uint(r.byte())
	if !m.fits(past) {
		return fmt.Errorf("its model %+v is unknown, or needs blocks that were not kept", m)
	}
	k, words := &kernels[m.arithmetic], m.words(out)
	symbols := s.symbols[:len(words)/k.width]
	if err := s.readPacked(symbols, r); err != nil {
		return err
	}
	predicted := s.predicted[:len(words)]
	if past == nil {
		clear(predicted)
	} else {
		predicted = s.predict(k, s.termsOf(m, past, len(words)))
	}
	copy(s.bits[:], r.rest)
	noise, err := k.join(words, predicted, symbols, &s.bits, shift)
	if err != nil {
		return err
	}
	if past == nil {
		k.integrate(words, m.lag, m.order)
	}
	r.take(uint64(noise))
	copy(out, r.take(uint64(m.phase)))
	if r.short {
		return errTruncated
	}
	return r.copyRest(out[m.phase+len(words):])
}

// fits reports whether m can be used with past, or within a block if past is nil.
func (m model) fits(past *history) bool {
	if m.arithmetic >= numArithmetics || m.lag < 1 || m.order < 1 {
		return false
	}
	if past == nil {
		return m.arithmetic < asFloat64 && m.lag <= maxStride && m.order <= maxSpatialOrder
	}
	return m.order <= maxOrder && m.lag*m.order <= past.depth()
}
