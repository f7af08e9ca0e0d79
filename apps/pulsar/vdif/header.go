// Package vdif reads recordings in the VLBI Data Interchange Format: frames of
// one size, each with a binary header that gives its time and its thread.
package vdif

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"time"

	"github.com/farspan-hpc/farspan/apps/pulsar/internal/stored"
	"github.com/farspan-hpc/farspan/apps/pulsar/recording"
)

const (
	legacyHeaderSize = 16
	headerSize       = 32
	maxFrameSize     = 1 << 22
	maxThreads       = 1 << 10
	maxFrameNumbers  = 1 << 24
	mark5BVersion    = 0xab // of the extended data
)

// A header is the start of a frame, with at least the four words that every kind has.
type header []byte

func (h header) field(word, lowest, width int) int {
	return int(binary.LittleEndian.Uint32(h[4*word:]) >> lowest & (1<<width - 1))
}

func (h header) invalid() bool { return h.field(0, 31, 1) == 1 }
func (h header) second() int64 { return int64(h.field(0, 0, 30)) }
func (h header) number() int64 { return int64(h.field(1, 0, 24)) } // within the second
func (h header) thread() int   { return h.field(3, 16, 10) }

// A shape is what all the frames of a recording have in common.
type shape struct {
	legacy, complex bool
	epoch           int // half-years from 2000
	version         int
	size            int // with the header
	channels, bits  int
}

func (h header) shape() shape {
	return shape{
		legacy: h.field(0, 30, 1) == 1, epoch: h.field(1, 24, 6),
		version: h.field(2, 29, 3), channels: 1 << h.field(2, 24, 5), size: 8 * h.field(2, 0, 24),
		complex: h.field(3, 31, 1) == 1, bits: h.field(3, 26, 5) + 1,
	}
}

func (s shape) headerSize() int {
	if s.legacy {
		return legacyHeaderSize
	}
	return headerSize
}

// parts returns the number of values that a channel has at one time.
func (s shape) parts() int {
	if s.complex {
		return 2
	}
	return 1
}

// wordValues returns the number of values in a word of 32 bits, whose end no sample crosses.
func (s shape) wordValues() int { return 32 / (s.bits * s.parts()) * s.parts() }

func (s shape) values() int { return (s.size - s.headerSize()) / 4 * s.wordValues() }

// rows returns the number of times in a frame.
func (s shape) rows() int { return s.values() / (s.channels * s.parts()) }

func (s shape) oddBits() bool { return bits.OnesCount(uint(s.bits)) != 1 }

func (s shape) check() error {
	switch {
	case s.size <= s.headerSize() || s.size > maxFrameSize:
		return fmt.Errorf("the header claims frames of %d bytes; they can have %d to %d", s.size, s.headerSize()+8, maxFrameSize)
	case s.bits > 8:
		return fmt.Errorf("unsupported layout: %d bits a value (supported: 1 to 8)", s.bits)
	case s.oddBits() && s.channels > 1:
		return fmt.Errorf("unsupported layout: %d bits a value in frames of several channels", s.bits)
	case s.channels > recording.MaxChannels || s.values()%(s.channels*s.parts()) != 0:
		return fmt.Errorf("a frame of %d bytes does not hold whole samples of %d channels", s.size, s.channels)
	}
	return nil
}

// Recognise reports whether file is VDIF. That has no signature, so it takes two headers that agree.
// The error matches recording.ErrTooShort if the first could be one and the second is still to come.
func Recognise(file stored.File) (bool, error) {
	first, err := stored.Peek(file, 0, legacyHeaderSize)
	if len(first) < legacyHeaderSize {
		return false, err
	}
	s := header(first).shape()
	if s.version > 1 || s.size <= s.headerSize() || s.size > maxFrameSize || header(first).field(1, 30, 2) != 0 {
		return false, nil
	}
	second, err := stored.Peek(file, int64(s.size), legacyHeaderSize)
	if len(second) < legacyHeaderSize {
		if err == nil && s.check() == nil {
			err = recording.ErrTooShort
		}
		return false, err
	}
	return header(second).shape() == s, nil
}

// statedRate returns the millions of values, real or complex, that a channel has in a second, or 0 if h does not say.
func (h header) statedRate() (float64, error) {
	if h.shape().legacy {
		return 0, nil
	}
	switch h.field(4, 24, 8) {
	case mark5BVersion:
		return 0, errors.New("unsupported layout: Mark 5B data in VDIF frames (EDV 0xab)")
	case 1, 3:
		rate := float64(h.field(4, 0, 23) * 2 / h.shape().parts()) // the field holds the bandwidth
		if h.field(4, 23, 1) == 0 {
			rate /= 1e3
		}
		return rate, nil
	}
	return 0, nil
}

// leapSeconds gives the epochs that began just after one.
var leapSeconds = []int{12, 18, 25, 31, 34}

func epochStart(epoch int) time.Time {
	return time.Date(2000, time.Month(1+6*epoch), 1, 0, 0, 0, 0, time.UTC)
}

// utc returns the time that is some seconds after an epoch. Leap seconds count among them.
func utc(epoch int, seconds int64) time.Time {
	t := epochStart(epoch).Add(time.Duration(seconds) * time.Second)
	for _, leap := range leapSeconds {
		if leap > epoch && t.After(epochStart(leap)) {
			t = t.Add(-time.Second)
		}
	}
	return t
}
