package input

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

// A vdifScan makes files that start 3 frames before the end of a second.
type vdifScan struct {
	channels, bits, parts, words int
	legacy                       bool
}

var plainVDIF = vdifScan{channels: 1, bits: 2, parts: 1, words: 16}

const framesPerSecond = 1000

type frame struct {
	tick, thread int
	invalid      bool
}

func inOrder(ticks int, threads ...int) (frames []frame) {
	for tick := range ticks {
		for _, thread := range threads {
			frames = append(frames, frame{tick: tick, thread: thread})
		}
	}
	return frames
}

func (v vdifScan) wordValues() int { return 32 / (v.bits * v.parts) * v.parts }
func (v vdifScan) rows() int       { return v.words * v.wordValues() / (v.channels * v.parts) }

func (v vdifScan) given(threads string) recording.Given {
	return recording.Given{Frequency: 1400, Sideband: "upper", SampleRate: float64(v.rows()) * framesPerSecond / 1e6, Threads: threads}
}

func (v vdifScan) code(f frame, i int) uint32 {
	return uint32(f.tick*7919+f.thread*104729+i*611953) * 2654435761 >> (32 - v.bits)
}

func (v vdifScan) file(frames []frame) (file []byte) {
	flag := map[bool]int{true: 1}
	for _, f := range frames {
		at, headerWords := framesPerSecond-3+f.tick, 8-4*flag[v.legacy]
		words := make([]uint32, headerWords+v.words)
		words[0] = uint32(flag[f.invalid]<<31 | flag[v.legacy]<<30 | (86400 + at/framesPerSecond))
		words[1] = uint32(40<<24 | at%framesPerSecond)
		words[2] = uint32(bits.TrailingZeros(uint(v.channels))<<24 | len(words)/2)
		words[3] = uint32((v.parts-1)<<31 | (v.bits-1)<<26 | f.thread<<16)
		for i := range v.words * v.wordValues() {
			words[headerWords+i/v.wordValues()] |= v.code(f, i) << (i % v.wordValues() * v.bits)
		}
		file, _ = binary.Append(file, binary.LittleEndian, words)
	}
	return file
}

func (v vdifScan) level(code uint32) float32 {
	switch v.bits {
	case 2:
		return []float32{-3.316505, -1, 1, 3.316505}[code]
	case 4:
		return float32(code) - 8
	case 8:
		return float32(code) - 127.5
	}
	return 2*float32(code) + 1 - float32(int(1)<<v.bits)
}

func (v vdifScan) levels(frames []frame, ticks int, threads [][]int) (levels []float32) {
	for row := range ticks * v.rows() {
		for _, run := range threads {
			for channel := range v.channels {
				for _, thread := range run {
					for part := range v.parts {
						f, level := frame{tick: row / v.rows(), thread: thread}, float32(0)
						if frames == nil || slices.Contains(frames, f) {
							level = v.level(v.code(f, (row%v.rows()*v.channels+channel)*v.parts+part))
						}
						levels = append(levels, level)
					}
				}
			}
		}
	}
	return levels
}

func TestVDIFLayouts(t *testing.T) {
	for depth := 1; depth <= 8; depth++ {
		for i := range 4 {
			v := vdifScan{channels: 1 + 3*(i&1), bits: depth, parts: 1 + i>>1, words: 4, legacy: (depth+i)%2 == 0}
			if v.channels > 1 && bits.OnesCount(uint(depth)) > 1 {
				continue
			}
			for text, threads := range map[string][][]int{"channels": {{0}, {1}, {5}, {9}}, "5+0": {{5, 0}}, "0+1, 9+5": {{0, 1}, {9, 5}}} {
				t.Run(fmt.Sprintf("%+v %s", v, text), func(t *testing.T) {
					in := mustRead(t, v.given(text), named("a", v.file(inOrder(6, 9, 1, 0, 5))))
					wantValues(t, in, v.levels(nil, 6, threads))
					wantWarnings(t, in)
					start := time.Date(2020, 1, 2, 0, 0, 0, 997e6, time.UTC)
					if f := in.Format; f.Channels != len(threads)*v.channels || f.Polarisations != len(threads[0]) || f.Real != (v.parts == 1) || !in.Origin.Start.Equal(start) {
						t.Errorf("got %+v from %v", f, in.Origin.Start)
					}
				})
			}
		}
	}
}

