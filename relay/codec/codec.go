// Package codec compresses the blocks that cross a link, without loss.
//
// Simulations send the same quantities step after step, so the best guide to a
// block is the earlier blocks that carried the same Hint. Where those do not
// help, a block is coded by itself, with zstd among the candidates.
//
// An Encoder and its Decoder keep the same history on three conditions: the
// encoded blocks of one flow are decoded exactly once and in order; no block is
// overtaken by more than ReorderWindow bytes of other flows' blocks; and blocks
// that Encode refuses are not shown to the Decoder. Every choice is the
// Encoder's and is written in the block. docs/compression.md gives the method.
package codec

import "errors"

const (
	// MinBlock is the size in bytes below which Encode refuses a block.
	MinBlock = 256
	// MaxBlock is the largest block, in bytes.
	MaxBlock = 64 << 10
	// MaxOverhead is the most by which an encoding is longer than its block.
	// A block that does not shrink is still encoded if its successors may.
	MaxOverhead = 256

	// EncoderHistory bounds the bytes of history that an Encoder holds.
	EncoderHistory = 32 << 20
	// DecoderHistory bounds the bytes of history that a Decoder holds. It is the
	// larger because word that history was dropped can be overtaken.
	DecoderHistory = 2 * EncoderHistory
	// ReorderWindow is how many bytes, as sent, may overtake a block before an
	// honest Encoder could take its Decoder past DecoderHistory.
	ReorderWindow = 256 << 20
)

// ErrCorrupt matches every error from Decode.
var ErrCorrupt = errors.New("corrupt compressed block")

// A Block is one piece of a message.
type Block struct {
	Flow uint64 // blocks of one flow are decoded in the order they were encoded
	Hint uint32 // equal for blocks that are likely to resemble each other
	Elem int    // bytes an element; 0 if unknown
	Data []byte
}
