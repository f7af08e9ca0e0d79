package sites

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"

	"github.com/farspan-hpc/farspan/sites/tomlfile"
)

func readText(tb testing.TB, path string) string {
	tb.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

func mustParse(tb testing.TB, text string) *File {
	tb.Helper()
	f, err := Parse("f", []byte(text))
	if err != nil {
		tb.Fatal(err)
	}
	return f
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("error %v, want one with %q", err, part)
	}
}

func TestFirstReleasesFile(t *testing.T) {
	got := mustParse(t, readText(t, "testdata/v1.toml"))
	key := got.Sites[0].Key
	if want := "SHA256:Ta3dhaxbj3JuqBC7gNV8Luo82fyN3V+rkipmnEmMSBA"; Fingerprint(key) != want { // from ssh-keygen -l
		t.Errorf("fingerprint %s, want %s", Fingerprint(key), want)
	}
	want := &File{
		Path: "f",
		Sites: []Site{
			{Name: "manchester", Address: "gw.manchester.example:7447", Inside: "login1:7448", Key: key, Ranks: 570, Speed: 1200, Memory: 64 << 30, Watts: 450},
			{Name: "zürich", Ranks: 1, Speed: 1},
		},
		Links: []Link{{Between: [2]string{"manchester", "zürich"}, Latency: 20 * time.Millisecond, Bandwidth: 800e3, Loss: 0.001}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestOtherSpellingsMeanTheSame(t *testing.T) {
	clean := readText(t, "testdata/v1.toml")
	replaced := func(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(clean) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	sites, link, _ := strings.Cut(clean, "[[link]]")
	for name, text := range map[string]string{
		"BOM":              "\ufeff" + clean,
		"UTF-16":           utf16,
		"CRLF":             replaced("\n", "\r\n"),
		"no last newline":  strings.TrimSpace(clean),
		"single quotes":    replaced(`"`, `'`),
		"units":            replaced("20ms", " 0.02 s", "6.4Mbit/s", "800\u00a0kB/s", "0.001", `"0.1 %"`, "450", `"450 W"`),
		"numbers":          replaced("570", "570.0", "1200", "1_200", "450", `"4.5e2"`),
		"combining accent": strings.Replace(clean, "ü", "u\u0308", 1),
		"blank values":     replaced(`name = "zürich"`, "name = \"zürich\"\nkey = \"\"\naddress = \"\""),
		"links first":      "[[link]]" + link + sites,
		"inline tables":    "link = [{" + strings.ReplaceAll(strings.TrimSpace(link), "\n", ", ") + "}]\n" + sites,
	} {
		if got, want := mustParse(t, text), mustParse(t, clean); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestFaults(t *testing.T) {
	for _, c := range txtar.Parse([]byte(readText(t, "testdata/faults.txtar"))).Files {
		t.Run(c.Name, func(t *testing.T) {
			text, want, _ := strings.Cut(string(c.Data), "----\n")
			if _, err := Parse("f", []byte(text)); fmt.Sprintln(err) != want {
				t.Errorf("got\n%v\nwant\n%s", err, want)
			}
		})
	}
}

func TestLimits(t *testing.T) {
	for want, text := range map[string]string{
		"larger than 16 MB":           strings.Repeat("#", tomlfile.MaxBytes+1),
		"more than 10000 sites":       strings.Repeat("[[site]]\n", maxSites+1),
		"stopped after 10 faults":     "[[site]]\n" + strings.Repeat("x = 1\n", 10000),
		"nested more than":            "site = " + strings.Repeat("[", 100000),
		`..." is longer than 64 byte`: "[[site]]\nname = '" + strings.Repeat("x", 10000) + "'",
		"line 2: this is not UTF-8":   "[[site]]\nname = 'z\xfcrich'",
	} {
		_, err := Parse("f", []byte(text))
		wantError(t, err, want)
		if size := len(fmt.Sprint(err)); size > 2000 {
			t.Errorf("%s: an error of %d bytes", want, size)
		}
	}
}

func TestExampleShowsEveryKey(t *testing.T) {
	text := readText(t, "example.toml")
	mustParse(t, text)
	for _, key := range append(siteFields().Keys(), linkFields().Keys()...) {
		if !strings.Contains(text, key+" = ") {
			t.Errorf("example.toml lacks %s", key)
		}
	}
}

func TestLookingUp(t *testing.T) {
	f, err := Load("sc99.toml")
	if err != nil {
		t.Fatal(err)
	}
	_, err = f.Site("Stutgart")
	wantError(t, err, `no site "Stutgart" in sc99.toml; did you mean "stuttgart"?`)
	_, err = f.Select([]string{"tsukuba"})
	wantError(t, err, "choose from manchester, stuttgart, pittsburgh")
	if all, err := f.Select(nil); err != nil || !reflect.DeepEqual(all, f) {
		t.Errorf("Select(nil) = %+v, %v", all, err)
	}

	two, err := f.Select([]string{"pittsburgh", " stuttgart", "pittsburgh"})
	if err != nil || !slices.Equal(two.Names(), []string{"stuttgart", "pittsburgh"}) || len(f.Sites) != 3 {
		t.Fatalf("selected %+v, %v", two, err)
	}
	if l, ok := two.Link("pittsburgh", "stuttgart"); !ok || l.Latency != 78*time.Millisecond || l.Bandwidth != 1.6e6/8 {
		t.Errorf("link %+v, %v", l, ok)
	}
	if l, ok := two.Link("manchester", "stuttgart"); ok {
		t.Errorf("link %+v was not selected", l)
	}
}

// FuzzParse holds that whatever is accepted is fit for use, and that adding a
// site to it changes nothing else.
func FuzzParse(f *testing.F) {
	f.Add(readText(f, "testdata/v1.toml"))
	f.Add(`site = [{name = "a", ranks = 0x10}, {name = 2}]`)
	f.Add("[[site]]\r\n\tname = '''new''' # c\r\n\tspeed = 1e3\r\nkey=''")
	for _, c := range txtar.Parse([]byte(readText(f, "testdata/faults.txtar"))).Files {
		text, _, _ := strings.Cut(string(c.Data), "----\n")
		f.Add(text)
	}
	added := Site{Name: "new", Key: make([]byte, 32), Ranks: 3, Speed: 1}
	f.Fuzz(func(t *testing.T, text string) {
		edited, _, editErr := withSite("f", []byte(text), added)
		before, err := Parse("f", []byte(text))
		if err != nil {
			return
		}
		for _, s := range before.Sites {
			if strings.ContainsAny(s.Name+s.Address+s.Inside, "/\\\"' \n\x00") || s.Name == "" || s.Ranks < 1 || s.Speed < minSpeed {
				t.Fatalf("accepted %+v", s)
			}
		}
		clashes := func(s Site) bool {
			return s.Name != "new" && (strings.EqualFold(s.Name, "new") || s.Key.Equal(added.Key))
		}
		if editErr != nil || slices.ContainsFunc(before.Sites, clashes) {
			return
		}
		var document struct{}
		if err := toml.Unmarshal(edited, &document); err != nil && toml.Unmarshal([]byte(text), &document) == nil {
			t.Fatalf("the edit broke the TOML: %v\n%s", err, edited)
		}
		after := mustParse(t, string(edited))
		if s, err := after.Site("new"); err != nil || s.Ranks != 3 || !s.Key.Equal(added.Key) {
			t.Fatalf("added %+v, %v", s, err)
		}
		for _, f := range []*File{before, after} {
			f.Sites = slices.DeleteFunc(f.Sites, func(s Site) bool { return s.Name == "new" })
		}
		if !reflect.DeepEqual(before, after) {
			t.Fatalf("before %+v\nafter  %+v", before, after)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	var text []byte
	for i := range 1000 {
		text = fmt.Appendf(text, "[[site]]\nname = \"s%d\"\nranks = 64\nspeed = 1.5\n", i)
		for j := range min(i, 10) {
			text = fmt.Appendf(text, "[[link]]\nbetween = [\"s%d\", \"s%d\"]\nlatency = \"20 ms\"\nbandwidth = \"1 Gbit/s\"\n", j, i)
		}
	}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		mustParse(b, string(text))
	}
}
