package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// A file begins with the magic, the version's two bytes and the header's length: two
// bytes in version 1, and four in 2 and 3. The header is a Python dictionary, such as
//
//	{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
//
// padded with spaces and a newline, so that the elements after it are aligned.
const (
	magic     = "\x93NUMPY"
	alignment = 64

	maxHeader = 1 << 20
	maxExtent = 1<<31 - 1
)

var (
	errCutOff = errors.New("the file is cut off within its header")

	entry      = regexp.MustCompile(`^\s*['"](\w+)['"]\s*:\s*('[^']*'|"[^"]*"|\([^()]*\)|\w+|\[)\s*,?`)
	descriptor = regexp.MustCompile(`^['"]([<>|=]?)(f[48]|[iu][1248])['"]$`)

	otherKinds = map[byte]string{
		'b': "booleans", 'c': "complex numbers", 'f': "floats of half or extended precision", 'O': "Python objects",
		'S': "text", 'U': "text", 'M': "dates", 'm': "time spans", '[': "records",
	}
)

// readHeader returns the dictionary's text, and where the elements begin.
func readHeader(r io.Reader) (text string, end int64, err error) {
	var start [len(magic) + 2]byte
	n, err := io.ReadFull(r, start[:])
	switch begins := string(start[:n]); {
	case err != nil && !endedEarly(err):
		return "", 0, err
	case n == 0:
		return "", 0, errors.New("the file is empty")
	case strings.HasPrefix(begins, "PK\x03\x04"):
		return "", 0, errors.New("this is a zip archive, such as .npz; unzip it, and name one of its .npy files")
	case !strings.HasPrefix(magic, begins[:min(n, len(magic))]):
		return "", 0, errors.New("this is not a .npy file, such as numpy.save writes")
	case err != nil:
		return "", 0, errCutOff
	}
	major, minor := start[len(magic)], start[len(magic)+1]
	if major < 1 || major > 3 || minor != 0 {
		return "", 0, fmt.Errorf("the format's version is %d.%d, and only 1.0, 2.0 and 3.0 are known", major, minor)
	}
	var length [4]byte
	lengthBytes := min(2*int(major), len(length))
	if err := readPart(r, length[:lengthBytes]); err != nil {
		return "", 0, err
	}
	size := binary.LittleEndian.Uint32(length[:])
	if size > maxHeader {
		return "", 0, fmt.Errorf("a header of %d bytes is above the limit of %d", size, maxHeader)
	}
	header := make([]byte, size)
	err = readPart(r, header)
	return string(header), int64(len(start) + lengthBytes + len(header)), err
}

func readPart(r io.Reader, part []byte) error {
	_, err := io.ReadFull(r, part)
	if endedEarly(err) {
		return errCutOff
	}
	return err
}

func endedEarly(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

func (a *Array) parseHeader(text string) error {
	damaged := fmt.Errorf("the header is damaged: %.100q", strings.TrimSpace(text))
	parsers := map[string]func(string) error{"descr": a.parseType, "fortran_order": a.parseOrder, "shape": a.parseShape}
	rest, opened := strings.CutPrefix(strings.TrimSpace(text), "{")
	for opened && len(parsers) > 0 {
		match := entry.FindStringSubmatch(rest)
		if match == nil || parsers[match[1]] == nil {
			return damaged
		}
		if err := parsers[match[1]](match[2]); err != nil {
			return err
		}
		delete(parsers, match[1])
		rest = rest[len(match[0]):]
	}
	if !opened || strings.TrimSpace(rest) != "}" {
		return damaged
	}
	return nil
}

func (a *Array) parseType(value string) error {
	match := descriptor.FindStringSubmatch(value)
	if match == nil {
		held := fmt.Sprintf("elements of type %.20q", strings.Trim(value, `'"`))
		if code := strings.TrimLeft(value, `'"<>|=`); code != "" && otherKinds[code[0]] != "" {
			held = otherKinds[code[0]]
		}
		return fmt.Errorf("the array holds %s, not float32, float64 or integers; convert it with astype", held)
	}
	a.bigEndian, a.Type = match[1] == ">", Type(match[2])
	return nil
}

func (a *Array) parseOrder(value string) error {
	if a.byColumn = value == "True"; !a.byColumn && value != "False" {
		return fmt.Errorf("the header's fortran_order is %.20q, not True or False", value)
	}
	return nil
}

func (a *Array) parseShape(value string) error {
	inside, isTuple := strings.CutPrefix(strings.TrimSuffix(value, ")"), "(")
	if !isTuple {
		return fmt.Errorf("the header's shape is %.20q, not a tuple", value)
	}
	if inside = strings.TrimSuffix(strings.TrimSpace(inside), ","); inside == "" {
		return nil
	}
	for field := range strings.SplitSeq(inside, ",") {
		extent, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(field), "L")) // Python 2 wrote 3L
		if err != nil || extent < 0 || extent > maxExtent {
			return fmt.Errorf("the header's shape is %.60q, but each extent must be from 0 to %d", value, maxExtent)
		}
		a.Shape = append(a.Shape, extent)
	}
	return nil
}

// header returns the beginning of a file of version 1, little-endian and row after row.
func header(t Type, shape Shape) []byte {
	const before = len(magic) + 4
	text := fmt.Sprintf("{'descr': '<%s', 'fortran_order': False, 'shape': %v, }", string(t), shape)
	text += strings.Repeat(" ", alignment-1-(before+len(text))%alignment) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text))), text...)
}
