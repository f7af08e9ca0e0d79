package npy

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

// file returns one of version 1.
func file(header, data string) string {
	return string(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(header)))) + header + data
}

func dictionary(descr, order, shape string) string {
	return "{'descr': " + descr + ", 'fortran_order': " + order + ", 'shape': " + shape + ", }\n"
}

func readAll(content string) (*Array, []float64, error) {
	a, err := Open(strings.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, nil, err
	}
	values, err := Read[float64](a)
	return a, values, err
}

var readable = map[string]struct {
	content string
	want    []float64
}{
	"by columns":        {file(dictionary("'|u1'", "True", "(2, 3)"), "\x01\x04\x02\x05\x03\xff"), []float64{1, 2, 3, 4, 5, 255}},
	"big-endian":        {file(dictionary("'>i2'", "False", "(2,)"), "\x01\x00\xff\xfe"), []float64{256, -2}},
	"from Python 2":     {file(dictionary("'<f4'", "False", "(1L, 1L)"), "\x00\x00\xc0\x3f"), []float64{1.5}},
	"by another writer": {file(`{"shape":(1,1),"fortran_order":False,"descr":"i1"}`, "\x80"), []float64{-128}},
	"followed by more":  {file(dictionary("'|i1'", "False", "(1,)"), "\x07"+magic), []float64{7}},
	"empty":             {file(dictionary("'<f8'", "True", "(0, 5)"), ""), nil},
}

func TestReads(t *testing.T) {
	for name, c := range readable {
		if _, got, err := readAll(c.content); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, c.want)
		}
	}
}

var faults = map[string]string{
	"":                                    "the file is empty",
	"1,2\n3,4\n":                          "not a .npy file",
	"PK\x03\x04\x14\x00\x00\x00":          "zip archive",
	magic + "\x04\x00":                    "version is 4.0",
	magic + "\x02\x00\xff\xff\xff\xff":    "a header of 4294967295 bytes is above the limit",
	file("{'descr': '<f4'}", ""):          "the header is damaged",
	file("{'shape':(1,),'shape':()}", ""): "the header is damaged",

	file(dictionary("'<c8'", "False", "(1,)"), ""):                                 "complex numbers",
	file(dictionary("'|O'", "False", "(1,)"), ""):                                  "Python objects",
	file(dictionary("[('x', '<f4')]", "False", "(1,)"), ""):                        "records",
	file(dictionary("'<i3'", "False", "(1,)"), ""):                                 `elements of type "<i3"`,
	file(dictionary("'<f4'", "1", "(1,)"), ""):                                     "not True or False",
	file(dictionary("'<f4'", "False", "7"), ""):                                    "not a tuple",
	file(dictionary("'<f4'", "False", "()"), ""):                                   "0 dimensions",
	file(dictionary("'<f4'", "False", "(1, 1, 1)"), ""):                            "3 dimensions",
	file(dictionary("'<f4'", "False", "(-1, 2)"), ""):                              "each extent must be from 0",
	file(dictionary("'<f4'", "False", "(4294967296, 4294967296)"), ""):             "each extent must be from 0",
	file(dictionary("'<f8'", "False", "(2147483647, 2147483647)"), "12345678"):     "cut off: it holds 1 of the",
	file(dictionary("'>u8'", "False", "(1,)"), "\x00\x20\x00\x00\x00\x00\x00\x01"): "exact only below 2^53",
}

func TestFaultsAreNamed(t *testing.T) {
	for content, want := range faults {
		if _, _, err := readAll(content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func TestAFileCutAnywhereSaysSo(t *testing.T) {
	whole := readable["by columns"].content
	for size := 1; size < len(whole); size++ {
		if _, _, err := readAll(whole[:size]); err == nil || !strings.Contains(err.Error(), "cut off") {
			t.Errorf("after %d bytes: %v", size, err)
		}
	}
}

// Whatever is accepted is no larger than its file, and comes back the same when written.
func FuzzRead(f *testing.F) {
	for _, c := range readable {
		f.Add(c.content)
	}
	for content := range faults {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		a, values, err := readAll(content)
		if err != nil {
			return
		}
		var written bytes.Buffer
		if err := Write(&written, Float64, a.Shape, values); err != nil || len(values) > len(content) {
			t.Fatalf("%d elements from %d bytes: %v", len(values), len(content), err)
		}
		again, got, err := readAll(written.String())
		if err != nil || !slices.Equal(again.Shape, a.Shape) || slices.Compare(got, values) != 0 || again.start%alignment != 0 {
			t.Fatalf("wrote %v, and read %v, %v", values, got, err)
		}
	})
}
