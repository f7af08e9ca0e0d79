package input

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// Times returns the number of times at which there are values. Real voltages have two to a sample.
func (in *Input) Times() int64 { return in.Samples * int64(in.Format.SampleValues()) }

// Values returns the levels at some successive times, in the order of the Format.
// It is for looking at a recording; the search decodes it in its own way.
func (in *Input) Values(first int64, times int) ([]float32, error) {
	coding, rowSize := in.Format.Coding, in.Format.SampleBytes()/in.Format.SampleValues()
	raw := make([]byte, times*rowSize)
	if _, err := io.ReadFull(io.NewSectionReader(in.Data, first*int64(rowSize), int64(len(raw))), raw); err != nil {
		return nil, err
	}
	values, levels := make([]float32, len(raw)/coding.Bytes()), coding.Levels()
	for i := range values {
		switch coding {
		case recording.Float32:
			values[i] = math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:]))
		case recording.Unsigned16:
			values[i] = float32(binary.LittleEndian.Uint16(raw[2*i:]))
		default:
			values[i] = levels[raw[i]]
		}
	}
	return values, nil
}
