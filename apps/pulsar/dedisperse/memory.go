package dedisperse

import "github.com/farspan-hpc/farspan/apps/pulsar/recording"

// EngineBytes returns about how much memory an Engine for p holds, erring high.
func (p Plan) EngineBytes() int64 {
	const (
		tables      = 1 << 20
		filterBytes = 16 // for each sample of each channel's transform
		workBytes   = 32 // for each sample of the one transform under way
		levelBytes  = 64 // for each channel in each window, with what the mask keeps
	)
	channels := int64(p.Format.Channels)
	switch p.Format.Kind {
	case recording.Voltages:
		return tables + int64(p.BlockSize)*(filterBytes*channels+workBytes)
	case recording.Filterbank:
		bins := int64(p.Extent / p.BinSamples)
		return tables + 4*bins*(min(channels, groupChannels)+subbands+6) + levelBytes*channels*(bins/int64(p.Window)+1)
	default:
		return tables
	}
}
