package codec

import (
	"bytes"
	"fmt"
	"runtime/debug"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/zstd"
)

func TestRatios(t *testing.T) {
	const size, steps = 16 << 10, 24
	for _, k := range kinds {
		p, r, sent := newPair(), seeded(1), 0
		for step := range steps {
			sent += p.send(t, Block{Elem: k.elem, Data: k.block(r, size, step)}, 0)
		}
		ratio := size * steps / float64(sent)
		t.Logf("%s: %.2f", k.name, ratio)
		if ratio < k.ratio {
			t.Errorf("%s: ratio %.2f, want at least %v", k.name, ratio, k.ratio)
		}
	}
}

// Each kind follows the last through one Encoder, so what it has learnt can mislead it.
func TestNeverFarBehindZstd(t *testing.T) {
	peer, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
		zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	for _, size := range []int{MinBlock, 3001, MaxBlock} {
		for _, hints := range []uint32{1, 1000} {
			p, r := newPair(), seeded(2)
			for _, i := range r.Perm(len(kinds)) {
				k, ours, theirs := kinds[i], 0, 0
				for step := range 6 + MaxBlock/size/4 {
					data := k.block(r, size, step)
					ours += p.send(t, Block{Hint: r.Uint32N(hints), Elem: k.elem, Data: data}, 0)
					theirs += min(size, len(peer.EncodeAll(data, nil)))
				}
				if float64(ours) > 1.02*float64(theirs) {
					t.Errorf("%s in blocks of %d under %d hints: %d bytes, and zstd takes %d", k.name, size, hints, ours, theirs)
				}
			}
		}
	}
}

func TestLongRunOfPatternsKeepsUpWithZstd(t *testing.T) {
	p, r, ours, theirs := newPair(), seeded(2), 0, 0
	for range 150 {
		pattern := noise(r, 1+r.IntN(MaxBlock/2))
		data := bytes.Repeat(pattern, MaxBlock/len(pattern)+1)[:MaxBlock]
		ours += p.send(t, Block{Data: data}, 0)
		theirs += len(zstdEncoder.EncodeAll(data, nil))
	}
	if float64(ours) > 1.02*float64(theirs) {
		t.Errorf("%d bytes, and zstd takes %d", ours, theirs)
	}
}

func TestRoundTripWithFlowsReordered(t *testing.T) {
	type sent struct{ data, encoded []byte }
	for seed := range uint64(6) {
		r, e, d := seeded(seed), NewEncoder(), NewDecoder()
		inFlight := make([][]sent, 4)
		deliver := func(flow, n int) {
			for _, s := range inFlight[flow][:n] {
				if got, err := d.Decode(uint64(flow), s.encoded); err != nil || !bytes.Equal(got, s.data) {
					t.Fatalf("seed %d: a block came back different; error: %v", seed, err)
				}
			}
			inFlight[flow] = inFlight[flow][n:]
		}
		type stream struct{ kind, size, step int }
		streams := make([]stream, 8)
		for range 400 {
			i := r.IntN(len(streams))
			s, flow := &streams[i], i%len(inFlight)
			if s.step++; s.size == 0 || r.IntN(25) == 0 {
				*s = stream{kind: r.IntN(len(kinds)), size: MinBlock + r.IntN(MaxBlock-MinBlock+1)>>r.IntN(14)}
			}
			data := append(make([]byte, i), kinds[s.kind].block(r, s.size, s.step)...)[i:] // at every alignment
			b := Block{Flow: uint64(flow), Hint: uint32(s.kind % 3), Elem: []int{kinds[s.kind].elem, 0, 6}[seed%3], Data: data}
			encoded, ok := e.Encode([]byte("dst"), b, []float64{0, 0, 1e6, 2e8}[seed%4])
			if string(encoded[:3]) != "dst" || ok != (len(encoded) > 3) || len(encoded)-3 > len(data)+MaxOverhead {
				t.Fatalf("seed %d: Encode made %d bytes of %d and returned %v", seed, len(encoded)-3, len(data), ok)
			}
			if ok {
				inFlight[flow] = append(inFlight[flow], sent{data, encoded[3:]})
			}
			if flow = r.IntN(20 * len(inFlight)); flow < len(inFlight) {
				deliver(flow, r.IntN(len(inFlight[flow])+1))
			}
		}
		for flow := range inFlight {
			deliver(flow, len(inFlight[flow]))
		}
		if d.held != e.ledger.held {
			t.Errorf("seed %d: the decoder holds %d bytes and the encoder %d", seed, d.held, e.ledger.held)
		}
	}
}

func TestSizesOutOfRangeTravelRaw(t *testing.T) {
	for _, size := range []int{0, MinBlock - 1, MaxBlock + 1} {
		if _, ok := NewEncoder().Encode(nil, Block{Data: make([]byte, size)}, 0); ok {
			t.Errorf("a block of %d bytes was encoded", size)
		}
	}
}

