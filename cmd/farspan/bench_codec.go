package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/relay/codec"
)

func newBenchCodecCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "codec FILE",
		Short: "Measure how well captured messages compress",
		Long: `Compress the messages in FILE as a link would, check that every one comes back
bit for bit, and report the ratio and the speed on one core. zstd's fastest
level runs on the same blocks for comparison.

FILE holds the messages from one rank to another, in order. Each is four
little-endian uint32 (payload bytes, tag, element size, and one that is
ignored) and then the payload.`,
		Example: "  farspan bench codec halos.msgs --json",
		Args:    cobra.ExactArgs(1),
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		result, err := benchCodec(cmd.Context(), file)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		if *asJSON {
			return printJSON(cmd, result)
		}
		const row = "%-13s %7.2f %12.0f %12.0f\n"
		out := cmd.OutOrStdout()
		fmt.Fprintf(out, "%d messages, %d bytes, all restored exactly\n\n", result.Messages, result.Bytes)
		fmt.Fprintf(out, "%-13s %7s %12s %12s\n", "", "ratio", "encode MB/s", "decode MB/s")
		fmt.Fprintf(out, row, "farspan", result.Ratio, result.EncodeRate, result.DecodeRate)
		fmt.Fprintf(out, row, "zstd fastest", result.Zstd.Ratio, result.Zstd.EncodeRate, result.Zstd.DecodeRate)
		return nil
	}
	return cmd
}

type codecResult struct {
	Messages int   `json:"messages"`
	Bytes    int64 `json:"bytes"`
	codecFigures
	Zstd codecFigures `json:"zstd"`
}

type codecFigures struct {
	EncodedBytes int64   `json:"encoded_bytes"`
	Ratio        float64 `json:"ratio"`
	EncodeRate   float64 `json:"encode_mb_per_s"`
	DecodeRate   float64 `json:"decode_mb_per_s"` // of the blocks that were encoded; 0 if none was
}

// A compressor is the two ends of a link. A block that encode refuses travels raw.
type compressor struct {
	encode func(dst []byte, b codec.Block) ([]byte, bool)
	decode func(encoded []byte) ([]byte, error)
}

func linkCompressor() compressor {
	e, d := codec.NewEncoder(), codec.NewDecoder()
	return compressor{
		encode: func(dst []byte, b codec.Block) ([]byte, bool) { return e.Encode(dst, b, 0) },
		decode: func(encoded []byte) ([]byte, error) { return d.Decode(0, encoded) },
	}
}

func benchCodec(ctx context.Context, capture io.ReadSeeker) (codecResult, error) {
	var result, peer codecResult
	if err := result.measure(ctx, capture, linkCompressor); err != nil {
		return result, err
	}

	e, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true))
	if err != nil {
		return result, err
	}
	d, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return result, err
	}
	defer d.Close()
	decoded := make([]byte, 0, 2*codec.MaxBlock)
	err = peer.measure(ctx, capture, func() compressor {
		return compressor{
			encode: func(dst []byte, b codec.Block) ([]byte, bool) {
				dst = e.EncodeAll(b.Data, dst)
				return dst, len(dst) < len(b.Data)
			},
			decode: func(encoded []byte) ([]byte, error) { return d.DecodeAll(encoded, decoded) },
		}
	})
	result.Zstd = peer.codecFigures
	return result, err
}

// measure passes over the capture several times, with no history at the start
// of each, and keeps the best speeds: a busy machine only ever adds time.
func (r *codecResult) measure(ctx context.Context, capture io.ReadSeeker, fresh func() compressor) error {
	const passes, enough = 10, time.Second
	for pass, start := 0, time.Now(); pass < passes && time.Since(start) < enough; pass++ {
		if _, err := capture.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if err := r.pass(ctx, capture, fresh()); err != nil {
			return err
		}
	}
	return nil
}

func (r *codecResult) pass(ctx context.Context, capture io.Reader, c compressor) (err error) {
	var encoding, decoding time.Duration
	var decodedBytes int64
	r.Bytes, r.EncodedBytes = 0, 0
	buffer := make([]byte, 0, 2*codec.MaxBlock)
	r.Messages, err = readCapture(capture, func(b codec.Block) error {
		r.Bytes += int64(len(b.Data))
		start := time.Now()
		encoded, ok := c.encode(buffer, b)
		encoding += time.Since(start)
		if !ok {
			r.EncodedBytes += int64(len(b.Data))
			return ctx.Err()
		}
		r.EncodedBytes += int64(len(encoded))
		start = time.Now()
		decoded, err := c.decode(encoded)
		decoding += time.Since(start)
		if err != nil {
			return err
		}
		if !bytes.Equal(decoded, b.Data) {
			return errors.New("a block changed in the round trip")
		}
		decodedBytes += int64(len(decoded))
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	if r.Bytes == 0 {
		return errors.New("there is no message data to compress")
	}
	megabytesPerSecond := func(n int64, d time.Duration) float64 { return float64(n) / 1e6 / max(d, 1).Seconds() }
	r.Ratio = float64(r.Bytes) / float64(r.EncodedBytes)
	r.EncodeRate = max(r.EncodeRate, megabytesPerSecond(r.Bytes, encoding))
	r.DecodeRate = max(r.DecodeRate, megabytesPerSecond(decodedBytes, decoding))
	return nil
}

// readCapture cuts each message of a .msgs file into blocks, hinted as a sending
// rank would, and returns the number of messages.
func readCapture(capture io.Reader, each func(codec.Block) error) (int, error) {
	in := bufio.NewReader(capture)
	data := make([]byte, codec.MaxBlock)
	var head [16]byte
	for messages := 0; ; messages++ {
		read := func(b []byte, what string) error {
			_, err := io.ReadFull(in, b)
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				return fmt.Errorf("the file ends in the %s of message %d: it is cut short, or is not a .msgs capture", what, messages+1)
			}
			return err
		}
		if _, err := in.Peek(1); errors.Is(err, io.EOF) {
			return messages, nil
		}
		if err := read(head[:], "header"); err != nil {
			return messages, err
		}
		size, elem := int64(binary.LittleEndian.Uint32(head[0:])), binary.LittleEndian.Uint32(head[8:])
		for offset := int64(0); offset < size; offset += codec.MaxBlock {
			block := codec.Block{Elem: int(elem), Data: data[:min(size-offset, codec.MaxBlock)]}
			if err := read(block.Data, "payload"); err != nil {
				return messages, err
			}
			binary.LittleEndian.PutUint32(head[8:], uint32(offset))
			block.Hint = crc32.ChecksumIEEE(head[:12]) // size, tag, offset
			if err := each(block); err != nil {
				return messages, err
			}
		}
	}
}
