package sites

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// reviseAfter loads the file guessed, which is edited to now before it is revised.
func reviseAfter(t *testing.T, now string, figures Figures) (string, Revision, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sites.toml")
	f, err := Parse(path, []byte(guessed))
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(now), 0o600); err != nil {
		t.Fatal(err)
	}
	r, reviseErr := f.Revise(figures)
	text, err := os.ReadFile(path)
	if info, statErr := os.Stat(path); err != nil || statErr != nil || info.Mode().Perm() != 0o600 {
		t.Fatal("the file or its permissions are gone:", err, statErr)
	}
	return string(text), r, reviseErr
}

const guessed = `# Our sites.
[[site]]
  name = "a" # the old one
[[link]]
between=['b', 'a']
bandwidth='800kB/s'  # by contract
loss = "0.1%"
[[site]]
speed = 1_000   # a guess
name = "b"
[[site]]
name = "c"`

var measured = Figures{
	Speeds: []Speed{{"a", 0.5}, {"b", 1230}, {"c", 2}},
	Links: []Link{
		{Between: [2]string{"a", "b"}, Latency: 20100 * time.Microsecond, Bandwidth: 1.25e6},
		{Between: [2]string{"a", "c"}, Latency: 150 * time.Microsecond, Bandwidth: 125e6},
	},
}

func TestReviseKeepsWhatWasTyped(t *testing.T) {
	const want = `# Our sites.
[[site]]
  name = "a" # the old one
  speed = 0.5
[[link]]
between=['b', 'a']
bandwidth='1250kB/s'  # by contract
loss = "0.1%"
latency = "20.1 ms"
[[site]]
speed = 1230   # a guess
name = "b"
[[site]]
name = "c"
speed = 2

[[link]]
between = ["a", "c"]
latency = "0.15 ms"
bandwidth = "1 Gbit/s"
`
	if got, r, err := reviseAfter(t, guessed, measured); got != want || !r.Changed || r.Skipped != nil || err != nil {
		t.Errorf("got %+v, %v and\n%s", r, err, got)
	}
	// Another site that shares the file has been quicker.
	if got, r, err := reviseAfter(t, want, measured); got != want || r.Changed || r.Skipped != nil || err != nil {
		t.Errorf("got %+v, %v and\n%s", r, err, got)
	}
}

func TestReviseGivesWayToAnEdit(t *testing.T) {
	edited := strings.NewReplacer("1_000", "7", `"c"`, `"d"`, "Our", "All our").Replace(guessed)
	got, r, err := reviseAfter(t, edited, measured)
	if want := []string{`the speed of "b"`, `the speed of "c"`, `the link of "a" to "c"`}; err != nil || !slices.Equal(r.Skipped, want) {
		t.Errorf("got %+v, %v", r, err)
	}
	for _, want := range []string{"All our", "speed = 7 ", `name = "d"`, "speed = 0.5", "1250kB/s"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestReviseRefusesAndLeavesTheFile(t *testing.T) {
	for _, c := range []struct {
		now, fault string
		speed      float64
	}{
		{guessed + "\nranks =", "line 13", 2},
		{`site = [{name = "a"}]`, "sites in one array", 2},
		{"link = [{between = ['b', 'c']}]\n[[site]]\nname = 'b'\n[[site]]\nname = 'c'", "links in one array", 2},
		{guessed, "would leave a fault", 1e-12},
	} {
		got, _, err := reviseAfter(t, c.now, Figures{Speeds: []Speed{{"a", c.speed}}})
		if got != c.now || err == nil || !strings.Contains(err.Error(), c.fault) {
			t.Errorf("got %v, not %q, and\n%s", err, c.fault, got)
		}
	}
}

// randomSiteFile types a file of the named sites, each line with a comment of its own or none.
func randomSiteFile(random *rand.Rand, names []string) string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	var tables [][]string
	for i, a := range names {
		tables = append(tables, []string{"[[site]]", "name = '" + a + "'", pick("", "ranks=3"),
			pick("", "speed = 2", `"speed"="1.5"`, "speed = 0x10", "speed = 1e3")})
		for _, b := range names[:i] {
			if random.IntN(3) > 0 {
				tables = append(tables, []string{"[[link]]", "between = [" + pick("", "\n") + "'" + a + "', '" + b + "']", pick("", "loss = 0.01"),
					pick("", "latency = 0", `latency = "5ms"`, "latency = '150 µs'", `latency = "0m1s"`, `latency = """1 s"""`),
					pick("", `bandwidth = "1 Gbps"`, "bandwidth='3 MiB/s'", `bandwidth = "6.4mbit"`, `bandwidth = "1e3 kB/s"`)})
			}
		}
	}
	random.Shuffle(len(tables), reflect.Swapper(tables))
	var text string
	for _, lines := range tables {
		random.Shuffle(len(lines)-1, reflect.Swapper(lines[1:]))
		for _, line := range lines {
			text += pick("", "\t", "  ") + line + pick("", fmt.Sprintf(" # speed = %d", len(text))) + "\n"
		}
	}
	return strings.ReplaceAll(strings.TrimSuffix(text, pick("", "\n")), "\n", pick("\n", "\r\n"))
}

func TestRevisedFilesReadBackWithAllElseUnchanged(t *testing.T) {
	names := []string{"a", "b", "jülich", "d"}
	figureLine := regexp.MustCompile(`(?m)^[ \t]*"?(speed|latency|bandwidth)"? ?=[^#\r\n]*`)
	rest := func(text string) string {
		return strings.Join(strings.Fields(figureLine.ReplaceAllString(text, "")), " ")
	}
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		scaled := func(least, decades float64) float64 { return least * math.Pow(10, decades*random.Float64()) }
		text := randomSiteFile(random, names)
		f, err := Parse("f", []byte(text))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		want, _ := f.Select(nil)
		figures := Figures{Speeds: []Speed{{want.Sites[0].Name, scaled(1e-6, 15)}}}
		want.Sites[0].Speed = figures.Speeds[0].Speed
		for _, other := range names[1:][:random.IntN(len(names))] {
			l := Link{Between: [2]string{"a", other}, Latency: time.Duration(scaled(1e4, 5)), Bandwidth: Rate(scaled(1e3, 8))}
			figures.Links = append(figures.Links, l)
			if i, ok := newIndex(want).linkAt[l.Between]; ok {
				want.Links[i].Latency, want.Links[i].Bandwidth = l.Latency, l.Bandwidth
			} else {
				want.Links = append(want.Links, l)
			}
		}

		edited, _, err := f.revised([]byte(text), figures)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		got, _ := Parse("f", edited)
		near := func(a, b float64) bool { return math.Abs(a-b) <= 1e-3*b }
		sameLinks := slices.EqualFunc(got.Links, want.Links, func(a, b Link) bool {
			return a.Between == b.Between && a.Loss == b.Loss && near(float64(a.Latency), float64(b.Latency)) && near(float64(a.Bandwidth), float64(b.Bandwidth))
		})
		crlf := strings.Count(string(edited), "\r\n")
		sameEnds := crlf == min(strings.Count(text, "\r"), 1)*strings.Count(string(edited), "\n")
		if !reflect.DeepEqual(got.Sites, want.Sites) || !sameLinks || !sameEnds || !strings.HasPrefix(rest(string(edited)), rest(text)) {
			t.Fatalf("seed %d: %+v turned\n%s\ninto\n%s", seed, figures, text, edited)
		}
		if again, _, err := got.revised(edited, figures); again != nil || err != nil {
			t.Fatalf("seed %d: a second revision gave %v and\n%s", seed, err, again)
		}
	}
}