func TestNoiseIsRefusedAndKeptNowhere(t *testing.T) {
	e, pool := NewEncoder(), noise(seeded(3), 2*MaxBlock)
	for i := range 1000 {
		if _, ok := e.Encode(nil, Block{Hint: uint32(i % 4), Data: pool[i*8:][:MaxBlock]}, 0); ok && e.ledger.held == 0 {
			t.Fatalf("block %d was encoded", i)
		}
	}
	if e.ledger.held > 4*MaxBlock {
		t.Errorf("noise takes %d bytes of history", e.ledger.held)
	}
}

func TestPatternsAreFoundAfterLongNoise(t *testing.T) {
	p, r := newPair(), seeded(3)
	for range 2 * longNoise {
		p.send(t, Block{Data: noise(r, 8192)}, 0)
	}
	for i := range 3 * glanceInterval {
		sent := p.send(t, Block{Data: bytes.Repeat(noise(r, 2048), 4)}, 0)
		if i >= glanceInterval && sent > 2200 {
			t.Errorf("block %d of repeats took %d bytes", i, sent)
		}
	}
}

func TestSteadyPathAllocatesNothing(t *testing.T) {
	// The race detector empties at random the pools that zstd decodes with.
	build, _ := debug.ReadBuildInfo()
	decode := !slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	for _, k := range kinds {
		p, r := newPair(), seeded(4)
		blocks := make([][]byte, 80)
		for step := range blocks {
			blocks[step] = k.block(r, 4096, step)
		}
		next := func() {
			if b := (Block{Elem: k.elem, Data: blocks[0]}); decode {
				p.send(t, b, 0)
			} else {
				p.buf, _ = p.Encode(p.buf[:0], b, 0)
			}
			blocks = blocks[1:]
		}
		for len(blocks) > 31 {
			next()
		}
		if n := testing.AllocsPerRun(30, next); n > 0 {
			t.Errorf("%s: %v allocations a block", k.name, n)
		}
	}
}

// In virtual time no method is ever timed, so typicalPace decides.
func TestStepsDownAsTheLinkSpeedsUp(t *testing.T) {
	for rate, want := range map[float64]method{1e6: methodZstd, 2.3e8: methodBytes, 1e10: methodStored} {
		synctest.Test(t, func(t *testing.T) {
			p, r := newPair(), seeded(5)
			var used [numMethods]int
			for range 40 {
				// Huffman codes halve these bytes, and zstd halves them again.
				half := fill(MaxBlock/4, func(int) uint64 { return r.Uint64() & 0x0f0f0f0f0f0f0f0f })
				if p.send(t, Block{Elem: 1, Data: append(half, half...)}, rate); len(p.buf) == 0 {
					used[methodStored]++
				} else {
					used[p.buf[0]&^(flagSeries|flagDrops)]++
				}
			}
			if used[want] < 35 {
				t.Errorf("at %g B/s the methods were used %v times, want mostly method %d", rate, used, want)
			}
		})
	}
}

// Alone these blocks are not worth compressing at 1 Gbit/s, but their history is.
func TestFastLinkStillFindsHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, sent := newPair(), 0
		for step := range 24 {
			sent += p.send(t, Block{Elem: 8, Data: orbits(MaxBlock/2, step)}, 125e6)
		}
		if ratio := 24 * MaxBlock / 2 / float64(sent); ratio < 3.5 {
			t.Errorf("ratio %.2f, want at least 3.5", ratio)
		}
	})
}

func TestPaceShrugsOffAHiccup(t *testing.T) {
	p := typicalPace
	p.observe(methodZstd, MaxBlock, time.Second)
	if p[methodZstd] > 1.3*typicalPace[methodZstd] {
		t.Errorf("one stall took the pace to %g s a byte", p[methodZstd])
	}
	for range 20 {
		p.observe(methodZstd, MaxBlock, time.Millisecond)
	}
	if got := p.seconds(methodZstd, MaxBlock); got < 0.99e-3 || got > 1.01e-3 {
		t.Errorf("a method that always takes 1 ms is put at %g s", got)
	}
}

// The data is in cache, as it is when a gateway has just read it.
func BenchmarkRefuseNoise(b *testing.B) {
	e, pool := NewEncoder(), noise(seeded(6), 4*MaxBlock)
	b.ReportAllocs()
	for i := uint32(0); b.Loop(); i++ {
		e.Encode(nil, Block{Hint: i, Data: pool[i%3*MaxBlock:][:MaxBlock]}, 125e6)
	}
}

func BenchmarkEncode(b *testing.B) {
	for _, k := range kinds {
		for _, size := range []int{2 << 10, MaxBlock} {
			b.Run(fmt.Sprintf("%s/%d", k.name, size), func(b *testing.B) {
				r, blocks := seeded(6), make([][]byte, 32)
				for step := range blocks {
					blocks[step] = k.block(r, size, step)
				}
				e, dst := NewEncoder(), make([]byte, 0, MaxBlock+MaxOverhead)
				b.SetBytes(int64(size))
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					e.Encode(dst, Block{Elem: k.elem, Data: blocks[i%len(blocks)]}, 0)
				}
			})
		}
	}
}