func TestVDIFChannelsCanBePolarisations(t *testing.T) {
	v := vdifScan{channels: 4, bits: 2, parts: 1, words: 4}
	given := v.given("")
	given.Pairs = true
	in := mustRead(t, given, named("a", v.file(inOrder(4, 0))))
	wantValues(t, in, v.levels(nil, 4, [][]int{{0}}))
	if in.Format.Channels != 2 || in.Format.Polarisations != 2 {
		t.Errorf("got %+v", in.Format)
	}
}

func TestVDIFFramesGoWhereTheirHeadersSay(t *testing.T) {
	v := plainVDIF
	frames := inOrder(8, 0, 1)
	frames[5].invalid = true
	frames = slices.Delete(frames, 8, 11)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(frames), func(i, j int) { frames[i], frames[j] = frames[j], frames[i] })
	given := v.given("polarisations")
	given.LostAsZeros = true
	in := mustRead(t, given, named("a", v.file(frames)))
	wantValues(t, in, v.levels(frames, 8, [][]int{{0, 1}}))
	wantWarnings(t, in, "4 of 16 frames are missing or marked invalid")

	whole := v.file(inOrder(8, 0, 1))
	in = mustRead(t, v.given("polarisations"), named("a", whole[:len(whole)-1]))
	wantValues(t, in, v.levels(nil, 7, [][]int{{0, 1}}))
	wantWarnings(t, in, "a is cut off")
}

func TestVDIFFindsFramesAfterLongLosses(t *testing.T) {
	v := vdifScan{channels: 1, bits: 4, parts: 2, words: 4096} // 20 frames are more than a stretch can stray by
	frames := []frame{{tick: 0}, {tick: 1}, {tick: 80}, {tick: 2}, {tick: 81}}
	in := mustRead(t, v.given(""), named("a", v.file(frames)))
	for _, f := range frames {
		got, err := in.Values(int64(f.tick*v.rows()+5), 1)
		if want := []float32{v.level(v.code(f, 10)), v.level(v.code(f, 11))}; err != nil || !slices.Equal(got, want) {
			t.Errorf("tick %d has %v, %v; want %v", f.tick, got, err, want)
		}
	}
	wantWarnings(t, in, "77 of 82 frames")
}

func TestVDIFRefusals(t *testing.T) {
	v := plainVDIF
	file := named("a", v.file(inOrder(6, 0, 1, 2)))
	rate := func(factor float64) recording.Given {
		given := v.given("channels")
		given.SampleRate *= factor
		return given
	}
	wantRefusal(t, "what its 3 threads are (--vdif-threads", v.given(""), file)
	wantRefusal(t, "--sample-rate MHZ", recording.Given{Threads: "channels"}, file)
	wantRefusal(t, "too many to be polarisations", v.given("polarisations"), file)
	wantRefusal(t, "names thread 7, but the file has [0 1 2]", v.given("0+7"), file)
	wantRefusal(t, "thread 0 twice", v.given("0,0"), file)
	wantRefusal(t, "every channel one thread", v.given("0+1,2"), file)
	wantRefusal(t, "must be a whole number", rate(1.0005), file)
	wantRefusal(t, "a frame has number 997", rate(0.5), file)
	wantRefusal(t, "suggest --sample-rate 0.256", rate(2), file)
	wantRefusal(t, "time jumps", v.given(""), named("a", v.file([]frame{{}, {tick: 1}, {tick: 3600 * framesPerSecond}})))
	wantRefusal(t, "give one VDIF file at a time", v.given("channels"), file, file)

	wide := vdifScan{channels: 1, bits: 16, parts: 1, words: 4}
	wantRefusal(t, "unsupported layout: 16 bits", v.given(""), named("a", wide.file(inOrder(2, 0))))
	huge := v.file(inOrder(2, 0))
	huge[10] = 0xff
	wantRefusal(t, "claims frames of", v.given(""), named("a.vdif", huge))
}
