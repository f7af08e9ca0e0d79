package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/farspan-hpc/farspan/relay/codec"
)

// captureOfWaves returns a .msgs file of messages that span two blocks and drift smoothly.
func captureOfWaves(messages int) (capture []byte) {
	const words = codec.MaxBlock/8 + 100
	for step := range messages {
		for _, field := range []uint32{8 * words, 5, 8, 0} {
			capture = binary.LittleEndian.AppendUint32(capture, field)
		}
		for i := range words {
			capture = binary.LittleEndian.AppendUint64(capture, math.Float64bits(3+math.Sin(float64(i*i)+float64(step)/1000)))
		}
	}
	return capture
}

func TestBenchCodecReportsJSON(t *testing.T) {
	path := filepath.Join(t.TempDir(), "waves.msgs")
	if err := os.WriteFile(path, captureOfWaves(10), 0o600); err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	cmd := newBenchCodecCommand()
	cmd.SetOut(&out)
	cmd.SetArgs([]string{path, "--json"})
	if err := cmd.ExecuteContext(t.Context()); err != nil {
		t.Fatal(err)
	}
	var got struct {
		Messages int
		Ratio    float64
		Zstd     struct{ Ratio float64 }
	}
	if err := json.Unmarshal(out.Bytes(), &got); err != nil || got.Messages != 10 || got.Zstd.Ratio < 1 || got.Ratio < 1.5*got.Zstd.Ratio {
		t.Errorf("got %s, error %v", &out, err)
	}
}

func TestBenchCodecNamesWhatIsWrongWithAFile(t *testing.T) {
	two := captureOfWaves(2)
	for want, capture := range map[string][]byte{
		"no message data":        nil,
		"header of message 2":    two[:len(two)/2+5],
		"payload of message 2":   two[:len(two)-1],
		"is not a .msgs capture": []byte("these are words, and not messages\n"),
	} {
		if _, err := benchCodec(t.Context(), bytes.NewReader(capture)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}

func TestCodecOnCapturedTraffic(t *testing.T) {
	data := os.Getenv("FARSPAN_TESTDATA")
	if data == "" {
		t.Skip("FARSPAN_TESTDATA is not set")
	}
	for name, want := range map[string]float64{"chute": 2.7, "lj": 2.4, "heat": 5, "cg": 1.15, "noise8": 1.23, "specials": 1} {
		capture, err := os.ReadFile(filepath.Join(data, "traffic", name+".msgs"))
		if err != nil {
			t.Fatal(err)
		}
		var got codecResult
		if err := got.pass(t.Context(), bytes.NewReader(capture), linkCompressor()); err != nil || got.Ratio < want {
			t.Errorf("%s: ratio %.3f, want at least %v; error: %v", name, got.Ratio, want, err)
		}
	}
}
