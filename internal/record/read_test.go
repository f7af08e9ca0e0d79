package record

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"io"
	"reflect"
	"strings"
	"testing"
)

// version1 stands for the records that users keep. It must never be changed.
//
//go:embed testdata/v1.json
var version1 string

func written(t testing.TB, r *Record) []byte {
	t.Helper()
	var text bytes.Buffer
	if err := r.Write(&text); err != nil {
		t.Fatal(err)
	}
	return text.Bytes()
}

func TestVersion1OpensWhole(t *testing.T) {
	var want any
	if err := json.Unmarshal([]byte(version1), &want); err != nil {
		t.Fatal(err)
	}
	for form, text := range map[string]string{
		"as written":        version1,
		"saved on Windows":  "\ufeff" + strings.ReplaceAll(version1, "\n", "\r\n"),
		"with a later key":  strings.Replace(version1, `"job"`, `"novelty": [{}], "job"`, 1),
		"without any count": strings.Replace(version1, `"rank_count": 2`, `"note": ""`, 1),
	} {
		r, err := Read(strings.NewReader(text))
		if err != nil {
			t.Fatalf("%s: %v", form, err)
		}
		var got any
		if err := json.Unmarshal(written(t, r), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: it came back as %v, %v", form, got, err)
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	with := func(old, replacement string) string { return strings.Replace(version1, old, replacement, 1) }
	for _, c := range []struct{ text, want string }{
		{" \n", "empty"},
		{"[[site]]\nname = 'farspan_record'", "not a run record"},
		{`{"gflops": 3}`, "not a run record"},
		{`{"key": "farspan_record"}`, "not a run record"},
		{"\xff\xfe{\x00", "UTF-16"},
		{`{"farspan_record": 2, "sites": "elsewhere"}`, "version 2, and this farspan reads up to version 1"},
		{`{"farspan_record": 1}`, "no sites"},
		{version1[:len(version1)/2], "cut off"},
		{version1 + version1, "after top-level value"},
		{with(`"job":`, `"job"`), "line 3"},
		{with(`"seconds": 8`, `"seconds": "8"`), "line 5: seconds cannot be this string"},
		{with(`"seconds": 8`, `"seconds": 1e300`), "seconds is 1e+300"},
		{with(`"speed": 900`, `"speed": 0`), `site "stuttgart": speed is 0`},
		{with(`"compute_s": 5,`, `"compute_s": -5,`), `site "manchester": rank 1: compute_s is -5`},
		{with(`"rank": 1`, `"rank": 0`), "rank 0: it is there twice"},
		{with(`"rank_count": 2`, `"rank_count": 1`), "rank_count is 1"},
		{with(`"end_s": 5.5`, `"end_s": 0.5`), "before it starts"},
		{with(`"step_s": 4.096`, `"step_s": 0`), "steps of 0 s"},
		{with(`0.096`, `-1`), "step 1 of its timeline: wide_wait_s is -1"},
		{with(`"name": "stuttgart"`, `"name": "manchester"`), `site "manchester" is there twice`},
		{with(`"name": "stuttgart"`, `"name": ""`), "site 2 needs a name"},
		{with(`"to": "stuttgart"`, `"to": "paris"`), `to "paris": it does not join two of the record's sites`},
		{with(`"from": "stuttgart", "to": "manchester"`, `"from": "manchester", "to": "stuttgart"`), "it is there twice"},
		{with(`"bytes": 8`, `"bytes": -8`), "bytes is -8"},
		{with(`"links": [`, `"links": [`+strings.Repeat("{},", maxEntries)), "too large"},
		{with(`"links": [`, `"links": [`+strings.Repeat(",", maxValues)), "too large"},
	} {
		if _, err := Read(strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}

// endless is an input without end that begins with a text.
type endless struct {
	start io.Reader
	given int
}

func (e *endless) Read(p []byte) (int, error) {
	n, _ := e.start.Read(p)
	clear(p[n:])
	e.given += len(p)
	return len(p), nil
}

func TestAnotherKindOfFileIsNotReadToItsEnd(t *testing.T) {
	in := &endless{start: strings.NewReader("HDR_VERSION 1.0")}
	if _, err := Read(in); err == nil || in.given > 1<<20 {
		t.Errorf("got %v after %d bytes", err, in.given)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(version1))
	f.Add([]byte(`{"farspan_record":1,"sites":[{"name":"a","speed":1,"ranks":[{}]}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		r, err := Read(bytes.NewReader(text))
		if err != nil {
			return
		}
		first := written(t, r)
		again, err := Read(bytes.NewReader(first))
		if err != nil || !bytes.Equal(written(t, again), first) {
			t.Errorf("%s does not survive being written: %v", first, err)
		}
	})
}
