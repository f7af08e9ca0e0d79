package codec

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
)

// samples returns the last of a few encodings of each kind, all in series 1 of flow 0.
func samples(size int) (encodings [][]byte) {
	for _, k := range kinds {
		e, r := NewEncoder(), seeded(8)
		var last []byte
		for step := range 5 {
			last, _ = e.Encode(nil, Block{Elem: k.elem, Data: k.block(r, size, step)}, 0)
		}
		encodings = append(encodings, last)
	}
	return encodings
}

const sampleSize = 1003

// primed returns a Decoder with history for samples to refer to.
func primed(tb testing.TB) *Decoder {
	d := NewDecoder()
	for keep := 1; keep <= maxLag; keep++ {
		h := header{size: sampleSize, series: 1, keep: keep}
		if _, err := d.Decode(0, append(h.append(nil), noise(seeded(uint64(keep)), sampleSize)...)); err != nil {
			tb.Fatal(err)
		}
	}
	return d
}

func decodeUntrusted(t *testing.T, encoded []byte) {
	d := primed(t)
	got, err := d.Decode(0, encoded)
	if len(got) > MaxBlock || d.held > DecoderHistory || err != nil && !errors.Is(err, ErrCorrupt) {
		t.Fatalf("decoded %d bytes, holding %d; error: %v", len(got), d.held, err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, encoded := range samples(sampleSize) {
		f.Add(encoded)
	}
	f.Fuzz(decodeUntrusted)
}

// The input is sent several times with one byte changed, so that history comes into play.
func FuzzRoundTrip(f *testing.F) {
	for _, k := range kinds {
		f.Add(k.block(seeded(9), 300, 0), uint8(k.elem))
	}
	f.Fuzz(func(t *testing.T, data []byte, elem uint8) {
		p, data := newPair(), slices.Clone(data)
		for step := range min(len(data), 5) {
			data[step*int(elem)%len(data)]++
			p.send(t, Block{Elem: int(elem), Data: data}, 0)
		}
	})
}

func TestDamagedBlocks(t *testing.T) {
	r := seeded(10)
	for _, encoded := range samples(sampleSize) {
		for range min(len(encoded), 40) {
			if _, err := primed(t).Decode(0, encoded[:r.IntN(len(encoded))]); !errors.Is(err, ErrCorrupt) {
				t.Fatalf("part of % x... decoded with error %v", encoded[:4], err)
			}
			damaged := slices.Clone(encoded)
			damaged[r.IntN(len(damaged))>>r.IntN(6)] ^= 1 << r.IntN(8)
			decodeUntrusted(t, damaged)
		}
	}
}

func TestRefusals(t *testing.T) {
	block := func(h header, body ...byte) []byte { return append(h.append(nil), body...) }
	next := header{method: methodTemporal, size: sampleSize, series: 1, keep: 1}
	bomb := zstdEncoder.EncodeAll(make([]byte, 2*MaxBlock), nil)
	for _, c := range []struct {
		flow    uint64
		encoded []byte
		want    string
	}{
		{0, nil, "ends early"},
		{0, make([]byte, 2*MaxBlock), "the limit is"},
		{0, block(header{method: numMethods, size: MinBlock}), "unknown method"},
		{0, block(header{size: 1}, 0), "the least is"},
		{0, block(header{size: MinBlock, series: 2, keep: maxDepth + 1}), "keeps 49 blocks"},
		{0, block(header{size: MinBlock, series: 1, keep: 1}), "does not continue"},
		{1, block(next), "does not continue"},
		{0, block(next, 0, 4, 2, 0), "not kept"},
		{0, block(next, 0, 1, 1, 0, 1<<2|packRun, 65), "wider than its word"},
		{0, block(header{method: methodZstd, size: MaxBlock}, bomb[len(zstdHeader(nil, 2*MaxBlock)):]...), "zstd"},
	} {
		if _, err := primed(t).Decode(c.flow, c.encoded); !errors.Is(err, ErrCorrupt) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got error %v, want one with %q", err, c.want)
		}
	}
}

func TestDecoderEnforcesItsBound(t *testing.T) {
	d := NewDecoder()
	for id := uint64(1); id <= DecoderHistory/MaxBlock; id++ {
		h := header{method: methodBytes, size: MaxBlock, series: id, keep: 1}
		if _, err := d.Decode(id, append(h.append(nil), 1<<2|packRun, 0)); errors.Is(err, errHistoryFull) {
			return
		}
	}
	t.Errorf("the decoder holds %d bytes and takes more", d.held)
}

func TestDropWaitsForTheBlocksItOvertook(t *testing.T) {
	d, data := NewDecoder(), noise(seeded(11), MinBlock)
	for _, c := range []struct {
		flow uint64
		header
		body []byte
	}{
		{2, header{size: MinBlock, drops: [maxDrops]drop{{series: 1, blocks: 2}}, nDrops: 1}, data},
		{1, header{size: MinBlock, series: 1, keep: 1}, data},
		{1, header{method: methodTemporal, size: MinBlock, series: 1, keep: 2}, []byte{0, 1, 1, 0, 1<<2 | packRun, 0}},
	} {
		if got, err := d.Decode(c.flow, append(c.append(nil), c.body...)); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("%+v came back different; error: %v", c.header, err)
		}
	}
	if d.held != 0 {
		t.Errorf("the decoder still holds %d bytes", d.held)
	}
}
