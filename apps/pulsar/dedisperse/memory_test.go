package dedisperse

import (
	"runtime"
	"testing"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

func TestEngineBytesIsNearWhatAnEngineHolds(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for _, f := range []recording.Format{
		{Centre: 1400, Bandwidth: 16, Channels: 1, Polarisations: 2},
		{Centre: 1400, Bandwidth: 64, Channels: 64, Polarisations: 1, Real: true},
		{Kind: recording.Filterbank, Coding: recording.Unsigned8, Centre: 1400, Bandwidth: -300, Channels: 1024, Polarisations: 1, Interval: 64e-6},
	} {
		p, err := NewPlan(f, Endless, Trials{From: 50, Step: 1, Count: 2}, 0)
		if err != nil {
			t.Fatal(err)
		}
		before := heap()
		engine := NewEngine(p)
		if held := heap() - before; held > p.EngineBytes() || 2*held < p.EngineBytes() {
			t.Errorf("%+v: it holds %d bytes, and is said to hold %d", f, held, p.EngineBytes())
		}
		runtime.KeepAlive(engine)
	}
}
